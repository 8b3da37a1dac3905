# The default scenario, and a good one to copy:
#   tickstorm scenarios matchday > mine.yaml
#   tickstorm run mine.yaml
name: matchday
description: An ordinary busy day in five sports, played fast enough to see goals
seed: 1

fixtures: 100
# Sports are dealt to fixtures in turn, so half of these matches are soccer.
sports: [soccer, tennis, soccer, basketball, soccer, cricket, soccer, horse-racing]
sources: 2       # books pricing each fixture
conflate: 250ms  # match time: a fixture's ticks within it fold into one message

speed: 30        # match seconds per second; the matches set the pace, storms and all
warmup: 1s
duration: 8s

publishers: 1
qos: 0
subscribers:
  - name: traders  # no filters: the whole feed
    count: 1

# Loss, corruption or a wrong book fail any run. Add the latency that you need:
# thresholds:
#   - endToEnd.p99<50ms

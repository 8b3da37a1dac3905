# Leaks and slow decay need time. Finished matches are replaced, so the load holds
# for any --duration.
name: soak
description: An hour of steady, acknowledged load in five sports
seed: 1

fixtures: 200
sports: [soccer, tennis, soccer, basketball, soccer, cricket, soccer, horse-racing]
sources: 2
conflate: 250ms

speed: 4
warmup: 10s
duration: 1h

publishers: 2
qos: 1
subscribers:
  - name: traders
    count: 1
  - name: punters
    count: 20
    follow: 3    # when a match ends, its followers move to the next

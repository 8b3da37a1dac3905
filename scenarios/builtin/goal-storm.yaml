# A calm feed, then goals everywhere. Each suspends a whole board, and a few seconds later the
# boards reopen together. The report marks the goals on its charts of rate and latency.
name: goal-storm
description: 40 goals within two seconds, on top of steady play
seed: 1

fixtures: 60
sports: [soccer]
sources: 3
conflate: 100ms

speed: 10
warmup: 2s
duration: 20s
incidents:
  - kind: goal
    at: 10s      # from the start of the measured window
    within: 2s
    count: 40

subscribers:
  - name: traders
    count: 2

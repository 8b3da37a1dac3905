# Every match kicks off, reaches half-time and settles at nearly the same moment.
# Two hours of play pass in one minute.
name: saturday-3pm
description: Simultaneous kick-offs, half-times and settlement
seed: 1

fixtures: 40
sports: [soccer]
sources: 2
kickoff: together  # all start a minute before kick-off
conflate: 250ms

speed: 125
warmup: 0s         # the kick-offs belong in the measured window
duration: 60s

subscribers:
  - name: traders
    count: 1
  - name: punters
    count: 20
    follow: 2      # two fixtures each, the popular ones more often

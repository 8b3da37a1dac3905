# Everyone opens the app at kick-off. The "connect" stage times the joins, and the traders
# show whether the rush hurts those who were already there.
name: kickoff-rush
description: A crowd connects while the matches start
seed: 1

fixtures: 10
sports: [soccer]
sources: 2
kickoff: together
conflate: 250ms

speed: 10        # kick-off comes a match minute in: 5s into the window
warmup: 1s
duration: 20s

subscribers:
  - name: traders
    count: 1
  - name: crowd
    count: 200
    follow: 1
    joinAt: 3s
    joinOver: 5s   # a ramp of 40 connections a second
    recover: true  # each starts from the publisher's snapshot

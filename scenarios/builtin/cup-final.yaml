# Fan-out: few messages in, each delivered hundreds of times.
# To find how many fans a broker carries:
#   tickstorm capacity cup-final --vary group:fans
name: cup-final
description: One hot match and a crowd of subscribers
seed: 1

fixtures: 1
sports: [soccer]
sources: 5
conflate: 250ms

speed: 20
warmup: 2s
duration: 30s
incidents:       # each goal suspends and reprices the whole board
  - {kind: goal, at: 8s}
  - {kind: red-card, at: 16s}
  - {kind: goal, at: 22s}

subscribers:
  - name: traders
    count: 2
  - name: fans
    count: 200
    follow: 1
    books: 4     # four keep a full book; the rest count and time what they receive

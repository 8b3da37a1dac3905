# Racing is quiet, then frantic: prices rush before the off and jump in running.
name: race-day
description: Horse races one after another, with the pace stepping up
seed: 1

fixtures: 24
sports: [horse-racing]
sources: 3
conflate: 50ms

warmup: 2s
stages:          # the measured window is their sum
  - {duration: 10s, speed: 10}
  - {duration: 10s, speed: 30, ramp: true}
  - {duration: 10s, speed: 30}

subscribers:
  - name: traders
    count: 1
  - name: tickers  # prices alone cannot rebuild a book, so theirs is not checked
    count: 2
    filters: ["openbook/v1/+/+/fixture/+/odds/change"]

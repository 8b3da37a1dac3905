# For finding ceilings. The generator's own, against a sink that only counts:
#   tickstorm broker --discard --listen 127.0.0.1:1883
#   tickstorm run firehose --rate max --subscribers 0 --target mqtt://127.0.0.1:1883
name: firehose
description: 500 fixtures with conflation off, for finding ceilings
seed: 1

fixtures: 500
sports: [soccer, tennis, soccer, basketball, soccer, cricket, soccer, horse-racing]
sources: 3
conflate: 0      # every tick is a message

rate: 20000      # raise it with --rate, or take the pacing off with --rate max
warmup: 1s
duration: 10s

subscribers: 1

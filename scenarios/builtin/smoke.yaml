# Does it work at all? Small enough for a slow broker or a cloud queue.
name: smoke
description: Two light seconds, to prove a broker, a login or a pipeline
seed: 1

fixtures: 4
sports: [soccer, tennis]
sources: 1
conflate: 250ms

rate: 100        # messages a second, evenly spaced
warmup: 200ms
duration: 1500ms

subscribers: 1

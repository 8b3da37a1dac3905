# Do slow consumers hurt the healthy ones? Each group is reported by itself, and the scripted
# ones stay out of the run's overall latency. Their backlogs stay under the 1,000 messages that
# Mosquitto queues by default.
name: slow-consumer
description: A slow and a paused consumer beside healthy ones
seed: 1

fixtures: 20
sports: [soccer, tennis]
sources: 2
conflate: 250ms

rate: 500
warmup: 1s
duration: 20s

qos: 1
subscribers:
  - name: healthy
    count: 2
    thresholds:
      - endToEnd.p99<250ms
  - name: slow
    slow: 2100us   # a little longer than the 2ms between messages, so its backlog grows
  - name: paused
    pauses:        # stops reading, then drains its backlog
      - {at: 5s, for: 1s}

# A load balancer drops half of its connections during a flurry of goals. The "recovery"
# stage says how long books were wrong.
name: reconnect-storm
description: Half of the subscribers drop at once, come back and catch up
seed: 1

fixtures: 20
sports: [soccer]
sources: 2
conflate: 250ms

speed: 10
warmup: 1s
duration: 20s
incidents:
  - {kind: goal, at: 8s, within: 2s, count: 5}

qos: 1
subscribers:
  - name: steady
    count: 1
    recover: true       # so that its book also survives a restart of the broker
  - name: clean         # the broker forgets them, so they refetch what they missed
    count: 40
    follow: 2
    recover: true
    reconnects:
      - {at: 8s, for: 2s, share: 0.5}
  - name: persistent    # the broker queues for them while they are away
    count: 10
    follow: 2
    persistent: true
    recover: true
    reconnects:
      - {at: 8s, for: 2s, share: 0.5}

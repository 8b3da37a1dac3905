package bench

import (
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
)

// limits bound every wait of a run, and its memory of the past.
type limits struct {
	connect time.Duration // one connection, with its subscription
	probe   time.Duration // without a new probe arriving
	overrun time.Duration // sending a backlog after the window
	quiet   time.Duration // without a delivery, before what is missing counts as lost
	drain   time.Duration // closing and draining together
	outage  time.Duration // without a broker
	pull    time.Duration // one catch-up

	retainedBytes int // of recent messages for the pull side, shared out among the publishers
}

func defaultLimits(s *scenarios.Scenario) limits {
	l := limits{
		connect: 10 * time.Second, probe: 10 * time.Second, overrun: 3 * time.Second, quiet: 3 * time.Second,
		drain: 30 * time.Second, outage: 5 * time.Second, pull: time.Minute, retainedBytes: 32 << 20,
	}
	for _, g := range s.Subscribers {
		if g.Recover {
			l.outage = 30 * time.Second // the scenario is about outages, so a restart is worth waiting for
		}
	}
	return l
}

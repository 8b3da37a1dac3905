package plan

import (
	"time"

	"github.com/tickstorm/tickstorm/scenarios"
)

// Limits bound every wait of a run, and its memory of the past.
type Limits struct {
	Connect time.Duration // one connection, with its subscription
	Probe   time.Duration // without a new probe arriving
	Overrun time.Duration // sending a backlog after the window
	Quiet   time.Duration // without a delivery, before what is missing counts as lost
	Drain   time.Duration // closing and draining together
	Outage  time.Duration // without a broker
	CatchUp time.Duration // one catch-up

	RetainedBytes int // of recent messages for the pull side, shared out among the publishers
	HistoryBytes  int // of recent messages to compare deliveries with, shared out among the cores
}

func defaultLimits(s *scenarios.Scenario) Limits {
	l := Limits{
		Connect: 10 * time.Second, Probe: 10 * time.Second, Overrun: 3 * time.Second, Quiet: 3 * time.Second,
		Drain: 30 * time.Second, Outage: 5 * time.Second, CatchUp: time.Minute, RetainedBytes: 32 << 20, HistoryBytes: 64 << 20,
	}
	for _, g := range s.Subscribers {
		if g.Recover {
			l.Outage = 30 * time.Second // the scenario is about outages, so a restart is worth waiting for
		}
	}
	return l
}

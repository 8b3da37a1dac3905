// Package plan turns a run's settings into plain decisions: who publishes and subscribes where,
// under which identity, and within which limits. It does no I/O.
package plan

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// Settings is what a plan is made from.
type Settings struct {
	Scenario *scenarios.Scenario
	Endpoints
	Source      Source
	Codec       synth.Codec
	PublisherID string
	Listen      string
	DrainLimit  time.Duration // 0 for the default
	Worker      Worker
}

// Worker is a process's place in a fleet. A lone run is a fleet of one.
type Worker struct {
	Index, Count int
	RunID        string
	Host         string // where the other workers reach this one's pull side
}

// Alone is the only worker of a new run.
func Alone() Worker { return Worker{Count: 1, RunID: NewRunID(), Host: "127.0.0.1"} }

// Owns reports whether the publisher or subscriber with an index is dealt to this worker.
func (w Worker) Owns(index int) bool { return index%w.Count == w.Index }

// NewRunID makes an id that tells a run's messages, clients and queues from any other run's.
func NewRunID() string { return strings.ToLower(rand.Text()[:8]) }

// Plan is one worker's share of a run. Its Scenario is a resolved copy.
type Plan struct {
	Settings
	Limits Limits
	Groups []Group
}

// Group is a worker's part of one of the scenario's subscriber groups.
type Group struct {
	scenarios.Group
	Index int
	// Members lists the indexes of the members that this worker connects.
	Members []int
	// InHeadline says that the group's waits count in the run's overall latency.
	InHeadline bool
}

// JoinsLate reports whether the group connects during the run.
func (g *Group) JoinsLate() bool { return g.JoinAt > 0 || g.JoinOver > 0 }

// Scripted reports whether the group is kept waiting on purpose.
func (g *Group) Scripted() bool { return g.Slow > 0 || len(g.Pauses) > 0 || len(g.Reconnects) > 0 }

// New finds the mistakes in a run's scenario, URLs and logins, and plans one worker's share.
func New(settings Settings) (*Plan, error) {
	p, err := ForAnyFleet(settings)
	if err != nil {
		return nil, err
	}
	if err := p.Scenario.CheckSize(p.Worker.Count); err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrExhausted, err)
	}
	p.dealSubscribers()
	return p, nil
}

// ForAnyFleet is the part of New that does not depend on the number of workers.
func ForAnyFleet(settings Settings) (*Plan, error) {
	if settings.Scenario == nil {
		return nil, errors.New("bench: Config.Scenario is required")
	}
	p := &Plan{Settings: settings}
	p.Scenario = settings.Scenario.Clone()
	if err := p.Scenario.Resolve(); err != nil {
		return nil, err
	}
	p.Limits = defaultLimits(p.Scenario)
	p.Limits.Drain = cmp.Or(p.DrainLimit, p.Limits.Drain)
	_, err := p.PlannedRoutes(p.Worker.RunID)
	return p, cmp.Or(err, p.checkRoles(p.Scenario), p.Source.Check(p.Scenario))
}

// dealSubscribers keeps a shared group on one worker, because it has one ledger.
func (p *Plan) dealSubscribers() {
	dealt, allScripted := 0, true
	for index, spec := range p.Scenario.Subscribers {
		g := Group{Group: spec, Index: index}
		for member := range g.Count {
			if !g.Shared || member == 0 {
				dealt++
			}
			if p.Worker.Owns(dealt - 1) {
				g.Members = append(g.Members, member)
			}
		}
		p.Groups, allScripted = append(p.Groups, g), allScripted && g.Scripted()
	}
	for i := range p.Groups {
		p.Groups[i].InHeadline = allScripted || !p.Groups[i].Scripted()
	}
}

// UsesPullSide reports whether any subscriber will ask the publishers for a snapshot or a replay.
func (p *Plan) UsesPullSide() bool {
	for _, g := range p.Groups {
		if g.Recover || g.JoinsLate() {
			return true
		}
	}
	return false
}

// Publishers is how many publishers this worker has.
func (p *Plan) Publishers() int {
	return (p.Scenario.Publishers - p.Worker.Index + p.Worker.Count - 1) / p.Worker.Count
}

// LogsOnDemand reports whether the pull side should do no work until somebody asks it. That is so
// where none of the run's own subscribers will, and keeping it up would take much of a core.
func (p *Plan) LogsOnDemand() bool {
	const fastRate = 100_000
	return p.Source.Endless() && !p.UsesPullSide() && (p.Scenario.Pace() == scenarios.Unpaced || p.Scenario.Rate > fastRate)
}

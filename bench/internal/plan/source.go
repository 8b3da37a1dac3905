package plan

import (
	"fmt"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// Source is what a run publishes.
type Source interface {
	// Check refuses a scenario that the source cannot serve.
	Check(s *scenarios.Scenario) error
	// Feed makes the feed of one publisher, counted from 0.
	Feed(s *scenarios.Scenario, publisher int, options synth.Options) (*synth.Feed, error)
	// Endless reports whether the feeds go on for as long as the scenario asks. Otherwise the run
	// ends with them, and nothing can be reckoned about messages that have not been read.
	Endless() bool
	// LiveFixtures is the most fixtures that can be live at once.
	LiveFixtures(s *scenarios.Scenario) int
	// Describe adds the source's part to the description of a finished run.
	Describe(workload *results.Workload)
}

// Simulator is the Source that plays the scenario's matches.
type Simulator struct{}

// Check accepts any resolved scenario.
func (Simulator) Check(*scenarios.Scenario) error { return nil }

// Feed simulates a publisher's matches.
func (Simulator) Feed(s *scenarios.Scenario, publisher int, options synth.Options) (*synth.Feed, error) {
	return synth.NewFeed(s, publisher, options)
}

// Endless is true, because a new match follows each one that ends.
func (Simulator) Endless() bool { return true }

// LiveFixtures is the scenario's number of them.
func (Simulator) LiveFixtures(s *scenarios.Scenario) int { return s.Fixtures }

// Describe has nothing to add to the scenario.
func (Simulator) Describe(*results.Workload) {}

// Recording is the Source that replays.
type Recording struct {
	Name    string
	Open    func(publisher int, options synth.Options) (*synth.Feed, error)
	Skipped func() int // may be nil
}

// Check refuses followers, who name their fixtures in advance.
func (Recording) Check(s *scenarios.Scenario) error {
	for _, g := range s.Subscribers {
		if g.Follow > 0 {
			return fmt.Errorf("group %q follows simulated fixtures, which a recording does not have: give it filters instead", g.Name)
		}
	}
	return nil
}

// Feed opens the recording for a publisher.
func (r Recording) Feed(_ *scenarios.Scenario, publisher int, options synth.Options) (*synth.Feed, error) {
	return r.Open(publisher, options)
}

// Endless is false.
func (Recording) Endless() bool { return false }

// LiveFixtures is a generous guess, since a recording does not say.
func (Recording) LiveFixtures(*scenarios.Scenario) int { return 1 << 15 }

// Describe names the recording and counts its bad records.
func (r Recording) Describe(workload *results.Workload) {
	if workload.Replay = r.Name; r.Skipped != nil {
		workload.SkippedRecords = r.Skipped()
	}
}

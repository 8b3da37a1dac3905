package bench

import (
	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/replay"
)

// WholeRecording is a scenario's duration that leaves the length of a replay to its recording.
const WholeRecording = replay.Whole

// ReplayOf plays a recording at the pace of a resolved scenario. A record that a subscriber could
// not apply is a bad record, so that a broker is never blamed for it.
func ReplayOf(recording *replay.Recording, s *scenarios.Scenario) *Replay {
	return &Replay{
		Name:    recording.Name,
		Skipped: func() int { return recording.Damage().Skipped },
		Feed: func(publisher int, options synth.Options) (*synth.Feed, error) {
			decoder := book.NewDecoder(synth.Fragments)
			return recording.Feed(s, publisher, options, func(envelope []byte) error {
				if _, err := decoder.Decode(envelope); err != nil {
					return err
				}
				return decoder.Validate()
			})
		},
	}
}

// ForReplay is a copy of a scenario that keeps only who publishes, who subscribes and what passes.
// The recording is the feed and sets the length, so the copy plays all of it, once, at its own speed.
func ForReplay(s *scenarios.Scenario) *scenarios.Scenario {
	s = s.Clone()
	s.Speed, s.Rate, s.Stages, s.Incidents, s.Warmup, s.Conflate, s.Fixtures, s.Duration = 1, 0, nil, nil, 0, 0, 1, WholeRecording
	return s
}

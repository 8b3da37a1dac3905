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

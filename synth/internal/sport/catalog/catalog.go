// Package catalog is the table of sports.
package catalog

import (
	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/internal/sport/basketball"
	"github.com/tickstorm/tickstorm/synth/internal/sport/cricket"
	"github.com/tickstorm/tickstorm/synth/internal/sport/racing"
	"github.com/tickstorm/tickstorm/synth/internal/sport/soccer"
	"github.com/tickstorm/tickstorm/synth/internal/sport/tennis"
)

// Sports has one line for each sport. Each is a package beside this one.
var Sports = []*sport.Sport{
	soccer.Sport,
	tennis.Sport,
	basketball.Sport,
	cricket.Sport,
	racing.Sport,
}

// Find returns the sport that scenarios call by a name, or nil.
func Find(name string) *sport.Sport {
	for _, s := range Sports {
		if s.Name == name {
			return s
		}
	}
	return nil
}

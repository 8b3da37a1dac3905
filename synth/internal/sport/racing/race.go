package racing

import (
	"math"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

const (
	formSpread      = 0.85 // of the logarithm of a runner's weight
	nonRunnerChance = 0.12 // that one runner is withdrawn at the start
	enquiryChance   = 0.03 // that the stewards reverse the first two
	enquirySec      = 90
	loadingSec      = 45 // the median delay of the off
	shortestRaceSec = 60
	longestRaceSec  = 150
	photoSec        = 12 // from the line to the result
)

// Evidence: how often it comes, and how much it tells.
const (
	moneyEverySec = 15
	moneyTell     = 0.016
	strideSec     = 1.5
	// In running the tell grows from the first to the second as the race goes on.
	earlyTell, lateTell = 0.03, 0.5
)

// Re-quotes a second.
const (
	earlyQuotes        = 1.4
	rushQuotes         = 4.6 // at the off
	preMatchBurstiness = 0.55
	runningBurstiness  = -0.27
	runningQuotes      = 4.9
)

type phase uint8

const (
	betting phase = iota
	atStart
	running
	finished
	enquiry
)

type race struct {
	state  sport.State
	status [1]sport.SegmentStatus
	stalls [mostRunners]int
	scores [mostRunners]sport.Score
	random sport.Rand
	next   time.Duration

	phase       phase
	off, finish time.Duration
	belief      belief
	top         [places]int // the first three, which no price may look at
	nonRunner   sport.Ref
}

func newRace(random sport.Rand) sport.Match {
	r := &race{random: random, status: [1]sport.SegmentStatus{sport.Pending}}
	runners := fewestRunners + r.random.IntN(mostRunners-fewestRunners+1)
	r.state = sport.State{
		Entrants: runners, Stalls: r.stalls[:runners], Status: sport.Scheduled, Segments: r.status[:],
		Activity: earlyQuotes, Burstiness: preMatchBurstiness,
	}
	for runner := range runners {
		// Form counts for less in the fight for the places.
		form := formSpread * r.random.Normal()
		for place, share := range [places]float64{1, 0.8, 0.65} {
			r.belief.weights[place][runner] = math.Exp(form * share)
		}
		r.stalls[runner] = runner + 1
	}
	r.shuffle(r.state.Stalls)
	r.top = r.belief.draw(&r.random)
	r.off = preMatch + sport.Seconds(r.random.LogNormal(loadingSec, 0.5))
	r.finish = r.off + sport.Seconds(r.random.Range(shortestRaceSec, longestRaceSec))
	return r
}

func (r *race) shuffle(values []int) {
	for i := range values {
		j := r.random.IntN(i + 1)
		values[i], values[j] = values[j], values[i]
	}
}

// State implements sport.Match.
func (r *race) State() *sport.State { return &r.state }

// Next implements sport.Match.
func (r *race) Next() time.Duration { return r.next }

// Force implements sport.Match. Racing has no incidents of its own.
func (r *race) Force(string, time.Duration) (sport.Event, bool) { return sport.Event{}, false }

// Play implements sport.Match.
func (r *race) Play() sport.Event {
	switch r.phase {
	case betting:
		return r.takeMoney()
	case atStart:
		r.phase, r.status[wholeRace] = running, sport.Playing
		r.state.Status, r.state.Activity, r.state.Burstiness = sport.Live, runningQuotes, runningBurstiness
		r.next += sport.Seconds(strideSec)
		return sport.Event{Incident: "off"}
	case running:
		r.run()
	case finished:
		r.giveResult()
	case enquiry:
		r.scores[r.top[0]].Total, r.scores[r.top[1]].Total = 1, 2
		r.state.Reason, r.next = "correction", sport.Never
		return sport.Event{Correction: true}
	}
	return sport.Event{}
}

func (r *race) observeField(tell float64) {
	for runner := range r.state.Entrants {
		place := slices.Index(r.top[:], runner)
		if place < 0 {
			place = places
		}
		r.belief.observe(&r.random, runner, place, tell)
	}
}

func (r *race) takeMoney() sport.Event {
	r.observeField(moneyTell)
	near := float64(r.next) / float64(r.off)
	r.state.Activity = earlyQuotes + (rushQuotes-earlyQuotes)*near*near
	if r.next += moneyEverySec * time.Second; r.next < r.off {
		return sport.Event{}
	}
	r.phase, r.next = atStart, r.off
	if !r.random.Chance(nonRunnerChance) {
		return sport.Event{}
	}
	withdrawn := r.random.IntN(r.state.Entrants)
	r.nonRunner = sport.Some(withdrawn)
	r.belief.exclude(withdrawn)
	r.top = r.belief.draw(&r.random)
	return sport.Event{Reprice: true, Incident: "non-runner"}
}

func (r *race) run() {
	gone := float64(r.next-r.off) / float64(r.finish-r.off)
	r.observeField(earlyTell + (lateTell-earlyTell)*gone*gone*gone)
	if r.next += sport.Seconds(strideSec); r.next >= r.finish {
		r.phase, r.state.Suspended = finished, true
		r.next += photoSec * time.Second
	}
}

func (r *race) giveResult() {
	order := append(make([]int, 0, mostRunners), r.top[:]...)
	for runner := range r.state.Entrants {
		r.scores[runner] = sport.Score{Participant: runner, Unit: "position"}
		if !slices.Contains(r.top[:], runner) && r.nonRunner != sport.Some(runner) {
			order = append(order, runner)
		}
	}
	r.shuffle(order[places:])
	if r.random.Chance(enquiryChance) {
		order[0], order[1] = order[1], order[0]
		r.phase, r.next = enquiry, r.next+enquirySec*time.Second
	} else {
		r.next = sport.Never
	}
	for i, runner := range order {
		r.scores[runner].Total = i + 1
	}
	r.state.Scores = r.scores[:r.state.Entrants]
	r.state.End()
}

// Chance implements sport.Match. The also-rans finish in any order.
func (r *race) Chance(q sport.Quantity, low, high int) float64 {
	if position, ran := r.Final(q); !ran || position > 0 {
		return sport.Certain(position, low, high)
	}
	if !r.belief.current {
		r.belief.refresh()
	}
	var chance, placed float64
	for place := range places {
		here := float64(r.belief.placed[place][q])
		chance, placed = chance+here*sport.Certain(place+1, low, high), placed+here
	}
	if high > places {
		last := r.state.Entrants - min(int(r.nonRunner), 1)
		chance += (1 - placed) * float64(max(min(high, last)-max(low-1, places), 0)) / float64(last-places)
	}
	// Nothing is certain until the result is given.
	return min(max(chance, 1e-9), 1-1e-9)
}

// Final implements sport.Match. A non-runner has position 0.
func (r *race) Final(q sport.Quantity) (int, bool) {
	return r.scores[q].Total, r.nonRunner != sport.Some(int(q))
}

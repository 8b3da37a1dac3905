package racing

import "github.com/tickstorm/tickstorm/synth/internal/sport"

// belief is what is known of the first three. The chance that they are i, j and k in that order is
// in proportion to weights[0][i] · weights[1][j] · weights[2][k]. Evidence about one runner scales
// only its own weights, so the form never changes.
type belief struct {
	weights [places][mostRunners]float64
	// placed[p][i] is the chance that runner i finishes in place p. It is worked out on demand.
	placed  [places][mostRunners]float32
	current bool
}

// observe draws whether a runner goes well, which is likelier the better it is going to finish,
// and weighs that evidence. Tell is how much a winner's chance of going well exceeds an also-ran's.
func (b *belief) observe(random *sport.Rand, runner, place int, tell float64) {
	shows := [places + 1]float64{0.5, 0.22, 0, -0.5}
	if !random.Chance(0.5 + tell*shows[place]) {
		tell = -tell
	}
	alsoRan := 1 / (0.5 + tell*shows[places])
	for p := range b.weights {
		b.weights[p][runner] *= (0.5 + tell*shows[p]) * alsoRan
	}
	b.current = false
}

// fill gives each runner's weight for one place: its own, times that of every pair of other
// runners for the other two places.
func (b *belief) fill(place int) (weights [mostRunners]float64, sum float64) {
	first, second := &b.weights[(place+1)%places], &b.weights[(place+2)%places]
	// Sums from the left and from the right leave one runner out without subtracting, which would
	// lose the outsiders beside a runaway leader.
	var after [mostRunners + 1]pairs
	for i := mostRunners - 1; i >= 0; i-- {
		after[i] = after[i+1].join(pairs{first: first[i], second: second[i]})
	}
	var before pairs
	for i := range weights {
		weights[i] = b.weights[place][i] * before.join(after[i+1]).both
		sum += weights[i]
		before = before.join(pairs{first: first[i], second: second[i]})
	}
	return weights, sum
}

// pairs sums a group of runners' weights for two places, and for both taken by different runners.
type pairs struct{ first, second, both float64 }

func (a pairs) join(b pairs) pairs {
	return pairs{a.first + b.first, a.second + b.second, a.both + b.both + a.first*b.second + a.second*b.first}
}

func (b *belief) refresh() {
	for place := range b.placed {
		weights, sum := b.fill(place)
		for runner, weight := range weights {
			b.placed[place][runner] = float32(weight / sum)
		}
	}
	b.current = true
}

// draw picks a first three from the belief.
func (b *belief) draw(random *sport.Rand) (top [places]int) {
	given := *b
	for place := range top {
		weights, _ := given.fill(place)
		top[place] = random.Pick(weights[:])
		given.exclude(top[place])
		given.weights[place] = [mostRunners]float64{}
		given.weights[place][top[place]] = 1
	}
	return top
}

func (b *belief) exclude(runner int) {
	for place := range b.weights {
		b.weights[place][runner] = 0
	}
	b.current = false
}

package sport

import (
	"math"
	"math/bits"
	"time"
)

// Rand is a SplitMix64 generator. It is eight bytes, is held by value, and gives the same numbers
// on every platform and Go version.
type Rand struct{ state uint64 }

// NewRand makes a generator for a path of numbers, such as seed, slot and generation.
func NewRand(path ...uint64) Rand {
	var r Rand
	for _, step := range path {
		r.state = r.Uint64() ^ step
		r.state = r.Uint64()
	}
	return r
}

// Uint64 draws 64 bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0x9e3779b97f4a7c15
	x := r.state
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Float draws evenly from [0, 1).
func (r *Rand) Float() float64 { return float64(r.Uint64()>>11) / (1 << 53) }

// IntN draws evenly from [0, n).
func (r *Rand) IntN(n int) int {
	high, _ := bits.Mul64(r.Uint64(), uint64(n))
	return int(high)
}

// Chance is true with probability p.
func (r *Rand) Chance(p float64) bool { return r.Float() < p }

// Range draws evenly from [low, high).
func (r *Rand) Range(low, high float64) float64 { return low + (high-low)*r.Float() }

// Exp draws from the exponential distribution with mean 1.
func (r *Rand) Exp() float64 { return -math.Log(1 - r.Float()) }

// Normal draws from the standard normal distribution.
func (r *Rand) Normal() float64 { return math.Sqrt(2*r.Exp()) * math.Cos(2*math.Pi*r.Float()) }

// LogNormal draws a positive value whose logarithm is normal, with the spread as its deviation.
func (r *Rand) LogNormal(median, spread float64) float64 { return median * math.Exp(spread*r.Normal()) }

// Pick draws an index in proportion to its weight.
func (r *Rand) Pick(weights []float64) int {
	var sum float64
	for _, weight := range weights {
		sum += weight
	}
	rest := r.Float() * sum
	for i, weight := range weights {
		if rest -= weight; rest < 0 {
			return i
		}
	}
	return len(weights) - 1
}

// Seconds converts seconds to a duration.
func Seconds(sec float64) time.Duration { return time.Duration(sec * float64(time.Second)) }

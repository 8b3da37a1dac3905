package capacity

import (
	"cmp"
	"math"
)

// outcome is what a trial says about its load.
type outcome int

const (
	failed outcome = iota
	passed
	undecided // too little was measured to judge
)

const (
	precision     = 1.02 // the widest ratio left between a pass and a failure
	holdPrecision = 1.10 // the same among holds, which cost more
	// The first steps up are doubled, which bounds the backlog of a trial that overshoots. Steps
	// away from a load that says nothing of the limit are longer.
	step, longStep = 2, 4
	maxUndecided   = 4
)

// search looks for the highest whole load that passes. A pass is believed until a longer hold
// refutes it. A failure is believed only when it repeats, since a stall anywhere can cause one.
type search struct {
	least, most int
	try         func(load int, hold bool) (outcome, error)

	strikes map[int]int // failures so far at each load
}

// from returns the highest load that held and the lowest above it that did not. Each is 0 if there
// was none.
func (s *search) from(start int) (found, limit int, err error) {
	s.strikes = map[int]int{}
	low, err := s.firstPass(start)
	if err == nil && low > 0 {
		low, err = s.climb(low)
	}
	if err == nil && low > 0 {
		low, err = s.confirm(low)
	}
	if err != nil {
		return 0, 0, err
	}
	return low, s.ceiling(low), nil
}

// ceiling is the lowest load above low that has failed, or 0.
func (s *search) ceiling(low int) (lowest int) {
	for load := range s.strikes {
		if load > low && (lowest == 0 || load < lowest) {
			lowest = load
		}
	}
	return lowest
}

func (s *search) passes(load int, hold bool) (bool, error) {
	result, err := s.try(load, hold)
	if result == passed {
		delete(s.strikes, load)
	} else {
		s.strikes[load]++
	}
	return result == passed, err
}

// firstPass finds any load that passes: above start while trials are too light to judge, else below.
func (s *search) firstPass(load int) (int, error) {
	tooLight := 0 // the highest load that could not be judged
	for attempts := 1; ; attempts++ {
		result, err := s.try(load, false)
		if result == passed || err != nil {
			return load, err
		}
		if result == undecided {
			tooLight = load
		} else {
			s.strikes[load]++
		}
		switch high := s.ceiling(0); {
		case high == 0 && (attempts == maxUndecided || load == s.most):
			s.strikes[load]++
			return 0, nil
		case high == 0:
			load = min(load*longStep, s.most)
		case tooLight == 0 && high > s.least:
			load = max(high/longStep, s.least)
		case tooLight > 0 && !within(tooLight, high, step):
			load = between(tooLight, high)
		case s.strikes[high] < 2 && result == failed:
			load = high
		default:
			return 0, nil
		}
	}
}

// climb raises a load that passed until it is next to one that failed twice.
func (s *search) climb(low int) (int, error) {
	passesInARow := 0
	for {
		high := s.ceiling(low)
		next, closed := between(low, high), within(low, high, precision)
		switch {
		case high == 0 && low == s.most:
			return low, nil
		case high == 0:
			next, passesInARow = min(low*step, s.most), -1
		case s.strikes[high] < 2 && (closed || passesInARow >= 3):
			next = high // everything below it passes, as it would if the failure were noise
		case closed:
			return low, nil
		}
		ok, err := s.passes(next, false)
		if err != nil {
			return 0, err
		}
		if passesInARow++; ok {
			low = next
		}
		if !ok || next == high {
			passesInARow = 0
		}
	}
}

// confirm holds a load for longer. If that fails twice it steps down, further each time, and then
// halves the last step.
func (s *search) confirm(load int) (held int, err error) {
	backOff := precision
	for first := true; ; first = false {
		ok, err := s.passes(load, true)
		if !ok && err == nil {
			ok, err = s.passes(load, true)
		}
		if err != nil || ok && first {
			return load, err
		}
		if ok {
			held = load
		}
		switch high := cmp.Or(s.ceiling(held), held); {
		case held > 0 && within(held, high, holdPrecision), high == s.least:
			return held, nil
		case held > 0:
			load = between(held, high)
		default:
			load = max(min(round(float64(high)/backOff), high-1), s.least)
			backOff *= backOff
		}
	}
}

func within(low, high int, ratio float64) bool {
	return high-low <= 1 || float64(high) <= float64(low)*ratio
}

// between is the geometric middle, since the error that matters is a ratio.
func between(low, high int) int {
	return max(min(round(math.Sqrt(float64(low)*float64(high))), high-1), low+1)
}

// round keeps three significant digits, which is finer than the search and easier to read.
func round(load float64) int {
	unit := math.Pow(10, max(math.Floor(math.Log10(load))-2, 0))
	return int(math.Round(load/unit) * unit)
}

package scenarios

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestPauseEarnsNoCredit(t *testing.T) {
	s := mustParse(t, "warmup: 0\nstages: [{duration: 10s, rate: 50}, {duration: 10s, rate: 0}, {duration: 10s, rate: 50}]")
	profile := s.RateProfile()
	var perStage [3]int
	for n := 0.0; profile.TimeOf(n) < s.End(); n++ {
		perStage[profile.TimeOf(n)/(10*time.Second)]++
	}
	if perStage != [3]int{500, 0, 500} {
		t.Errorf("messages in each stage = %v", perStage)
	}
}

func TestTimeOf(t *testing.T) {
	for _, c := range []struct {
		source string
		amount float64
		want   time.Duration
	}{
		{"rate: 0.5", 3, 6 * time.Second},
		{"rate: 20000", 1, 50 * time.Microsecond},
		{"rate: 3", 3e6, 1e6 * time.Second}, // no rounded interval is multiplied
		{"warmup: 2s\nstages: [{duration: 10s, rate: 100, ramp: true}]", 125, 7 * time.Second},
		{"warmup: 2s\nrate: 100\nstages: [{duration: 10s, rate: 0, ramp: true}]", 200 + 375, 7 * time.Second},
		{"warmup: 0\nstages: [{duration: 1s, rate: 10}, {duration: 1s, rate: 0}]", 10, Never},
		{"warmup: 0\nstages: [{duration: 1s, rate: 10}]", 30, 3 * time.Second},
	} {
		if got := mustParse(t, c.source).RateProfile().TimeOf(c.amount); got != c.want {
			t.Errorf("%q: amount %v at %v, want %v", c.source, c.amount, got, c.want)
		}
	}
}

// The oracle sums the level by the midpoint rule, which is exact on straight spans.
func TestProfileIsTheIntegralOfItsLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &Scenario{Speed: float64(rapid.IntRange(1, 100).Draw(t, "base"))}
		for range rapid.IntRange(1, 5).Draw(t, "stages") {
			s.Stages = append(s.Stages, Stage{
				Duration: time.Duration(rapid.IntRange(1, 9).Draw(t, "seconds")) * time.Second,
				Speed:    new(float64(rapid.IntRange(0, 100).Draw(t, "speed"))),
				Ramp:     rapid.Bool().Draw(t, "ramp"),
			})
		}
		const step = 250 * time.Millisecond
		profile, from, amount, now := s.SpeedProfile(), s.Speed, 0.0, time.Duration(0)
		for _, stage := range s.Stages {
			if !stage.Ramp {
				from = *stage.Speed
			}
			for into := time.Duration(0); into < stage.Duration; into += step {
				level := from + (*stage.Speed-from)*float64(into+step/2)/float64(stage.Duration)
				if got := profile.AmountAt(now); math.Abs(got-amount) > 1e-6 {
					t.Fatalf("amount at %v = %v, want %v", now, got, amount)
				}
				if middle := now + step/2; level > 0 && (profile.TimeOf(profile.AmountAt(middle))-middle).Abs() > time.Microsecond {
					t.Fatalf("TimeOf does not invert AmountAt at %v", middle)
				}
				amount, now = amount+level*step.Seconds(), now+step
			}
			from = *stage.Speed
		}
	})
}

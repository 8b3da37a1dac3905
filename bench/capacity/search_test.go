package capacity

import (
	"testing"

	"pgregory.net/rapid"
)

func verdict(pass bool) outcome {
	if pass {
		return passed
	}
	return failed
}

func TestSearchFindsTheLimitDespiteOneNoisyFailure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 2_000_000).Draw(t, "limit")
		start := rapid.IntRange(1, 100_000).Draw(t, "start")
		noisy := rapid.IntRange(0, 40).Draw(t, "noisy trial")
		trials, lastHeld := 0, 0
		s := search{least: 1, most: 10_000_000, try: func(load int, hold bool) (outcome, error) {
			if trials++; trials > 45 || load > max(2*limit, start) {
				t.Fatalf("trial %d is of %d", trials, load)
			}
			pass := load <= limit && trials != noisy
			if pass && hold {
				lastHeld = load
			}
			return verdict(pass), nil
		}}
		found, above, _ := s.from(start)
		if found > limit || float64(found) < float64(limit)/precision-1 || above <= limit || found != lastHeld {
			t.Fatalf("found %d below %d, and last held %d", found, above, lastHeld)
		}
	})
}

func TestSearchAnswersOnlyWithWhatHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		brief := rapid.IntRange(1, 1_000_000).Draw(t, "limit of a trial")
		lasting := rapid.IntRange(0, brief).Draw(t, "limit of a hold")
		s := search{least: 1, most: 10_000_000, try: func(load int, hold bool) (outcome, error) {
			return verdict(load <= lasting || !hold && load <= brief), nil
		}}
		if found, _, _ := s.from(100); found > lasting || float64(found) < float64(lasting)/holdPrecision-1 {
			t.Fatalf("found %d", found)
		}
	})
}

func TestSearchEndsWhateverTheTrialsSay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least := rapid.IntRange(1, 10).Draw(t, "least")
		most := rapid.IntRange(least, 100_000).Draw(t, "most")
		script := rapid.SliceOfN(rapid.SampledFrom([]outcome{failed, passed, undecided}), 1, 30).Draw(t, "outcomes")
		trials, held := 0, 0
		s := search{least: least, most: most, try: func(load int, hold bool) (outcome, error) {
			if trials++; trials > 400 || load < least || load > most {
				t.Fatalf("trial %d is of %d", trials, load)
			}
			if hold && script[trials%len(script)] == passed {
				held = load
			}
			return script[trials%len(script)], nil
		}}
		if found, above, _ := s.from(rapid.IntRange(least, most).Draw(t, "start")); found != held || above == 0 && found != most {
			t.Fatalf("found %d below %d, and last held %d", found, above, held)
		}
	})
}

package compare

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchunit"

	"github.com/tickstorm/tickstorm/results/report"
)

var (
	timeWords = []string{"ns", "us", "µs", "μs", "ms", "s", "sec", "secs", "second", "seconds"}
	byteWords = []string{"B", "bytes"}
)

func tidy(unit string) string {
	_, unit = benchunit.Tidy(1, unit)
	return unit
}

// unitWords splits a unit such as "p50-sec/op" or "msgs_per_sec" at its fraction bar.
func unitWords(unit string) (above, below []string) {
	words := strings.Fields(strings.NewReplacer("/", " per ", "-", " ", "_", " ").Replace(unit))
	if bar := slices.Index(words, "per"); bar >= 0 {
		return words[:bar], words[bar+1:]
	}
	return words, nil
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// betterWhen is +1 for a unit where more is better, -1 where less is, and 0 where nobody has said.
func betterWhen(unit string, sides ...*Samples) int {
	for _, side := range sides {
		if stated := side.better[unit]; stated != 0 {
			return stated
		}
	}
	switch above, below := unitWords(unit); {
	case hasAny(above, timeWords):
		return -1
	case hasAny(below, timeWords):
		return 1
	case slices.Contains(below, "op"), hasAny(above, byteWords), unit == "msg", unit == "cores":
		return -1
	}
	return 0
}

// quantity writes a value of a tidied unit.
func quantity(unit string, value float64) string {
	above, _ := unitWords(unit)
	switch size, isTime := math.Abs(value), slices.Contains(above, "sec"); {
	case unit == "msg", unit == allocations:
		return benchunit.NoOpScaler.Format(value)
	case isTime && size < 1e-6: // a benchmark's fractions of a nanosecond
		return report.Number(value*1e9) + " ns"
	case isTime && size < 1e9:
		return report.Duration(int64(math.Round(value * 1e9)))
	case size > 0 && size < 1e-6: // which Number rounds to 0
		return strconv.FormatFloat(value, 'g', 3, 64)
	case hasAny(above, byteWords):
		return report.Bytes(value)
	}
	return report.Number(value)
}

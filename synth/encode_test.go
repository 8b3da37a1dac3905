package synth

import (
	"strconv"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
)

func TestDigitsAgreeWithStrconv(t *testing.T) {
	random := sport.NewRand(1)
	numbers := []uint64{1<<64 - 1}
	for power := uint64(1); power < 1e19; power *= 10 {
		numbers = append(numbers, power-1, power, power+1)
	}
	for n := range uint64(10000) {
		numbers = append(numbers, n*10001, random.Uint64()>>(n%64))
	}
	for _, n := range numbers {
		if got := string(appendUint([]byte("x"), n)); got != "x"+strconv.FormatUint(n, 10) {
			t.Fatalf("%d is written %s", n, got)
		}
	}
}

func TestDatesAgreeWithTime(t *testing.T) {
	var e encoder
	random, unixNs := sport.NewRand(1), int64(0)
	for i := range 20000 {
		want := `,"datePublished":"` + time.Unix(0, unixNs).UTC().Format(dateLayout) + `"`
		if got := string(e.appendDate(nil, unixNs)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		// Steps of every size in both directions, and to the very start of a second.
		if unixNs += int64(random.Uint64()) >> (10 + i%50); i%7 == 0 {
			unixNs += 1e9 - unixNs%1e9
		}
	}
}

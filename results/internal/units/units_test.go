package units

import (
	"math"
	"testing"
)

func TestFigures(t *testing.T) {
	for _, test := range [][2]string{
		{Duration(0), "0 ns"}, {Duration(999), "999 ns"}, {Duration(51_234), "51.2 us"}, {Duration(999_600), "1 ms"},
		{Duration(25e6), "25 ms"}, {Duration(100e6), "100 ms"}, {Duration(-1_500_000), "-1.5 ms"}, {Duration(68e9), "68 s"}, {Duration(600e9), "10 min"}, {Duration(7200e9), "2 h"},
		{Bytes(612), "612 B"}, {Bytes(1.5e6), "1.5 MB"},
		{Count(999), "999"}, {Count(-100_000), "-100,000"}, {Count(1_234_567), "1,234,567"},
		{Number(10), "10"}, {Number(99.96), "100"}, {Number(0.5), "0.5"}, {Number(0.001234), "0.00123"}, {Number(4999.6), "5,000"}, {Number(math.NaN()), "-"},
		{Percent(0.99999), "99.9%"}, {Percent(1), "100%"}, {Percent(1e-5), "0.001%"},
		{Plural(1, "message"), "1 message"}, {Plural(2000, "message"), "2,000 messages"},
	} {
		if got, want := test[0], test[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

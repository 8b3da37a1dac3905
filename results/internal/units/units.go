// Package units writes figures for people, in ASCII.
package units

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Duration writes nanoseconds to three significant digits: "51.2 us", "25 ms", "1.5 h".
func Duration(ns int64) string {
	switch d := time.Duration(ns); {
	case d.Abs() >= time.Hour:
		return Number(d.Hours()) + " h"
	case d.Abs() >= 2*time.Minute:
		return Number(d.Minutes()) + " min"
	}
	return scaled(float64(ns), "ns", "us", "ms", "s")
}

// Bytes writes a size to three significant digits, in powers of 1,000: "612 B", "1.5 MB".
func Bytes(bytes float64) string { return scaled(bytes, "B", "kB", "MB", "GB", "TB", "PB") }

func scaled(value float64, names ...string) string {
	for len(names) > 1 && math.Abs(value) >= 999.5 {
		value, names = value/1000, names[1:]
	}
	return Number(value) + " " + names[0]
}

// Count writes a whole number with its thousands marked: "1,234,567".
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Number writes a whole number from 100 up, and three significant digits below that.
func Number(value float64) string {
	size := math.Abs(value)
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return "-"
	case size >= 1e18:
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size >= 99.95:
		return Count(int64(math.Round(value)))
	case size < 1e-6:
		return "0"
	}
	text := strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(size))), 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// Percent writes a share of 1 as a percentage, and never rounds a part up to the whole.
func Percent(share float64) string {
	if share < 1 && share >= 0.999 {
		return "99.9%"
	}
	return Number(100*share) + "%"
}

// Plural writes a count with its noun: "1 message", "2 messages".
func Plural[Int int | int64](n Int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

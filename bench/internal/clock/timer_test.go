package clock

import (
	"testing"
	"time"
)

func TestTimerWaitsEachTimeWithoutAllocating(t *testing.T) {
	timer, err := New().NewTimer()
	if err != nil {
		t.Fatal(err)
	}
	defer timer.Close()
	const waits, wait = 50, 200 * time.Microsecond
	began := time.Now()
	allocations := testing.AllocsPerRun(waits, func() { timer.Sleep(wait) })
	timer.Sleep(0) // a zero would disarm the kernel's timer, and never end
	if took := time.Since(began); allocations != 0 || took < waits*wait*3/4 {
		t.Errorf("%d waits of %s took %s and %v allocations each", waits, wait, took, allocations)
	}
}

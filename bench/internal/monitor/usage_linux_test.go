package monitor

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestPeakMemoryLeavesOutTheParents(t *testing.T) {
	const parentBytes = 256 << 20
	if os.Getenv("MONITOR_CHILD") != "" {
		if peak := peakRSSBytes(); peak <= 0 || peak >= parentBytes {
			t.Fatalf("the child's peak is %d bytes", peak)
		}
		return
	}
	held := bytes.Repeat([]byte{1}, parentBytes)
	if peak := peakRSSBytes(); peak < parentBytes {
		t.Errorf("the parent's peak is %d bytes", peak)
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), "MONITOR_CHILD=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	runtime.KeepAlive(held)
}

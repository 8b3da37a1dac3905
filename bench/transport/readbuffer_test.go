package transport

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func TestGrowsToItsLimitAndPastItOnlyForWhatIsKept(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456"), MaxReadBytes)
	var used, kept ReadBuffer
	for source := bytes.NewReader(sent); used.Fill(source, MaxReadBytes) == nil; {
		used.Unread = nil
	}
	if len(used.room) != MaxReadBytes {
		t.Errorf("grew to %d bytes, want %d", len(used.room), MaxReadBytes)
	}
	var err error
	for source := iotest.DataErrReader(bytes.NewReader(sent)); err == nil; {
		err = kept.Fill(source, MaxReadBytes)
	}
	if !errors.Is(err, io.EOF) || !bytes.Equal(kept.Unread, sent) {
		t.Errorf("kept %d of %d bytes, and ended with %v", len(kept.Unread), len(sent), err)
	}
}

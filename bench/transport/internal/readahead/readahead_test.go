package readahead

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

func TestGrowsToItsLimitAndPastItOnlyForWhatIsKept(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456"), LimitBytes)
	var used, kept Buffer
	for source := bytes.NewReader(sent); used.Fill(source, LimitBytes) == nil; {
		used.Unread = nil
	}
	if len(used.room) != LimitBytes {
		t.Errorf("grew to %d bytes, want %d", len(used.room), LimitBytes)
	}
	var err error
	for source := iotest.DataErrReader(bytes.NewReader(sent)); err == nil; {
		err = kept.Fill(source, LimitBytes)
	}
	if !errors.Is(err, io.EOF) || !bytes.Equal(kept.Unread, sent) {
		t.Errorf("kept %d of %d bytes, and ended with %v", len(kept.Unread), len(sent), err)
	}
}

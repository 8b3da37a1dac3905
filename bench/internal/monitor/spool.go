package monitor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tickstorm/tickstorm/results"
)

// spool keeps a run's per-second histograms in a temporary file, so that memory stays flat however
// long the run is.
type spool struct {
	file    *os.File
	encoder *gob.Encoder
	seconds int // from the start of the window to the latest that was added
	err     error
}

type entry struct {
	Second  int
	Samples results.Histogram
}

// CheckTemporaryFolder proves that a spool can be written, so that no run loses its seconds.
func CheckTemporaryFolder() error {
	var trial spool
	trial.add(0, results.Histogram{})
	if err := trial.drain(func(int, results.Histogram) {}); err != nil {
		return fmt.Errorf("cannot write in the temporary folder %s (%w); set TMPDIR, or TMP on Windows, to another", os.TempDir(), err)
	}
	return nil
}

// add appends a histogram. drain reports any failure.
func (s *spool) add(second int, samples results.Histogram) {
	s.seconds = max(s.seconds, second+1)
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "tickstorm-seconds-"); s.err == nil {
			s.encoder = gob.NewEncoder(s.file)
			// Where an open file can be unlinked, even a killed run leaves nothing behind.
			_ = os.Remove(s.file.Name())
		}
	}
	if s.err == nil {
		s.err = s.encoder.Encode(entry{second, samples})
	}
}

// drain hands back everything that was added, and removes the file. A long run's samples come back
// folded as they will be saved, since a histogram for every second would not fit in memory.
func (s *spool) drain(each func(second int, samples results.Histogram)) error {
	if s.file == nil {
		return s.err
	}
	defer os.Remove(s.file.Name())
	defer s.file.Close()
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	span := results.SecondsPerHistogram(s.seconds)
	for decoder := gob.NewDecoder(s.file); ; {
		var next entry
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return s.err
		} else if err != nil {
			return errors.Join(s.err, err)
		}
		each(next.Second-next.Second%span, next.Samples)
	}
}

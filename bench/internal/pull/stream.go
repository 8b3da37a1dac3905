package pull

import (
	"bufio"
	"net/http"
	"strconv"
	"time"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// eventStream is one client's server-sent events.
type eventStream struct {
	*exchange
	timed  timedWriter
	out    *bufio.Writer
	event  []byte
	cursor uint64
	quiet  *time.Timer
}

func (x *exchange) serveStream() {
	// A browser that reconnects repeats the URL, so the header is the newer cursor.
	if lastID := x.r.Header.Get("Last-Event-ID"); lastID != "" {
		if err := x.setSince(lastID); err != nil {
			x.refuse(http.StatusBadRequest, err.Error())
			return
		}
	}
	if !x.admit(x.streams) {
		return
	}
	defer func() { <-x.streams }()
	s := &eventStream{exchange: x, timed: timedWriter{w: x.w, patience: x.limits.write}, cursor: x.since, quiet: time.NewTimer(x.quietLimit())}
	s.out = bufio.NewWriterSize(&s.timed, writeBufferBytes)
	x.w.Header().Set("Content-Type", "text/event-stream")
	opening := s.sendSnapshot
	if x.hasSince {
		opening = s.sendReplay
	}
	if opening() && s.sendControl(openbook.SnapshotComplete) && x.r.Method != http.MethodHead {
		s.sendLive()
	}
}

// quietLimit leaves a heartbeat time to arrive.
func (x *exchange) quietLimit() time.Duration { return x.log.heartbeat * 3 / 4 }

// sendSnapshot gives its events no ids, so a client that is cut off starts again.
func (s *eventStream) sendSnapshot() bool {
	if !s.admit(s.snapshots) {
		return false
	}
	s.timed.until = time.Now().Add(s.limits.body)
	defer func() { <-s.snapshots; s.timed.until = time.Time{} }()
	snapshot := s.log.snapshot(s.filters)
	s.cursor = snapshot.through
	for r := range snapshot.records(max(s.cursor, 1) - 1) { // the cursor itself goes to snapshotComplete
		if !s.send(r, false) {
			return false
		}
	}
	return true
}

func (s *eventStream) sendReplay() bool {
	s.log.catchUp() // so that the run's id is known
	p := s.log.read(s.cursor, 1)
	return s.canResume(&p) && s.sendThrough(p.newest)
}

// sendThrough sends at least up to a sequence, a chunk at a time so that a stalled client holds on
// to no more. It fails if the client falls behind retention.
func (s *eventStream) sendThrough(sequence uint64) bool {
	for s.cursor < sequence {
		p := s.log.read(s.cursor, 1)
		if len(p.chunks) == 0 {
			return false
		}
		for r := range p.records(s.filters) {
			if !s.send(r, true) {
				return false
			}
		}
		s.cursor = p.through
	}
	return true
}

func (s *eventStream) sendLive() {
	for ok, ended := true, false; ok && !ended; {
		select {
		case <-s.r.Context().Done():
			return
		case <-s.quiet.C:
			ok = s.sendControl(openbook.Heartbeat)
		case <-s.log.closed:
			ended = true
		case <-s.log.growth(s.cursor):
		}
		ok = ok && s.sendThrough(s.log.read(s.cursor, 1).newest) && s.flush()
	}
}

func (s *eventStream) sendControl(action openbook.Action) bool {
	return s.send(s.log.control(action, s.cursor), true) && s.flush()
}

func (s *eventStream) send(r record, withID bool) bool {
	event := append(s.event[:0], "event: openbook\n"...)
	if withID {
		event = append(strconv.AppendUint(append(event, "id: "...), r.sequence, 10), '\n')
	}
	s.event = append(appendRecord(append(event, "data: "...), r), "\n\n"...)
	_, err := s.out.Write(s.event)
	return err == nil
}

func (s *eventStream) flush() bool {
	if s.out.Buffered() > 0 {
		s.quiet.Reset(s.quietLimit())
	}
	return s.out.Flush() == nil
}

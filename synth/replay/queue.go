package replay

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/tickstorm/tickstorm/synth/openbook"
	"github.com/tickstorm/tickstorm/synth/replay/internal/recording"
)

const (
	// readAheadBytes is enough to ride out a block of bzip2 or a slow read.
	readAheadBytes = 4 << 20
	batchEntries   = 256
	// maxFixtures is how many of the most recent fixtures keep their counters. It is more than a
	// subscriber remembers, so one that comes back later is new to both.
	maxFixtures = 100_000
)

// entry is a record with its place in its fixture, which is the same in every copy.
type entry struct {
	recording.Record
	fixture *fixture // nil outside a fixture's topics
	count   uint64   // from 1
}

func (e *entry) sizeBytes() int {
	const ownBytes = 200
	return ownBytes + len(e.Changes) + len(e.Members) + 8*len(e.References) + 32*len(e.Edits)
}

type fixture struct {
	publisher string
	suffix    string // tells it from another publisher's fixture of the same id
	ordinal   int
	count     uint64
}

type batch struct {
	entries   []entry
	sizeBytes int
	damage    Damage
	err       error
}

// queue hands over entries that another goroutine has read, so that neither decompressing nor
// parsing delays a message that is due.
type queue struct {
	batches chan batch
	room    *semaphore.Weighted
	budget  int
	report  func(Damage)

	current batch
	err     error // why the entries ended early
}

func readAhead(ctx context.Context, in io.ReadCloser, budgetBytes int, report func(Damage), options recording.Options) *queue {
	q := &queue{batches: make(chan batch, 4096), room: semaphore.NewWeighted(int64(budgetBytes)), budget: budgetBytes, report: report}
	go func() {
		defer close(q.batches)
		defer in.Close()
		q.fill(ctx, in, options)
	}()
	return q
}

func (q *queue) weight(b *batch) int64 { return int64(min(b.sizeBytes, q.budget)) }

func (q *queue) fill(ctx context.Context, in io.Reader, options recording.Options) {
	var (
		reader   *recording.Reader
		pending  batch
		entries  []entry // the unused part of a block
		fixtures fixtureTable
	)
	send := func() {
		if reader != nil {
			pending.damage = Damage{reader.Skipped, reader.FirstSkip, reader.Cut()}
		}
		pending.entries, entries = entries, entries[len(entries):]
		if q.room.Acquire(ctx, q.weight(&pending)) == nil {
			select {
			case q.batches <- pending:
			case <-ctx.Done():
			}
		}
		pending = batch{}
	}
	options.Waiting = func() error {
		if len(entries) > 0 {
			send()
		}
		return ctx.Err()
	}
	reader, err := recording.NewReader(in, options)
	for err == nil {
		var record *recording.Record
		if record, err = reader.Next(); err != nil {
			break
		}
		if len(entries) == cap(entries) {
			send()
			entries = make([]entry, 0, batchEntries)
		}
		entries = append(entries, fixtures.place(record))
		pending.sizeBytes += entries[len(entries)-1].sizeBytes()
	}
	if !errors.Is(err, io.EOF) {
		pending.err = err
	}
	send()
}

// next is nil after the last entry.
func (q *queue) next() *entry {
	for len(q.current.entries) == 0 {
		if q.current.err != nil {
			q.err = q.current.err
		}
		var open bool
		if q.current, open = <-q.batches; !open {
			return nil
		}
		q.room.Release(q.weight(&q.current))
		q.report(q.current.damage)
	}
	e := &q.current.entries[0]
	q.current.entries = q.current.entries[1:]
	return e
}

// fixtureTable keeps two generations of fixtures, and drops the older when the newer is full.
type fixtureTable struct {
	recent, earlier map[string]*fixture
	seen            int
}

func (t *fixtureTable) place(record *recording.Record) entry {
	if record.Object.Scope() != openbook.FixtureScope {
		return entry{Record: *record}
	}
	f := t.find(record.ID, record.Publisher, "")
	if f.publisher != record.Publisher {
		suffix := "-of-" + record.Publisher
		f = t.find(record.ID+suffix, record.Publisher, suffix)
	}
	f.count++
	return entry{*record, f, f.count}
}

func (t *fixtureTable) find(id, publisher, suffix string) *fixture {
	f := t.recent[id]
	if f != nil {
		return f
	}
	if f = t.earlier[id]; f == nil {
		f = &fixture{publisher: publisher, suffix: suffix, ordinal: t.seen}
		t.seen++
	}
	if t.recent == nil || len(t.recent) >= maxFixtures {
		t.recent, t.earlier = map[string]*fixture{}, t.recent
	}
	t.recent[id] = f
	return f
}

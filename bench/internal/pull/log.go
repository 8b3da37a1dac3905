// Package pull is a publisher's pull side, which lets a consumer catch up: a snapshot, the changes
// since a sequence, and a server-sent event stream of both. It also holds the client.
package pull

import (
	"encoding/binary"
	"iter"
	"sort"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/book"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth"
)

const (
	largestChunkBytes = 64 << 10
	// maxBacklogBytes is how far beyond retention the book may fall before Append has to help it.
	maxBacklogBytes = 64 << 20
)

// Log is one publisher's recent messages, and the book that all its messages add up to.
type Log struct {
	publisher               string
	heartbeat               time.Duration
	retainBytes, chunkBytes int

	mu sync.Mutex // held only to add or look up chunks
	// chunks holds, oldest first, the expired ones that the book still needs and then the retained.
	chunks                      []chunk
	expired                     int
	expiredBytes, retainedBytes int
	horizon, newest             uint64        // what comes after horizon is retained
	grown                       chan struct{} // made by a reader that waits for more

	bookMu  sync.Mutex // taken before mu
	book    *book.Book
	applied uint64
	run     string

	filled  chan struct{}
	closed  chan struct{}
	closing sync.Once
	keeper  sync.WaitGroup
}

// chunk is messages end to end, each as sequence, two lengths, topic and payload. It is only ever
// appended to, so a copy can be read without the lock.
type chunk struct {
	data []byte
	last uint64
}

const recordHeaderBytes = 16

type record struct {
	sequence       uint64
	topic, payload []byte
}

// after yields the chunk's messages that follow a sequence.
func (c chunk) after(sequence uint64) iter.Seq[record] {
	return func(yield func(record) bool) {
		for data := c.data; len(data) > 0; {
			topicEnd := recordHeaderBytes + binary.LittleEndian.Uint32(data[8:])
			end := topicEnd + binary.LittleEndian.Uint32(data[12:])
			r := record{binary.LittleEndian.Uint64(data), data[recordHeaderBytes:topicEnd], data[topicEnd:end]}
			if r.sequence > sequence && !yield(r) {
				return
			}
			data = data[end:]
		}
	}
}

// NewLog starts a log that retains at least the latest retainBytes of messages. Its event streams
// are never silent for as long as heartbeat.
func NewLog(publisher string, retainBytes int, heartbeat time.Duration) *Log {
	l := &Log{
		publisher: publisher, heartbeat: heartbeat, retainBytes: retainBytes, chunkBytes: min(retainBytes/8, largestChunkBytes),
		book: book.New(), filled: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	l.keeper.Go(func() {
		for {
			select {
			case <-l.filled:
				l.catchUp()
			case <-l.closed:
				return
			}
		}
	})
	return l
}

// Append copies messages, before they are published. It passes over a sequence that it has had.
// It waits for no client, and does the book's work only if the book is
// maxBacklogBytes behind retention. One goroutine at a time may call it.
func (l *Log) Append(batch []transport.Message) {
	l.mu.Lock()
	for i := range batch {
		if batch[i].Sequence > l.newest {
			l.add(&batch[i])
		}
	}
	for len(l.chunks)-l.expired > 1 && l.retainedBytes-len(l.chunks[l.expired].data) >= l.retainBytes {
		oldest := l.chunks[l.expired]
		l.expired, l.horizon = l.expired+1, oldest.last
		l.retainedBytes -= len(oldest.data)
		l.expiredBytes += len(oldest.data)
	}
	grown, behind := l.grown, l.expiredBytes > maxBacklogBytes
	l.grown = nil
	l.mu.Unlock()
	if grown != nil {
		go close(grown) // waking every reader is too much work for the pacer
	}
	for behind {
		_, backlogBytes := l.applyChunk()
		behind = backlogBytes > maxBacklogBytes
	}
}

func (l *Log) add(m *transport.Message) {
	size := recordHeaderBytes + len(m.Topic) + len(m.Payload)
	if n := len(l.chunks); n == 0 || len(l.chunks[n-1].data)+size > cap(l.chunks[n-1].data) {
		l.chunks = append(l.chunks, chunk{data: make([]byte, 0, max(size, l.chunkBytes))})
		select {
		case l.filled <- struct{}{}:
		default:
		}
	}
	c := &l.chunks[len(l.chunks)-1]
	data := binary.LittleEndian.AppendUint64(c.data, m.Sequence)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(m.Topic)))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(m.Payload)))
	c.data, c.last = append(append(data, m.Topic...), m.Payload...), m.Sequence
	l.newest = m.Sequence
	l.retainedBytes += size
}

// Close ends the event streams once they have caught up. Snapshots and changes are still served.
func (l *Log) Close() {
	l.closing.Do(func() { close(l.closed) })
	l.keeper.Wait()
}

// following gives the chunks that hold what comes after a sequence. The caller holds mu.
func (l *Log) following(sequence uint64) []chunk {
	return l.chunks[sort.Search(len(l.chunks), func(i int) bool { return l.chunks[i].last > sequence }):]
}

// catchUp applies to the book at least what has been appended so far.
func (l *Log) catchUp() {
	l.mu.Lock()
	target := l.newest
	l.mu.Unlock()
	for applied := uint64(0); applied < target; {
		applied, _ = l.applyChunk()
	}
}

// applyChunk takes the book one chunk further, and frees the expired chunks that are behind it.
func (l *Log) applyChunk() (applied uint64, backlogBytes int) {
	l.bookMu.Lock()
	defer l.bookMu.Unlock()
	var next chunk
	l.mu.Lock()
	if chunks := l.following(l.applied); len(chunks) > 0 {
		next = chunks[0]
	}
	l.mu.Unlock()
	for r := range next.after(l.applied) {
		if l.applied == 0 {
			if header, err := book.NewDecoder(synth.Fragments).Decode(r.payload); err == nil {
				l.run = string(header.Run)
			}
		}
		_ = l.book.Apply(r.payload) // what this book refuses, a consumer's does too
		l.applied = r.sequence
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.expired > 0 && l.chunks[0].last <= l.applied; l.expired-- {
		l.expiredBytes -= len(l.chunks[0].data)
		l.chunks[0], l.chunks = chunk{}, l.chunks[1:]
	}
	return l.applied, l.expiredBytes
}

// page is a run of messages, and where it lies in the log.
type page struct {
	chunks                          []chunk // none if after is below horizon, or not below newest
	after, through, horizon, newest uint64
}

// read gives what follows a sequence, stopping with the chunk that reaches maxBytes.
func (l *Log) read(after uint64, maxBytes int) page {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := page{after: after, through: after, horizon: l.horizon, newest: l.newest}
	if after < l.horizon {
		return p
	}
	for _, c := range l.following(after) {
		p.chunks, p.through = append(p.chunks, c), c.last
		if maxBytes -= len(c.data); maxBytes <= 0 {
			break
		}
	}
	return p
}

func (p *page) records(wanted filters) iter.Seq[record] {
	return func(yield func(record) bool) {
		for _, c := range p.chunks {
			for r := range c.after(p.after) {
				if wanted.pass(r.topic) && !yield(r) {
					return
				}
			}
		}
	}
}

// growth gives a channel that is closed once the log holds more than a sequence.
func (l *Log) growth(sequence uint64) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newest > sequence {
		already := make(chan struct{})
		close(already)
		return already
	}
	if l.grown == nil {
		l.grown = make(chan struct{})
	}
	return l.grown
}

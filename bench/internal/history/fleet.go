package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	// pageBytes of the messages that follow come with each original, since a path that re-encodes needs them all.
	pageBytes = 64 << 10
	// cacheBytes of other workers' messages are remembered, and up to as many again may linger.
	cacheBytes   = 8 << 20
	requestLimit = 10 * time.Second
)

// Finder finds the original of any publisher's message, asking that publisher's worker if need be.
// Any goroutine may use it once Ask is set.
type Finder struct {
	// Own holds this worker's publishers, by index.
	Own map[int]*Publisher
	// Ask sends a GET to the worker of a publisher, and decodes the JSON that it answers.
	Ask func(ctx context.Context, publisher int, path string, answer any) error

	mu              sync.Mutex
	recent, earlier map[key][]byte
	recentBytes     int
	failure         error // a worker that could not be reached is not waited for again
}

type key struct {
	publisher int
	sequence  uint64
}

type page struct {
	Payloads  [][]byte `json:"payloads"`
	NeverSent bool     `json:"neverSent"`
}

// Find gives the payload that a publisher sent with a sequence. The caller must not change it.
func (f *Finder) Find(ctx context.Context, publisher int, sequence uint64) ([]byte, error) {
	if own := f.Own[publisher]; own != nil {
		return own.Find(sequence)
	}
	if payload, err := f.cached(key{publisher, sequence}); payload != nil || err != nil {
		return payload, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	var answer page
	err := f.Ask(ctx, publisher, fmt.Sprintf("/originals?publisher=%d&from=%d", publisher, sequence), &answer)
	f.remember(key{publisher, sequence}, answer.Payloads, err)
	switch {
	case err != nil:
		return nil, err
	case answer.NeverSent:
		return nil, ErrNeverSent
	case len(answer.Payloads) == 0:
		return nil, ErrNotKept
	}
	return answer.Payloads[0], nil
}

func (f *Finder) cached(k key) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, generation := range []map[key][]byte{f.recent, f.earlier} {
		if payload := generation[k]; payload != nil {
			return payload, nil
		}
	}
	return nil, f.failure
}

func (f *Finder) remember(from key, payloads [][]byte, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failure != nil {
		f.failure = failure
	}
	if f.recent == nil || f.recentBytes > cacheBytes {
		f.earlier, f.recent, f.recentBytes = f.recent, map[key][]byte{}, 0
	}
	for i, payload := range payloads {
		f.recent[key{from.publisher, from.sequence + uint64(i)}] = payload
		f.recentBytes += len(payload)
	}
}

// ServeHTTP answers another worker's Find.
func (f *Finder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	publisher, badPublisher := strconv.Atoi(request.FormValue("publisher"))
	sequence, badSequence := strconv.ParseUint(request.FormValue("from"), 10, 64)
	own := f.Own[publisher]
	if own == nil || badPublisher != nil || badSequence != nil {
		http.NotFound(w, request)
		return
	}
	var answer page
	for sizeBytes := 0; sizeBytes < pageBytes; sequence++ {
		payload, err := own.Find(sequence)
		if err != nil {
			answer.NeverSent = sizeBytes == 0 && errors.Is(err, ErrNeverSent)
			break
		}
		answer.Payloads, sizeBytes = append(answer.Payloads, payload), sizeBytes+len(payload)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // the client sees a broken response
}

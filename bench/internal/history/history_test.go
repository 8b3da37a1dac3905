package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"testing"

	"pgregory.net/rapid"

	"github.com/tickstorm/tickstorm/bench/transport"
)

func TestTheNewestBytesAreFoundHereAndFromAnotherWorker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const ringBytes, firstSequence = 50, 50
		ring := NewRing(growth * ringBytes)
		here := &Finder{Own: map[int]*Publisher{0: ring.NewPublisher(), 1: ring.NewPublisher()}}
		there := &Finder{Ask: func(_ context.Context, _ int, path string, answer any) error {
			response := httptest.NewRecorder()
			here.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
			return json.Unmarshal(response.Body.Bytes(), answer)
		}}
		type sent struct {
			key
			payload []byte
		}
		var all []sent
		next := [2]uint64{firstSequence, firstSequence}
		for range rapid.IntRange(1, 40).Draw(t, "batches") {
			publisher := rapid.IntRange(0, 1).Draw(t, "publisher")
			var batch []transport.Message
			payloads := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 20), 1, 4).Draw(t, "payloads")
			for _, payload := range payloads {
				batch, all = append(batch, transport.Message{Sequence: next[publisher], Payload: payload}), append(all, sent{key{publisher, next[publisher]}, payload})
				next[publisher]++
			}
			here.Own[publisher].Add(batch, bytes.Join(payloads, nil))
		}
		for _, finder := range []*Finder{here, there} {
			newerBytes := 0
			for i := len(all) - 1; i >= 0; i-- {
				got, err := finder.Find(context.Background(), all[i].publisher, all[i].sequence)
				if newerBytes += len(all[i].payload); newerBytes <= ringBytes && !bytes.Equal(got, all[i].payload) || newerBytes > ringBytes && !errors.Is(err, ErrNotKept) {
					t.Fatalf("%+v, %d bytes back, gave %v: %v", all[i], newerBytes, got, err)
				}
			}
			if _, err := finder.Find(context.Background(), 0, next[0]); !errors.Is(err, ErrNeverSent) {
				t.Fatal(err)
			}
		}
	})
}

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

// A flat-out run makes its log only when asked, by simulating its feed again.
func TestAFastRunsPullSideHoldsWhatWasPublished(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	published := map[uint64][]byte{}
	w := &wire.Broker{Bypass: func(batch []transport.Message) {
		mu.Lock()
		defer mu.Unlock()
		for _, message := range batch {
			published[message.Sequence] = bytes.Clone(message.Payload)
		}
	}, Block: func([]transport.Message) time.Duration { return 20 * time.Millisecond }}
	times := regexp.MustCompile(`"(datePublished|x_sent|x_seal)":"[^"]*"`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	compared := 0
	_, err := Run(ctx, Config{
		Scenario: parse(t, fewFixtures+"rate: max\nwarmup: 0\nduration: 1m\nsubscribers: 0"), Listen: ":0", Endpoints: Endpoints{Target: wire.URL, Transports: w.Schemes()},
		Progress: func(p Progress) {
			if p.Step != "measuring" || compared > 0 {
				return
			}
			defer stop()
			client := pull.NewClient(pull.TCP{}, "http://"+p.Listening)
			defer client.Close()
			_, err := client.Since(ctx, "tickstorm-1", 0, nil, func(payload []byte) {
				var envelope struct{ Sequence uint64 }
				_ = json.Unmarshal(payload, &envelope)
				mu.Lock()
				defer mu.Unlock()
				if original := published[envelope.Sequence]; original != nil {
					if compared++; !bytes.Equal(times.ReplaceAll(payload, nil), times.ReplaceAll(original, nil)) {
						t.Errorf("the pull side has\n%s\nfor\n%s", payload, original)
					}
				}
			})
			if err != nil || int64(compared) < p.Messages.Published-1 {
				t.Errorf("%d of %d messages came: %v", compared, p.Messages.Published, err)
			}
		},
	})
	if err != nil || compared == 0 {
		t.Errorf("%d messages were compared: %v", compared, err)
	}
}

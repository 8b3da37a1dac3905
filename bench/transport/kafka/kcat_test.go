//go:build brokers

package kafka_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/scenarios"
)

func TestKcatReadsTheFeedKeyedAndInOrder(t *testing.T) {
	t.Parallel()
	c := start(t, kfake.SeedTopics(4, "odds"))
	smoke, err := scenarios.Builtin("smoke")
	must(t, err)
	smoke.QoS, smoke.Subscribers = 1, []scenarios.Group{}
	result, err := bench.Run(t.Context(), bench.Config{Scenario: smoke, Endpoints: bench.Endpoints{Target: c.target("?topic=odds").URL, Headers: true}})
	must(t, err)

	output, err := exec.CommandContext(t.Context(), "kcat", "-C", "-b", c.address, "-t", "odds", "-o", "beginning", "-e", "-q", "-f", `%p %k %h %s\n`).Output()
	must(t, err)
	partitions, latest, sequences := map[string]string{}, map[string]uint64{}, map[uint64]bool{}
	for line := range strings.Lines(string(output)) {
		fields := strings.SplitN(line, " ", 4)
		partition, key, headers := fields[0], fields[1], fields[2]
		var envelope struct {
			Sequence              uint64
			Publisher, ID, Object string
		}
		must(t, json.Unmarshal([]byte(fields[3]), &envelope))
		if known, seen := partitions[key]; seen && known != partition || envelope.Sequence < latest[key] {
			t.Errorf("message %d of key %s is out of place, in partition %s", envelope.Sequence, key, partition)
		}
		if envelope.Object == "odds" && key != envelope.ID {
			t.Errorf("the odds of %s have the key %s", envelope.ID, key)
		}
		if want := fmt.Sprintf("publisher=%s,sequence=%d,", envelope.Publisher, envelope.Sequence); !strings.HasPrefix(headers, want) {
			t.Errorf("headers %q do not start %q", headers, want)
		}
		partitions[key], latest[key], sequences[envelope.Sequence] = partition, envelope.Sequence, true
	}
	if got := int64(len(sequences)); got != result.Messages.Published || len(partitions) <= smoke.Fixtures {
		t.Errorf("kcat read %d messages with %d keys, and %d were published", got, len(partitions), result.Messages.Published)
	}
}

// maxKcatMessages keeps kcat's input within the file cache.
const maxKcatMessages = 1_000_000

// BenchmarkBesideKcat publishes to a node that keeps nothing, so that the clients are what is compared.
// kcat reads a file, and is timed from its first request to its last, which leaves out its start-up as tickstorm's is.
func BenchmarkBesideKcat(b *testing.B) {
	for qos, guarantee := range []string{"acks=0", "enable.idempotence=true"} {
		b.Run(fmt.Sprint("qos", qos), func(b *testing.B) {
			c := start(b, kfake.NumBrokers(1), kfake.BlackholeProduce(), kfake.SeedTopics(6, "odds"))
			var seen produced
			c.ControlKey(kmsg.Produce.Int16(), seen.note)
			wholerun.Compare(b, c.target("?topic=odds"), qos, func(payload []byte, count int) float64 {
				var round []byte
				for fixture := range wholerun.Fixtures {
					round = fmt.Appendf(round, "fixture-%d:%s\n", fixture, payload)
				}
				input, err := os.CreateTemp(b.TempDir(), "lines")
				must(b, err)
				defer os.Remove(input.Name())
				for range min(count, maxKcatMessages) / wholerun.Fixtures {
					_, err := input.Write(round)
					must(b, err)
				}
				must(b, input.Close())
				seen.takeRate()
				kcat := exec.CommandContext(b.Context(), "kcat", "-P", "-b", c.address, "-t", "odds", "-K", ":", "-X", guarantee, "-l", input.Name())
				if output, err := kcat.CombinedOutput(); err != nil {
					b.Fatalf("kcat: %v: %s", err, output)
				}
				return seen.takeRate()
			})
		})
	}
}

// produced counts the records that a node is sent after the first request.
type produced struct {
	mu          sync.Mutex
	first, last time.Time
	records     int
}

func (p *produced) note(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's order
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last = time.Now(); p.first.IsZero() {
		p.first = p.last
		return nil, nil, false
	}
	for _, topic := range request.(*kmsg.ProduceRequest).Topics {
		for _, partition := range topic.Partitions {
			var batch kmsg.RecordBatch
			if batch.ReadFrom(partition.Records) == nil {
				p.records += int(batch.NumRecords)
			}
		}
	}
	return nil, nil, false
}

// takeRate gives the records a second, and starts again.
func (p *produced) takeRate() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	rate := float64(p.records) / p.last.Sub(p.first).Seconds()
	p.first, p.records = time.Time{}, 0
	return rate
}

package bench

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wire"
	"github.com/tickstorm/tickstorm/bench/transport"
)

const (
	floodMembers = 8
	// floodReadMessages is about what one read of a full socket brings.
	floodReadMessages = 200
	floodReads        = 250 // for each member
	floodMessages     = floodMembers * floodReads * floodReadMessages
)

// BenchmarkSharedGroup floods a shared group from memory. An operation is a delivery.
func BenchmarkSharedGroup(b *testing.B) {
	scenario := fmt.Sprintf("{fixtures: 500, sources: 3, conflate: 0, rate: %d, warmup: 0, duration: 2s, subscribers: [{count: %d, shared: true}]}",
		floodMessages*51/100, floodMembers)
	for _, cores := range []int{1, 2} {
		b.Run(fmt.Sprint("cores=", cores), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			var took time.Duration
			for b.Loop() {
				f := &flood{}
				f.Bypass = f.take
				schemes := transport.Schemes{"wire": func(transport.Config) (transport.Transport, error) { return f, nil }}
				result, err := Run(b.Context(), Config{Scenario: parse(b, scenario), Endpoints: Endpoints{Target: wire.URL, Transports: schemes}})
				if err != nil {
					b.Fatal(err)
				}
				if m := result.Messages; f.took == 0 || m.Delivered != m.Expected || m.Duplicated+m.Corrupt+m.Foreign > 0 {
					b.Fatalf("the group did not take the whole flood: %+v %q", m, result.Reasons)
				}
				took += f.took
			}
			b.ReportMetric(float64(took)/float64(b.N*floodMessages), "ns/op")
		})
	}
}

// flood is a transport for one publisher and one shared group. From the first price on it holds the
// messages back, and then stops the publisher while the members take them all.
type flood struct {
	wire.Broker
	joining   sync.Mutex
	members   []*floodMember
	dealt     int
	held      int
	unhandled sync.WaitGroup
	took      time.Duration
}

func (f *flood) take(batch []transport.Message) {
	for _, message := range batch {
		member := f.members[f.dealt%len(f.members)]
		f.dealt++
		member.waiting = append(member.waiting, transport.Delivery{Topic: message.Topic, Payload: bytes.Clone(message.Payload)})
		if f.held == floodMessages || f.held == 0 && !isOdds(message.Topic) {
			f.release()
		} else if f.held++; f.held == floodMessages {
			runtime.GC() // or collecting the copies would be timed
			began := time.Now()
			f.release()
			f.took = time.Since(began)
		}
	}
}

// release returns once the members have handled all that was waiting.
func (f *flood) release() {
	for _, member := range f.members {
		for read := range slices.Chunk(member.waiting, floodReadMessages) {
			f.unhandled.Add(1)
			member.reads <- read
		}
		member.waiting = nil
	}
	f.unhandled.Wait()
}

func (f *flood) Subscriber(context.Context, transport.Client, transport.Subscription) (transport.Subscriber, error) {
	f.joining.Lock()
	defer f.joining.Unlock()
	member := &floodMember{reads: make(chan []transport.Delivery, floodReads), handled: f.unhandled.Done}
	member.hangUp = sync.OnceFunc(func() { close(member.reads) })
	f.members = append(f.members, member)
	return member, nil
}

type floodMember struct {
	waiting         []transport.Delivery
	reads           chan []transport.Delivery
	handled, hangUp func()
}

func (m *floodMember) Receive(handle func([]transport.Delivery)) error {
	for read := range m.reads {
		handle(read)
		m.handled()
		runtime.Gosched() // members take turns, as they do on sockets
	}
	return nil
}

func (*floodMember) Refilter(_, _ []string) error { return nil }

func (m *floodMember) Close() error {
	m.hangUp()
	return nil
}

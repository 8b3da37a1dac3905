package kafka

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tickstorm/tickstorm/bench/transport"
)

type publisher struct {
	*cluster
	conn    *connection
	window  *transport.Window
	spare   sync.Pool // of *parcel
	headers []transport.Header
}

// parcel holds the copy of a batch that the client keeps until it has answered for every record.
type parcel struct {
	owner   *publisher
	mark    int64
	records []kgo.Record
	bytes   []byte
	pending atomic.Int64
	promise func(*kgo.Record, error) // bound once, so that producing does not allocate
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func (c *cluster) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if err := c.ensureTopic(ctx); err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.ProducerLinger(c.linger), kgo.ProducerBatchCompression(codecs[c.compression]),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		kgo.MaxBufferedRecords(2 * c.window), // so that only the window, which is metered, ever blocks
	}
	switch c.acks {
	case "none":
		options = append(options, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	case "leader":
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	conn, err := c.connect(ctx, client, options...)
	if err != nil {
		return nil, err
	}
	if _, err := c.awaitEnd(ctx, conn); err != nil {
		conn.close()
		return nil, err
	}
	p := &publisher{cluster: c, conn: conn, window: transport.NewWindow(c.window, meter)}
	p.spare.New = func() any {
		fresh := &parcel{owner: p}
		fresh.promise = fresh.settle
		return fresh
	}
	context.AfterFunc(conn.life, func() { _ = p.window.Fail(conn.life.Cause()) })
	return p, nil
}

func (p *publisher) Publish(batch []transport.Message, mark int64) error {
	return p.window.Send(batch, func(part []transport.Message) error {
		packed := p.pack(part, mark)
		for i := range part {
			p.conn.Produce(context.Background(), &packed.records[i], packed.promise)
		}
		return nil
	})
}

func (p *publisher) pack(batch []transport.Message, mark int64) *parcel {
	packed := p.spare.Get().(*parcel)
	size := 0
	for _, message := range batch {
		size += len(message.Payload)
	}
	packed.mark, packed.records, packed.bytes = mark, packed.records[:0], slices.Grow(packed.bytes[:0], size)
	packed.pending.Store(int64(len(batch)))
	now := time.Now()
	for _, message := range batch {
		record := kgo.Record{Topic: p.topic, Key: message.Key, Value: keep(packed, message.Payload), Timestamp: now}
		if p.config.Headers {
			p.headers = message.AppendHeaders(p.headers[:0])
			record.Headers = make([]kgo.RecordHeader, len(p.headers))
			for i, header := range p.headers {
				record.Headers[i] = kgo.RecordHeader{Key: header.Name, Value: keep(packed, header.Value)}
			}
		}
		packed.records = append(packed.records, record)
	}
	return packed
}

func keep[T string | []byte](in *parcel, value T) []byte {
	start := len(in.bytes)
	in.bytes = append(in.bytes, value...)
	return in.bytes[start:]
}

func (packed *parcel) settle(_ *kgo.Record, err error) {
	p := packed.owner
	switch {
	case err != nil:
		_ = p.window.Fail(p.conn.explain(err, "publish to topic "+p.topic))
		return
	case p.acks == "none":
		p.window.Release(1)
	default:
		p.window.Ack(packed.mark, 1)
	}
	if packed.pending.Add(-1) == 0 {
		p.spare.Put(packed)
	}
}

func (p *publisher) Flush(ctx context.Context) error {
	return p.window.Flush(ctx)
}

func (p *publisher) Close() error {
	_ = p.window.Fail(transport.ErrClosed)
	p.conn.close()
	return nil
}

package receive

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/tickstorm/tickstorm/bench/internal/history"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// verify checks the seal of each delivery, and gives those that count as sent, with their hashes.
// It holds no lock, since a wrong seal may take a request to another worker.
func (c *consumer) verify(deliveries []transport.Delivery, hashes *[chunkMessages]uint64) []transport.Delivery {
	for i := range deliveries {
		var intact bool
		if hashes[i], intact = openbook.CheckSeal(deliveries[i].Topic, deliveries[i].Payload); !intact {
			return c.verifyByValue(deliveries, hashes)
		}
	}
	return deliveries
}

// verifyByValue is for deliveries of which some have a wrong seal. That is not yet corruption,
// because a path may re-encode JSON. One that says what was sent is replaced by its original, so
// that its due time is tickstorm's own record.
func (c *consumer) verifyByValue(deliveries []transport.Delivery, hashes *[chunkMessages]uint64) (kept []transport.Delivery) {
	for _, delivery := range deliveries {
		hash, intact := openbook.CheckSeal(delivery.Topic, delivery.Payload)
		if !intact {
			if delivery.Payload = c.examine(delivery); delivery.Payload == nil {
				continue
			}
			hash = xxh3.Hash(delivery.Payload)
		}
		hashes[len(kept)], kept = hash, append(kept, delivery)
	}
	return kept
}

// examine gives the payload to go on with, or else counts the delivery and gives nil.
func (c *consumer) examine(delivery transport.Delivery) []byte {
	got, isObject := readEnvelope(delivery.Payload)
	if !isObject {
		c.countUnreadable(delivery)
		return nil
	}
	run := got.find("x_run")
	original, err := c.originalOf(got)
	sent, _ := readEnvelope(original)
	switch {
	case run.name == "", run.text != c.plan.Worker.RunID && (err != nil || got.find("x_seal").hash != sent.find("x_seal").hash):
		c.countStranger(delivery, got, err == nil)
	case err == nil:
		return c.compare(delivery, got, original, sent)
	case !errors.Is(err, history.ErrNeverSent) && c.pathReencodes.Load():
		c.count(func(counts *results.Ledger) { counts.Unverified++ })
		return delivery.Payload
	default:
		corruption := describeOriginal(got)
		if errors.Is(err, history.ErrNeverSent) {
			corruption.Member, corruption.Held = "publisher and sequence", "a pair that was never sent"
		} else {
			c.count(func(*results.Ledger) { c.uncompared++ })
		}
		c.countCorrupt(nil, func() results.Corruption { return corruption })
	}
	return nil
}

func (c *consumer) originalOf(got envelope) ([]byte, error) {
	publisher, known := c.publisherIndex[openbook.Hash(got.find("publisher").text)]
	sequence, err := strconv.ParseUint(got.find("sequence").text, 10, 64)
	if !known || err != nil {
		return nil, history.ErrNeverSent
	}
	return c.originals.Find(c.control.Running, publisher, sequence)
}

func (c *consumer) compare(delivery transport.Delivery, got envelope, original []byte, sent envelope) []byte {
	altered := got.firstAltered(sent)
	if _, topicIntact := openbook.CheckSeal(delivery.Topic, original); topicIntact && altered == "" {
		c.pathReencodes.Store(true)
		return original
	}
	c.countCorrupt(original, func() results.Corruption {
		corruption := describeOriginal(sent)
		if altered != "" {
			describeDifference(&corruption, altered, delivery.Payload, original)
			return corruption
		}
		topic := openbook.Topic{
			Publisher: corruption.Publisher, Sport: sent.find("sport").text, ID: sent.find("id").text,
			Object: openbook.Object(corruption.Object), Action: openbook.Action(sent.find("action").text),
		}
		corruption.Member, corruption.Held, corruption.Sent = "the topic", spell(string(delivery.Topic)), spell(topic.String())
		return corruption
	})
	return nil
}

// countStranger counts an object that does not say that it is this run's. It may be one of ours
// with its x_ members stripped, if its sequence is one that was sent.
func (c *consumer) countStranger(delivery transport.Delivery, got envelope, wasSent bool) {
	switch {
	case got.find("x_run").name != "":
		c.count(func(counts *results.Ledger) { counts.Foreign++ })
	case wasSent:
		if got.find("action").text == string(openbook.Heartbeat) {
			c.probeStripped.Store(true)
		}
		c.countSuspect()
	case got.find("publisher").name != "":
		c.count(func(counts *results.Ledger) { counts.Foreign++ })
	default:
		c.countUnreadable(delivery)
	}
}

// countUnreadable counts something that is no envelope, by whatever shows whose it is.
func (c *consumer) countUnreadable(delivery transport.Delivery) {
	topic, _ := openbook.ParseTopic(string(delivery.Topic))
	_, onOurTopic := c.publisherIndex[openbook.Hash(topic.Publisher)]
	switch {
	case bytes.Contains(delivery.Payload, []byte(c.plan.Worker.RunID)):
		c.countCorrupt(nil, func() results.Corruption {
			return results.Corruption{Publisher: topic.Publisher, Member: "the payload", Held: "no JSON envelope"}
		})
	case !delivery.Retained && (onOurTopic || len(delivery.Topic) == 0):
		c.countSuspect()
	default:
		c.count(func(counts *results.Ledger) { counts.Foreign++ })
	}
}

func (c *consumer) count(add func(*results.Ledger)) {
	w := c.begin()
	defer c.end(w)
	add(&w.figures.messages)
}

// countSuspect counts a delivery as foreign for now. It turns out corrupt if one of ours stays missing.
func (c *consumer) countSuspect() {
	c.count(func(counts *results.Ledger) { counts.Foreign++; c.suspects++ })
}

// countCorrupt describes only a group's first corruption. The original is nil if it is not known.
func (c *consumer) countCorrupt(original []byte, describe func() results.Corruption) {
	w := c.begin()
	defer c.end(w)
	if header, err := w.decoder.Decode(original); err == nil {
		if !c.wants(nil, header) {
			return
		}
		// An altered probe still shows that there is a path, so the run goes on and fails.
		if header.Counter == 0 && !c.recordProbe(c.publisherIndex[header.PublisherKey], false) {
			return
		}
	}
	w.figures.messages.Corrupt++
	c.corrupt++
	c.group.describing.Do(func() { c.group.firstCorrupt = new(describe()) })
}

package openbook

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestSealShowsEveryAlteredByte(t *testing.T) {
	topic, payload := []byte("openbook/v1/acme/publisher/heartbeat"), AppendSeal([]byte(`{"changes":{}}`))
	PutSeal(topic, payload, 1_234_567)
	if waitNs, sealed := SealedWaitNs(payload); !sealed || waitNs != 1_234_000 || !json.Valid(payload) {
		t.Fatalf("%s has a wait of %d", payload, waitNs)
	}
	intact := func(topic, payload []byte) bool { _, ok := CheckSeal(topic, payload); return ok }
	if !intact(topic, payload) || !intact(nil, payload) || intact(topic[1:], payload) {
		t.Error("the topic is checked wrongly")
	}
	for at := range payload {
		altered := bytes.Clone(payload)
		if altered[at] ^= 1; intact(topic, altered) || intact(topic, payload[:at]) {
			t.Errorf("a change or a cut at byte %d went unseen", at)
		}
	}
}

package redis

import (
	"bufio"
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, New, []transporttest.Unbuildable{
		{URL: "redis://localhost", QoS: 2, Words: "no QoS 2"},
		{URL: "redis://localhost/odds", Words: "database's number"},
		{URL: "redis://localhost?stream=odds", Words: `unknown URL option "stream"`},
		{URL: "redis://localhost?stream=odds&maxlen=10", QoS: 1, Words: "maxlen"},
	})
}

func TestPatterns(t *testing.T) {
	got := (&channelSubscriber{prefix: "lab[1]/"}).patterns([]string{
		"openbook/v1/#", "openbook/v1/p/+/fixture/a*b?/#", "openbook/v1/p/publisher/heartbeat/#",
	})
	want := []string{
		`lab\[1\]/openbook/v1/*`, `lab\[1\]/openbook/v1/p/?*/fixture/a\*b\?/*`, `lab\[1\]/openbook/v1/p/publisher/heartbeat*`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCopiesAreDroppedAndDuplicatesAreNot(t *testing.T) {
	var filter copyFilter
	var kept []string
	for _, arrival := range strings.Fields("a1 a2 a1 a2 b2 c1 c2 c3") { // a payload and the pattern that it matched
		if !filter.isCopy([]byte(arrival[1:]), []byte("topic"), []byte(arrival[:1])) {
			kept = append(kept, arrival)
		}
	}
	if want := strings.Fields("a1 a1 b2 c1"); !slices.Equal(kept, want) {
		t.Errorf("kept %v, want %v", kept, want)
	}
}

func FuzzReadReply(f *testing.F) {
	for _, seed := range []string{":1\r\n", "$3\r\n1-0\r\n", "$-1\r\n", "-NOPERM no\r\n", "\n", "*1\r\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		err := readReply(bufio.NewReader(bytes.NewReader(reply)))
		if err == nil && reply[0] != ':' && reply[0] != '$' {
			t.Errorf("%q was taken for an acknowledgement", reply)
		}
		if bytes.HasPrefix(reply, []byte("-NOPERM no\r\n")) && !errors.Is(explain(err, "publish"), transport.ErrRefused) {
			t.Errorf("%v is not a refusal", err)
		}
	})
}

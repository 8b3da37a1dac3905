package all

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport"
)

var schemes transport.Schemes

func TestParseURLTakesTheCredentialsOut(t *testing.T) {
	for raw, want := range map[string]struct {
		url   string
		login transport.Login
	}{
		" MQTT://u:p%2Fq@host:1883\r\n": {"mqtt://host:1883", transport.Login{User: "u", Password: "p/q"}},
		"mqtt://u:p@q@[::1]:1883":       {"mqtt://[::1]:1883", transport.Login{User: "u", Password: "p@q"}},
		"nats://:token@host?tls=first":  {"nats://host?tls=first", transport.Login{Password: "token"}},
	} {
		if parsed, login, err := schemes.ParseURL(raw); err != nil || parsed.String() != want.url || login != want.login {
			t.Errorf("%q gave %v and %v: %v", raw, parsed, login, err)
		}
	}
}

func TestBadURLsGetAHintAndNeverShowTheSecret(t *testing.T) {
	for raw, want := range map[string]string{
		"localhost:1883": "no scheme", "u:s3cret@host": "no scheme", "u:s3cret://x@host": "no scheme",
		"mqqt://u:s3cret@host": `unknown URL scheme "mqqt"`, "mqtt://u:s3cret@::1:1883": "brackets",
		"mqtt://u:s3cret/x@host": "percent-encode", "mqtt://u:12?s3cret@host": "percent-encode", "mqtt://u:12#s3cret@host": "percent-encode",
		"mqtt://u:s3cret%zz@host": "malformed", "mqtt://u:s3cret": "malformed", "mqtt://u:s3cret@[::1": "malformed",
		"mqtt://u:s3cret@": "no host", "mqtt://u:s3cret@host:70000": "port", "kafka://u:s3cret@a:9092,b:9092": "one host",
	} {
		if _, _, err := schemes.ParseURL(raw); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v, want %q", raw, err, want)
		}
	}
}

func FuzzParseURLHidesThePassword(f *testing.F) {
	f.Add("a/", "?b")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		parsed, _, err := schemes.ParseURL("mqtt://user:" + before + "s3cret" + after + "@host:1883")
		if err != nil && strings.Contains(err.Error(), "s3cret") || err == nil && strings.Contains(parsed.String(), "s3cret") {
			t.Errorf("the password shows in %v or %v", parsed, err)
		}
	})
}

func TestNewRefusesWhatNoTransportTakes(t *testing.T) {
	for want, config := range map[string]transport.Config{
		"QoS is 3": {QoS: 3}, "unknown client": {Client: "other"}, "topic prefix": {TopicPrefix: "a/#/"},
	} {
		config.URL = &url.URL{Scheme: "mqtt", Host: "127.0.0.1"}
		if _, err := schemes.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

package spelling_test

import (
	"strings"
	"testing"

	"github.com/tickstorm/tickstorm/results/spelling"
)

func TestNearest(t *testing.T) {
	valid := []string{"seed", "speed", "rate", "fixtures", "subscribers", "publishers", "duration", "qos"}
	for word, want := range map[string]string{
		"fixture": "fixtures", "FIXTURES": "fixtures", "rtae": "rate", "sped": "speed", "duraton": "duration",
		"subscriber": "subscribers", "publisher_s": "publishers", "QoS": "qos", "sede": "seed",
		"subscribers" + strings.Repeat("x", 1e6): "subscribers",
	} {
		if got := spelling.Nearest(word, valid); got != want {
			t.Errorf("%.20q is nearest %q, want %q", word, got, want)
		}
	}
	if got := spelling.Nearest[string]("word", nil); got != "" {
		t.Errorf("found %q among nothing", got)
	}
}

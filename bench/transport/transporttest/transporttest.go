// Package transporttest is the conformance suite that every transport passes, yours included.
package transporttest

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// Target is a transport and a running broker to try it on.
type Target struct {
	New    transport.New
	URL    string // on loopback, without credentials
	Login  transport.Login
	Client string
	// QoS lists the levels to try. Checks that do not depend on the level use the first.
	QoS []int
	// SubscribeNew and SubscribeTo are set where subscribers use another transport or URL.
	SubscribeNew transport.New
	SubscribeTo  string
	// SecureURL is URL in its TLS form, with the same host and port: the suite puts its own TLS
	// relay in front of the broker. It is empty if there is no such form.
	SecureURL string
	// ChecksLogin says that the broker refuses a wrong password.
	ChecksLogin bool
	// Messages is how many to send in bulk; 0 means 600.
	Messages int

	// ReadHeaders listens on a native address with an independent client. The function that it
	// returns waits for one message, and gives its headers by transport's names. Nil if there are none.
	ReadHeaders func(t *testing.T, config transport.Config, address string) func() map[string]string
	// Inventory lists the broker's queues, streams and topics, and Plant makes an unrelated one
	// whose name starts like that of an item. They are nil if the transport creates nothing.
	Inventory func(t *testing.T) []string
	Plant     func(t *testing.T, item string)

	// Except gives the reason for each check that cannot apply, by its name in checks.
	Except map[string]string
}

type check struct {
	name     string
	everyQoS bool
	run      func(*trial)
}

// The checks from CloseUnblocksPublish on reach the broker through a TCP relay.
var checks = []check{
	{"Delivery", true, checkDelivery},
	{"LoneMessage", true, checkLoneMessage},
	{"Filters", true, checkFilters},
	{"OddIDs", true, checkOddIDs},
	{"Refilter", true, checkRefilter},
	{"Prefix", true, checkPrefix},
	{"Headers", false, checkHeaders},
	{"Shared", true, checkShared},
	{"BlockedHandler", true, checkBlockedHandler},
	{"Close", true, checkClose},
	{"CleanUp", true, checkCleanUp},
	{"Options", false, checkOptions},
	{"AbsentBroker", false, checkAbsentBroker},
	{"WrongPassword", false, checkWrongPassword},
	{"CloseUnblocksPublish", true, checkCloseUnblocksPublish},
	{"SilentBroker", false, checkSilentBroker},
	{"BrokerDeath", true, checkBrokerDeath},
	{"IPv6", false, checkIPv6},
	{"TLS", false, checkTLS},
	{"TLSFailures", false, checkTLSFailures},
}

// patience bounds every wait. Only a failing check uses it up.
const patience = 40 * time.Second

// Run tries a target. After each check, no goroutine that the transport started may be left.
func Run(t *testing.T, target Target) { runChecks(t, target, checks) }

func runChecks(t *testing.T, target Target, checks []check) {
	for _, check := range checks {
		levels := target.QoS
		if !check.everyQoS {
			levels = levels[:1]
		}
		for _, qos := range levels {
			t.Run(fmt.Sprintf("%s/qos%d", check.name, qos), func(t *testing.T) {
				if reason, skipped := target.Except[check.name]; skipped {
					t.Skip(reason)
				}
				trial := newTrial(t, target, qos)
				// Goroutines inherit labels, which tells a client's from those of a broker in this process.
				trial.labels = pprof.WithLabels(context.Background(), pprof.Labels("run", trial.runID))
				pprof.SetGoroutineLabels(trial.labels)
				t.Cleanup(trial.checkLeaks)
				check.run(trial)
			})
		}
	}
}

// outside runs one of the target's own functions, whose goroutines are not the transport's.
func (t *trial) outside(run func()) {
	pprof.SetGoroutineLabels(context.Background())
	defer pprof.SetGoroutineLabels(t.labels)
	run()
}

// A goroutine profile has labels too, but under the race detector it trips on code that sonic
// compiled in another test.
var labelTracebacks = sync.OnceValue(func() error { return os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",tracebacklabels=1") })

func (t *trial) checkLeaks() {
	if err := labelTracebacks(); err != nil {
		t.Fatal(err)
	}
	var labelled []string
	dump := make([]byte, 8<<20)
	if !t.Failed() && !eventually(func() bool {
		labelled = slices.DeleteFunc(strings.Split(string(dump[:runtime.Stack(dump, true)]), "\n\n"), func(stack string) bool {
			heading, _, _ := strings.Cut(stack, "\n")
			return !strings.Contains(heading, `"run": "`+t.runID)
		})
		return len(labelled) == 1
	}) {
		t.Errorf("only this goroutine should be left:\n%s", strings.Join(labelled, "\n\n"))
	}
}

func eventually(holds func() bool) bool {
	pause := time.Millisecond
	for deadline := time.Now().Add(patience); !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

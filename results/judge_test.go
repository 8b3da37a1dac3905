package results_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

const ms = time.Millisecond

// healthy is nine seconds at 1,000 msg/s and 2 ms, to two groups.
func healthy() *results.Result {
	r := &results.Result{
		Name: "healthy", WindowNs: 9e9, Messages: results.Messages{Published: 9000},
		Rate:     results.Rate{Target: new(1000.0), Achieved: 1000, Delivered: 2000},
		Workload: results.Workload{Subscribers: 2}, Target: results.Transport{Name: "mqtt", Ordered: true},
	}
	for _, name := range []string{"a", "b"} {
		r.Groups = append(r.Groups, results.Group{
			Name: name, Subscribers: 1, Messages: results.Ledger{Expected: 9000, Delivered: 9000}, Book: results.Book{Keepers: 1, Matched: 20},
			Latency: results.Stages{results.EndToEnd: {Histogram: constant(2*ms, 9000)}},
		})
	}
	r.Latency.Add(results.EndToEnd, constant(2*ms, 18_000))
	floors(2*ms, 2*ms, 2*ms)(r)
	sumGroups(r)
	return r
}

func sumGroups(r *results.Result) {
	r.Messages.Ledger, r.Book = results.Ledger{}, results.Book{}
	for _, group := range r.Groups {
		r.Messages.Ledger.Add(group.Messages)
		r.Book.Add(group.Book)
	}
}

type change func(*results.Result)

func judged(changes ...change) *results.Result {
	r := healthy()
	for _, change := range changes {
		change(r)
	}
	sumGroups(r)
	r.Judge()
	return r
}

func inGroup(index int, edit func(*results.Group)) change {
	return func(r *results.Result) { edit(&r.Groups[index]) }
}

func counts(index int, l results.Ledger) change {
	l.Delivered = -l.Lost
	return inGroup(index, func(g *results.Group) { g.Messages.Add(l) })
}

func lose(n int64) change { return counts(0, results.Ledger{Lost: n}) }

func book(b results.Book) change { return inGroup(0, func(g *results.Group) { g.Book = b }) }

func limit(expressions ...string) change {
	return func(r *results.Result) { r.Workload.Thresholds = expressions }
}

func groupLimit(index int, expression string) change {
	return inGroup(index, func(g *results.Group) { g.Thresholds = []string{expression} })
}

func achieved(rate float64) change { return func(r *results.Result) { r.Rate.Achieved = rate } }

func blocked(part time.Duration) change {
	return func(r *results.Result) { r.Generator.BehindNs, r.Generator.BlockedNs = 9e9, int64(part) }
}

func stage(name results.Stage, samples results.Histogram) change {
	return func(r *results.Result) { r.Latency[name] = results.Latency{Histogram: samples} }
}

// ownLag is tickstorm's part of every sample of endToEnd, which are 2 ms.
func ownLag(lag time.Duration) change {
	return func(r *results.Result) {
		r.Generator.OwnLag = constant(lag, 9000)
		r.LessOwn.Add(results.EndToEnd, constant(max(2*ms-lag, 0), 18_000))
	}
}

func fullCores(own time.Duration) change {
	return func(r *results.Result) {
		r.Generator.SubscriberShare = 0.91
		stage(results.Own, constant(own, 18_000))(r)
	}
}

func groupP99(total, own time.Duration) change {
	return inGroup(0, func(g *results.Group) {
		g.Latency = results.Stages{results.EndToEnd: {Histogram: constant(total, 9000)}, results.Own: {Histogram: constant(own, 9000)}}
	})
}

func stall(from, until time.Duration) change {
	return func(r *results.Result) {
		r.Generator.Stalls = []results.Stall{{FromNs: int64(from), UntilNs: int64(until)}}
	}
}

func outageOf(o results.Outage) change {
	return func(r *results.Result) { r.Outages = []results.Outage{o} }
}

func silentAt(at time.Duration) change {
	return func(r *results.Result) { r.Faults = []results.Fault{{Kind: results.BrokerSilent, AtNs: int64(at)}} }
}

func lostAfterStall(n int64) change {
	return inGroup(0, func(g *results.Group) { g.LostAfterStall = n })
}

func goals(happened int) change {
	return func(r *results.Result) {
		r.Scripted = []results.Scripted{{Kind: "goal", Planned: 40, Happened: happened}}
	}
}

func unacknowledged(r *results.Result) { r.Messages.Unacknowledged = 7 }

func fault(by results.Culprit) change {
	return func(r *results.Result) { r.Faults = append(r.Faults, results.Fault{By: by, Reason: "It stopped."}) }
}

func floors(thirds ...time.Duration) change {
	return func(r *results.Result) {
		r.Series = nil
		for second := range 9 {
			r.Series = append(r.Series, results.Second{EndToEnd: record(2, int64(thirds[second/3]), int64(time.Second)*int64(second+1))})
		}
	}
}

func clocks(r *results.Result) { r.Fleet = &results.Fleet{Workers: 2, ClockUncertaintyNs: int64(ms)} }

func unpaced(r *results.Result)     { r.Rate.Target = nil }
func conflating(r *results.Result)  { r.Workload.ConflateWallNs = int64(8 * ms) }
func unsent(r *results.Result)      { r.Messages.Unsent = 3 }
func outage(r *results.Result)      { r.Outages = []results.Outage{{Who: "publishers"}} }
func exactlyOnce(r *results.Result) { r.Target.ExactlyOnce = true }
func unordered(r *results.Result)   { r.Target.Ordered = false }
func bridged(r *results.Result)     { r.SubscribeTo = &results.Transport{Name: "sqs"} }
func scripted(r *results.Result)    { r.Groups[0].Scripted = true }
func recovers(r *results.Result)    { r.Groups[0].Recovers = true }
func busy(r *results.Result)        { r.Groups[0].BusiestShare = 0.91 }
func publishOnly(r *results.Result) { r.Groups, r.Workload.Subscribers, r.Latency = nil, 0, nil }

// silence leaves each group with what it had before the window, and nothing in it.
func silence(delivered, lost int64) change {
	return func(r *results.Result) {
		r.Latency, r.Series, r.Rate.Delivered = results.Stages{}, nil, 0
		for i := range r.Groups {
			r.Groups[i] = results.Group{Name: r.Groups[i].Name, Subscribers: 1, Messages: results.Ledger{Expected: delivered + lost, Delivered: delivered, Lost: lost}}
		}
	}
}

func TestVerdict(t *testing.T) {
	type outcome struct {
		verdict results.Verdict
		by      results.Culprit
	}
	pass, fail := outcome{results.Pass, ""}, outcome{results.Fail, results.ByBroker}
	ours, unknown := outcome{results.Invalid, results.ByGenerator}, outcome{results.Invalid, ""}
	type all = []change
	growing := floors(2*ms, 100*ms, 200*ms)
	for name, test := range map[string]struct {
		changes all
		want    outcome
		reason  string // in the first
	}{
		"healthy":         {nil, pass, ""},
		"publishing only": {all{publishOnly}, pass, ""},
		"nothing sent":    {all{publishOnly, unpaced, achieved(0)}, unknown, "Nothing was published"},

		"broker's fault":                   {all{fault(results.ByBroker)}, fail, "It stopped."},
		"generator's fault outranks loss":  {all{lose(1), fault(results.ByGenerator)}, ours, "It stopped."},
		"broker's fault explains the rate": {all{fault(results.ByBroker), achieved(10), unsent, growing, stage(results.SendLag, constant(time.Second, 99))}, fail, "It stopped."},
		"broker's fault explains lag":      {all{fault(results.ByBroker), ownLag(2 * ms), limit("endToEnd.p99<1ms", "ack.p99<1ms")}, fail, "It stopped."},

		"one lost":                    {all{lose(1)}, fail, `group "a" lost 1 of 9,000`},
		"loss allowed":                {all{lose(10), limit("lost<=10")}, pass, ""},
		"loss beyond its limit":       {all{lose(6), counts(1, results.Ledger{Lost: 5}), limit("lost<=10")}, fail, "lost was 11"},
		"loss allowed in its group":   {all{lose(1), groupLimit(0, "lost<=1")}, pass, ""},
		"loss allowed in another":     {all{lose(1), groupLimit(1, "lost<=1")}, fail, "lost 1 of"},
		"another count's limit":       {all{lose(1), limit("duplicated<=5")}, fail, "lost 1 of"},
		"corruption":                  {all{counts(0, results.Ledger{Lost: 1, Corrupt: 1}), limit("lost<=1")}, fail, "corrupt"},
		"corruption allowed":          {all{counts(0, results.Ledger{Lost: 1, Corrupt: 1}), limit("lost<=1", "corrupt<=1")}, pass, ""},
		"reordered":                   {all{counts(0, results.Ledger{Reordered: 1})}, fail, "out of order"},
		"reordered, allowed":          {all{counts(0, results.Ledger{Reordered: 1}), limit("reordered<2")}, pass, ""},
		"reordered without a promise": {all{counts(0, results.Ledger{Reordered: 1}), unordered}, pass, ""},
		"duplicates, foreign":         {all{counts(0, results.Ledger{Duplicated: 1, Foreign: 1})}, pass, ""},
		"duplicates, exactly once":    {all{counts(0, results.Ledger{Duplicated: 1}), exactlyOnce}, fail, "exactly once"},
		"duplicates, allowed":         {all{counts(0, results.Ledger{Duplicated: 1}), exactlyOnce, limit("duplicated<=1")}, pass, ""},
		"far end promises nothing":    {all{counts(0, results.Ledger{Duplicated: 1, Reordered: 1}), exactlyOnce, bridged}, pass, ""},

		"recovery hides no plain loss": {all{recovers, counts(0, results.Ledger{Lost: 5, Recovered: 5})}, fail, "lost 5 of"},
		"recovered after an outage":    {all{recovers, outage, counts(0, results.Ledger{Lost: 5, Recovered: 5})}, pass, ""},
		"recovered when scripted":      {all{recovers, scripted, counts(0, results.Ledger{Lost: 5, Recovered: 5})}, pass, ""},
		"partly recovered":             {all{recovers, outage, counts(0, results.Ledger{Lost: 5, Recovered: 4})}, fail, "never recovered 1 of 5"},
		"partly recovered, allowed":    {all{recovers, outage, counts(0, results.Ledger{Lost: 5, Recovered: 4}), limit("unrecovered<=1")}, pass, ""},
		"outage without recovery":      {all{outage, lose(5)}, fail, "lost 5 of"},

		"total loss":                  {all{silence(0, 9000), limit("endToEnd.p99<5ms")}, fail, "Nothing was delivered"},
		"total loss after a probe":    {all{silence(30, 9000), limit("endToEnd.p99<5ms")}, fail, "Nothing was delivered"},
		"only heartbeats got through": {all{silence(30, 9000), stage(results.EndToEnd, constant(ms, 2)), limit("lost<=1e9")}, fail, "Nothing was delivered"},
		"total loss is not allowed":   {all{silence(0, 9000), limit("lost<=1e9")}, fail, "Nothing was delivered"},
		"one group's total loss":      {all{lose(9000), limit("lost<=1e9")}, fail, `Nothing was delivered in group "a"`},
		"only probes and snapshots":   {all{silence(30, 0)}, unknown, "filters"},
		"nothing to receive":          {all{silence(0, 0)}, unknown, "filters"},

		"rate at 99%":             {all{achieved(990)}, pass, ""},
		"rate, blocked":           {all{achieved(989), blocked(4501 * ms)}, fail, "989 of the 1,000 msg/s"},
		"rate, not blocked":       {all{achieved(989), blocked(4500 * ms)}, ours, "tickstorm itself"},
		"slow rate's rounding":    {all{func(r *results.Result) { r.Rate.Target = new(0.5) }, achieved(4.0 / 9)}, pass, ""},
		"unpaced has no target":   {all{unpaced, achieved(1), growing}, pass, ""},
		"unsent, blocked":         {all{unsent, blocked(9e9)}, fail, "3 messages unsent"},
		"unsent, not blocked":     {all{unsent}, ours, "3 messages unsent"},
		"unsent, allowed":         {all{unsent, limit("unsent<=3")}, pass, ""},
		"unsent beyond a limit":   {all{unsent, limit("unsent<=2")}, ours, "unsent was 3"},
		"rate threshold met":      {all{limit("rate.achieved>=1000", "rate.delivered>1999")}, pass, ""},
		"rate threshold missed":   {all{limit("rate.achieved>1000")}, fail, "1,000 msg/s"},
		"ceiling of our own":      {all{unpaced, ownLag(ms), limit("rate.achieved>1000")}, ours, "tickstorm itself"},
		"ceiling of the broker":   {all{unpaced, blocked(9e9), limit("rate.achieved>1000")}, fail, "pushed back"},
		"sent, but not delivered": {all{unpaced, ownLag(ms), achieved(5000), limit("rate.delivered>4000")}, fail, "rate.delivered was"},
		"too little to deliver":   {all{unpaced, ownLag(ms), limit("rate.delivered>4000")}, ours, "tickstorm itself"},
		"backlog, all scripted":   {all{growing, scripted, inGroup(1, func(g *results.Group) { g.Scripted = true })}, fail, "slow on purpose"},
		"backlog at the broker":   {all{growing, stage(results.SendLag, constant(ms, 99))}, fail, "from 2 ms to 200 ms"},
		"backlog, blocked":        {all{growing, stage(results.SendLag, constant(190*ms, 99)), blocked(9e9)}, fail, "pushed back"},
		"backlog of our own":      {all{growing, stage(results.SendLag, constant(190*ms, 99))}, ours, "backlog"},
		"backlog levels off":      {all{floors(2*ms, 100*ms, 115*ms)}, pass, ""},
		"backlog just grows":      {all{floors(2*ms, 18*ms, 34*ms)}, fail, "backlog"},
		"backlog under 5 ms":      {all{floors(2*ms, 7*ms, 12*ms), func(r *results.Result) { r.WindowNs = 3e9 }}, pass, ""},
		"backlog, window of 2 s":  {all{growing, func(r *results.Result) { r.WindowNs = 2e9 }}, pass, ""},

		"latency met":                {all{limit("endToEnd.p99<=2ms"), ownLag(time.Second)}, pass, ""},
		"latency missed":             {all{limit("endToEnd.p99<1ms"), ownLag(ms / 10)}, fail, "endToEnd.p99 was 2 ms"},
		"latency barely missed":      {all{limit("endToEnd.p99<1.999ms")}, fail, "2,000,000 ns"},
		"a group's latency":          {all{groupLimit(1, "endToEnd.max<1ms")}, fail, `in group "b"`},
		"stale by conflation":        {all{limit("staleness.max<5ms"), stage(results.Staleness, constant(9*ms, 1)), conflating}, fail, "--conflate"},
		"missed without our lag too": {all{limit("endToEnd.p99<500us"), ownLag(ms * 6 / 10)}, fail, "endToEnd.p99 was 2 ms"},
		"own lag tips it":            {all{limit("endToEnd.p99<1900us"), ownLag(ms / 5)}, ours, "own lag"},
		"own lag is not transit":     {all{limit("transport.p99<1ms"), stage(results.Transit, constant(2*ms, 100)), ownLag(2 * ms)}, fail, "transport.p99"},
		"too few samples":            {all{limit("endToEnd.p99<5ms"), stage(results.EndToEnd, constant(ms, 99)), lose(1)}, outcome{results.Invalid, results.ByBroker}, "needs 100 samples and had 99"},
		"no such samples":            {all{limit("ack.max<5ms")}, unknown, "had 0"},
		"only scripted samples":      {all{limit("endToEnd.max<5ms"), scripted, stage(results.EndToEnd, results.Histogram{})}, unknown, "put the threshold on the group"},
		"unreadable threshold":       {all{limit("lots<1")}, unknown, `"lost"`},

		"own is most of p99":       {all{groupP99(60*ms, 31*ms)}, ours, "caused 31 ms of the 60 ms"},
		"own is half of p99":       {all{groupP99(60*ms, 30*ms)}, pass, ""},
		"own is small":             {all{groupP99(25*ms, 25*ms)}, pass, ""},
		"frozen":                   {all{groupP99(2e9, 2e9), stall(1e9, 3e9)}, ours, "stalled for 2 s at 1 s"},
		"frozen, publishing only":  {all{publishOnly, func(r *results.Result) { r.Latency.Add(results.SendLag, constant(2e9, 99)) }, ownLag(2e9)}, ours, "sendLag"},
		"frozen, unpaced":          {all{unpaced, stall(1e9, 3e9)}, ours, "lowered the rate"},
		"cut off after a stall":    {all{stall(1e9, 3e9), outageOf(results.Outage{Who: "a", FromNs: 3.1e9}), lose(5)}, ours, "lost a connection"},
		"cut off long after":       {all{stall(1e9, 2e9), outageOf(results.Outage{Who: "a", FromNs: 5e9}), lose(5)}, fail, "lost 5"},
		"silence after a stall":    {all{stall(1e9, 3e9), silentAt(3e9)}, ours, "stalled"},
		"silence before a stall":   {all{stall(4e9, 6e9), silentAt(3e9)}, fail, "silent"},
		"loss after a stall":       {all{lose(5), lostAfterStall(5)}, ours, "stall"},
		"loss elsewhere too":       {all{lose(5), lostAfterStall(4)}, fail, "lost 5"},
		"a stage of our own":       {all{limit("apply.max<1us"), stage(results.Apply, constant(ms, 1))}, ours, "own work"},
		"unacknowledged":           {all{publishOnly, unacknowledged}, fail, "7 of 9,000"},
		"unacknowledged, allowed":  {all{unacknowledged, limit("unacknowledged<=7")}, pass, ""},
		"every goal":               {all{goals(40)}, pass, ""},
		"a goal short":             {all{goals(39)}, unknown, "39 of 40"},
		"an empty group":           {all{inGroup(1, func(g *results.Group) { g.Latency = nil })}, unknown, `Group "b"`},
		"never came back":          {all{recovers, counts(0, results.Ledger{Lost: 5, Recovered: 5}), outageOf(results.Outage{Who: "a", UntilNs: 7e9, Unended: true})}, fail, "still without it"},
		"another group's outage":   {all{recovers, counts(0, results.Ledger{Lost: 5, Recovered: 5}), outageOf(results.Outage{Who: "b", Scripted: true})}, fail, "lost 5 of"},
		"re-encoded, not compared": {all{counts(0, results.Ledger{Unverified: 1})}, unknown, "could not be compared"},
		"everything corrupt":       {all{silence(0, 9000), inGroup(0, func(g *results.Group) { g.Messages.Corrupt = 9000 }), inGroup(1, func(g *results.Group) { g.Messages.Corrupt = 9000 })}, fail, "arrived corrupt"},
		"frozen past the end":      {all{silence(30, 0), achieved(0), unsent, stall(0, 14e9)}, ours, "stalled for 14 s"},
		"lost in a disconnect":     {all{lose(5), inGroup(0, func(g *results.Group) { g.Disconnects = 1 })}, fail, "1 disconnect"},
		"lost while away":          {all{lose(5), scripted, outageOf(results.Outage{Who: "a", Scripted: true})}, fail, "persistent"},
		"pushed back all window":   {all{silence(30, 0), achieved(100), unsent, blocked(9e9), limit("endToEnd.p99<1s")}, fail, "pushed back"},

		"busy subscriber":                 {all{busy, lose(1)}, ours, "busy for 91%"},
		"busy on purpose":                 {all{busy, scripted}, pass, ""},
		"full cores, falling behind":      {all{fullCores(6 * ms), lose(1)}, ours, "cores"},
		"full cores, nothing missed":      {all{fullCores(6 * ms)}, pass, ""},
		"full cores, a far slower broker": {all{fullCores(6 * ms), stage(results.EndToEnd, constant(time.Second, 18_000)), lose(1)}, fail, "lost 1"},
		"full cores, keeping up":          {all{fullCores(ms)}, pass, ""},
		"full cores could tip it":         {all{fullCores(ms / 10), ownLag(ms / 10), limit("endToEnd.p99<1ms")}, ours, "could explain"},
		"full cores lose nothing":         {all{fullCores(ms), lose(1)}, fail, "lost 1"},

		"clocks leave no doubt":    {all{clocks, limit("endToEnd.p99<4ms")}, pass, ""},
		"clocks could fail it":     {all{clocks, limit("endToEnd.p99<2.5ms")}, unknown, "clocks"},
		"clocks could pass it":     {all{clocks, limit("endToEnd.p99<1.5ms")}, unknown, "clocks"},
		"clocks cannot save it":    {all{clocks, limit("endToEnd.p99<0.5ms")}, fail, "misses"},
		"one clock times apply":    {all{clocks, limit("apply.max<2us"), stage(results.Apply, constant(1000, 1))}, pass, ""},
		"negative within the sway": {all{clocks, stage(results.Transit, constant(-ms, 1))}, pass, ""},
		"negative beyond it":       {all{clocks, stage(results.Transit, constant(-2*ms, 1))}, unknown, "2 ms before it was sent"},
	} {
		t.Run(name, func(t *testing.T) {
			r := judged(test.changes...)
			if (outcome{r.Verdict, r.LimitedBy}) != test.want || (len(r.Reasons) == 0) != (test.want == pass) {
				t.Fatalf("%s by %q, want %v: %q", r.Verdict, r.LimitedBy, test.want, r.Reasons)
			}
			if test.want != pass && !strings.Contains(r.Reasons[0], test.reason) {
				t.Errorf("%q lacks %q", r.Reasons, test.reason)
			}
			loaded := reloaded(t, r)
			if loaded.Judge(); !reflect.DeepEqual(loaded.Reasons, r.Reasons) || !reflect.DeepEqual(loaded.Checks, r.Checks) {
				t.Errorf("judged again: %q, %v", loaded.Reasons, loaded.Checks)
			}
		})
	}
}

func reloaded(t testing.TB, r *results.Result) *results.Result {
	t.Helper()
	var saved bytes.Buffer
	if err := r.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	loaded, err := results.Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestBook(t *testing.T) {
	type all = []change
	damaged, reordered := book(results.Book{Matched: 19, Damaged: 1}), counts(0, results.Ledger{Reordered: 1})
	noOtherBook := inGroup(1, func(g *results.Group) { g.Book = results.Book{} })
	for name, test := range map[string]struct {
		changes   all
		converged *bool
		excused   bool
	}{
		"matched":                   {nil, new(true), false},
		"not checked":               {all{book(results.Book{Keepers: 1}), noOtherBook}, nil, false},
		"diverged":                  {all{book(results.Book{Matched: 19, Diverged: 1}), lose(1), limit("lost<=1")}, new(false), false},
		"damaged by loss":           {all{damaged, lose(1)}, new(false), false},
		"damaged by allowed loss":   {all{damaged, lose(1), limit("lost<=1")}, new(true), true},
		"allowed in its group":      {all{damaged, lose(1), groupLimit(0, "lost<=1")}, new(true), true},
		"the allowance was missed":  {all{damaged, lose(2), limit("lost<=1")}, new(false), false},
		"no last digest, no loss":   {all{damaged, limit("lost<=1")}, new(false), false},
		"reordering, no promise":    {all{damaged, reordered, unordered}, new(false), false},
		"reordering allowed":        {all{damaged, reordered, limit("reordered<=1")}, new(true), true},
		"only one cause allowed":    {all{damaged, reordered, unordered, lose(1), limit("lost<=1")}, new(false), false},
		"wrong after full recovery": {all{damaged, counts(0, results.Ledger{Lost: 1, Recovered: 1}), limit("unrecovered<=0")}, new(false), false},
		"excused but never matched": {all{book(results.Book{Damaged: 20}), noOtherBook, lose(1), limit("lost<=1")}, nil, true},
	} {
		r := judged(test.changes...)
		for _, got := range []results.Book{r.Book, r.Groups[0].Book} {
			if !reflect.DeepEqual(got.Converged, test.converged) || got.Excused != test.excused {
				t.Errorf("%s: %+v", name, got)
			}
		}
		if wrong := test.converged != nil && !*test.converged; wrong != (r.Verdict == results.Fail) {
			t.Errorf("%s: %s %q", name, r.Verdict, r.Reasons)
		}
	}
}

func TestChecksListEveryThreshold(t *testing.T) {
	r := judged(limit("endToEnd.p50<1ms", "ack.p50<1ms"), groupLimit(1, "lost<=0"))
	want := []results.Check{
		{Expression: "endToEnd.p50<1ms", Observed: "2 ms"}, {Expression: "ack.p50<1ms"}, {Expression: "lost<=0", Group: "b", Observed: "0", Met: true},
	}
	if !reflect.DeepEqual(r.Checks, want) {
		t.Errorf("%+v", r.Checks)
	}
}

func TestRunWithoutGroupsIsJudgedOnItsTotals(t *testing.T) {
	r := healthy()
	r.Groups, r.Messages.Lost, r.Book.Damaged = nil, 1, 1
	if r.Judge(); r.Verdict != results.Fail || !reflect.DeepEqual(r.Book.Converged, new(false)) {
		t.Errorf("%s, %+v", r.Verdict, r.Book)
	}
}

func TestEmptyWindowStillSaves(t *testing.T) {
	r := &results.Result{Rate: results.Rate{Target: new(math.NaN()), Achieved: math.Inf(1)}, Groups: []results.Group{{BusiestShare: math.NaN()}}}
	r.Judge()
	if loaded := reloaded(t, r); loaded.Verdict != results.Invalid || loaded.Rate.Achieved != 0 {
		t.Errorf("%s, %+v", loaded.Verdict, loaded.Rate)
	}
}

func TestAnInterruptedRunDoesNotBlameTheBrokerForItsBacklog(t *testing.T) {
	r := judged(lose(5), func(r *results.Result) { r.Faults = []results.Fault{{Kind: results.Interrupted}} })
	if said := strings.Join(r.Reasons, " "); r.Verdict != results.Invalid || !strings.Contains(said, "still on their way") || strings.Contains(said, "queue limits") {
		t.Errorf("%s: %s", r.Verdict, said)
	}
}

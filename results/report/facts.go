package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/internal/units"
)

func summaryFacts(r *results.Result) []fact {
	m, subscribed := r.Messages, r.Messages.Expected > 0 || r.Workload.Subscribers > 0
	return stated([]fact{
		{"Workload", workload(r)},
		{"Target", route(r)},
		{"Guarantee", guarantee(r)},
		{"Conflation", conflation(r)},
		{"Rate", join(", ", Number(r.Rate.Achieved)+" msg/s achieved ("+rateTarget(r.Rate)+")",
			when(subscribed, Number(r.Rate.Delivered)+" delivered"), Bytes(r.Rate.BytesPerSec)+"/s")},
		{"Messages", join(", ", Count(m.Published)+" published", when(m.Unsent > 0, Count(m.Unsent)+" unsent"),
			when(m.Unacknowledged > 0, Count(m.Unacknowledged)+" unacknowledged"),
			when(subscribed, Count(m.Expected)+" expected"+when(r.Workload.Subscribers > 1, " by "+units.Plural(r.Workload.Subscribers, "subscriber"))),
			when(subscribed, Count(m.Delivered)+" delivered"))},
		{"Ledger", when(subscribed, ledger(r))},
		{"Book", when(subscribed, book(r.Book))},
		{"Not checked", unchecked(r)},
		{"Generator", generator(r)},
		{"Fleet", fleet(r.Fleet)},
	})
}

func setupFacts(r *results.Result) []fact {
	machine := r.Machine
	facts := []fact{
		{"Sports", when(r.Workload.Replay == "", list(distinctSports(r.Workload)...))},
		{"Machine", when(machine.OS != "", join(", ", machine.CPU, units.Plural(machine.Cores, "core"), machine.OS+"/"+machine.Arch))},
		{"tickstorm", join(", ", r.Generator.Version, machine.Go, when(r.Workload.Codec != "", "codec "+r.Workload.Codec))},
		{"Run", join(", ", r.RunID, fmt.Sprint("seed ", r.Workload.Seed))},
		{"Transport", settings(r.Target)},
	}
	if r.SubscribeTo != nil {
		facts = append(facts, fact{"Far end", settings(*r.SubscribeTo)})
	}
	return stated(facts)
}

func stated(facts []fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Text == "" })
}

func workload(r *results.Result) string {
	w := r.Workload
	feed := "replay of " + w.Replay + when(w.SkippedRecords > 0, " ("+units.Plural(w.SkippedRecords, "bad record")+" skipped)")
	if w.Replay == "" {
		sports := distinctSports(w)
		if len(sports) > 2 {
			sports = []string{units.Plural(len(sports), "sport")}
		}
		feed = join(" in ", units.Plural(w.Fixtures, "fixture"), list(sports...)) + ", " + units.Plural(w.Sources, "source")
	}
	return join(", ", feed, units.Plural(w.Publishers, "publisher"), units.Plural(w.Subscribers, "subscriber"),
		Duration(r.WindowNs)+when(w.Pace == "matches" && w.Speed > 0, " at "+Number(w.Speed)+"x speed"))
}

func distinctSports(w results.Workload) []string {
	return slices.Compact(slices.Sorted(slices.Values(w.Sports)))
}

func route(r *results.Result) string {
	text := join(" ", r.Target.URL, when(r.Target.Embedded != "", "(embedded broker, "+r.Target.Embedded+")"))
	if r.SubscribeTo != nil {
		text += ", read from " + r.SubscribeTo.URL
	}
	return text
}

func guarantee(r *results.Result) string {
	text := r.Target.Guarantee
	if far := r.SubscribeTo; far != nil && far.Guarantee != text {
		text += ", then " + far.Guarantee
	}
	if text == "" || strings.Contains(text, "order") && r.SubscribeTo == nil {
		return text
	}
	if ordered, _ := r.Promises(); ordered {
		return text + "; in order"
	}
	return text + "; in any order"
}

func settings(t results.Transport) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		pairs = append(pairs, key+"="+t.Settings[key])
	}
	return join(": ", t.Name, strings.Join(pairs, ", "))
}

func conflation(r *results.Result) string {
	w, m := r.Workload, r.Messages
	if w.ConflateNs == 0 {
		return when(w.Replay == "", "off")
	}
	return join(", ", Duration(w.ConflateNs)+" of match time"+when(w.ConflateWallNs > 0, " ("+Duration(w.ConflateWallNs)+" of wall time)"),
		units.Plural(m.Ticks, "tick"), units.Plural(m.Conflated, "message")+" conflated")
}

func rateTarget(rate results.Rate) string {
	if rate.Target == nil {
		return "unpaced"
	}
	return "target " + Number(*rate.Target)
}

func ledger(r *results.Result) string {
	m := r.Messages
	var disconnects int64
	for _, group := range r.Groups {
		disconnects += group.Disconnects
	}
	return join(", ", Count(m.Lost)+" lost"+when(m.Recovered > 0, " ("+Count(m.Recovered)+" recovered)"),
		Count(m.Duplicated)+" duplicated", Count(m.Reordered)+" reordered", Count(m.Corrupt)+" corrupt",
		when(m.Foreign > 0, Count(m.Foreign)+" foreign"), when(disconnects > 0, units.Plural(disconnects, "disconnect")))
}

func bookState(b results.Book) string {
	switch {
	case b.Converged == nil:
		return "not checked"
	case !*b.Converged:
		return "diverged"
	case b.Excused:
		return "partly excused"
	}
	return "converged"
}

func book(b results.Book) string {
	if b.Converged == nil && b.Damaged == 0 {
		return join(": ", bookState(b), b.Unchecked)
	}
	return bookState(b) + ": " + join(", ", units.Plural(b.Matched, "fixture book")+" matched at "+units.Plural(b.Keepers, "subscriber"),
		when(b.Diverged > 0, Count(b.Diverged)+" differed"), when(b.Damaged > 0, Count(b.Damaged)+" damaged"+when(b.Excused, " by allowed faults")))
}

// generator shows who held the publishers back only where that matters: sendLag tells the rest.
func generator(r *results.Result) string {
	g, unpaced := r.Generator, r.Rate.Target == nil
	return join(", ", when(g.CPUCores > 0, fmt.Sprintf("%.2f cores", g.CPUCores)), when(g.PeakRSSBytes > 0, Bytes(float64(g.PeakRSSBytes))+" at peak"),
		when(g.BehindNs > 0 && !unpaced && r.Verdict != results.Pass, Duration(g.BehindNs)+" behind schedule"),
		when(g.BlockedNs > 0, Duration(g.BlockedNs)+" blocked by the broker"), longestStall(g.Stalls))
}

func longestStall(stalls []results.Stall) string {
	if len(stalls) == 0 {
		return ""
	}
	return "longest stall " + Duration(stalls[0].UntilNs-stalls[0].FromNs)
}

// unchecked names the checks that could not be made, besides the one that the line on the book names.
func unchecked(r *results.Result) string {
	var checks []string
	if r.Workload.Subscribers == 0 && r.Messages.Expected == 0 {
		checks = append(checks, "delivery, since there are no subscribers"+when(r.Latency[results.Ack].Count() == 0, " and nothing was acknowledged"))
	}
	for _, g := range r.Groups {
		if g.Book.Unchecked != "" && len(r.Groups) > 1 {
			checks = append(checks, "the book of "+g.Name+", since "+g.Book.Unchecked)
		}
	}
	checks = append(checks, when(r.HadFullCores(), "waits of under 3 ms for tickstorm's full cores, which count as transport"))
	return join("; ", append(checks, when(r.Messages.Unverified > 0, "the values of "+units.Plural(r.Messages.Unverified, "re-encoded message")))...)
}

func fleet(f *results.Fleet) string {
	if f == nil {
		return ""
	}
	return units.Plural(f.Workers, "worker") + ", clocks agreeing within " + Duration(f.ClockUncertaintyNs)
}

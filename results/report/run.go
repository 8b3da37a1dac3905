package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tickstorm/tickstorm/results"
	"github.com/tickstorm/tickstorm/results/internal/units"
)

// runDocument describes one run. The detailed form adds charts, the whole ledger and the setup.
func runDocument(r *results.Result, detailed bool) document {
	d := document{Title: r.Name, Verdict: r.Verdict, Headline: headline(r), Reasons: slices.Clone(r.Reasons)}
	for _, leftover := range r.Leftovers {
		d.Reasons = append(d.Reasons, "Note: "+leftover.String())
	}
	summary := section{Title: "Summary", Facts: summaryFacts(r)}
	var capacity section
	if r.Capacity != nil {
		d.Headline, summary.Title = capacityHeadline(r), cmp.Or(when(r.Capacity.Value > 0, "The confirming run"), "One of the trials")
		capacity = capacitySection(r)
	}
	latency := section{Title: "Latency", Table: stageTable(r, detailed), Note: latencyNote(r)}
	thresholds := section{Title: "Thresholds", Table: thresholdTable(r.Checks)}
	groups := section{Title: "Subscriber groups", Table: groupTable(r.Groups)}
	outages := section{Title: "Outages", Table: outageTable(r.Outages)}
	reproduce := section{Title: "Reproduce", Command: r.Command}
	if !detailed {
		d.add(capacity, summary, latency, thresholds, groups, outages, reproduce)
		return d
	}
	d.Subtitle, d.Tiles = subtitle(r), runTiles(r)
	if r.Capacity != nil {
		d.Tiles, capacity.Figures = capacityTiles(r), []figure{capacityFigure(r)}
	}
	latency.Figures = []figure{percentileFigure(r), stageFigure(r.Latency)}
	groups.Figures = []figure{groupFigure(r)}
	d.add(capacity, summary, thresholds, latency,
		section{Title: "Over time", Figures: timeFigures(r)}, groups, outages,
		section{Title: "Ledger", Table: ledgerTable(r.Messages)},
		section{Title: "Message sizes", Figures: []figure{sizeFigure(r.PayloadSizes)}},
		section{Title: "Setup", Facts: setupFacts(r)}, reproduce)
	return d
}

func headline(r *results.Result) string {
	switch r.Verdict {
	case results.Fail:
		return "the feed did not hold up under this load"
	case results.Invalid:
		return "this run can neither pass nor fail the broker"
	case results.Pass:
		m := r.Messages
		if m.Expected == 0 {
			return "published " + Number(r.Rate.Achieved) + " msg/s" + when(m.Unacknowledged == 0 && r.Format != 1 && r.Latency[results.Ack].Count() > 0, ", all acknowledged")
		}
		return list(
			when(m.Lost == 0, "every message arrived"+when(r.Format != 1, " unaltered")),
			when(m.Lost > 0 && m.Unrecovered() == 0, "every lost message was recovered"),
			when(m.Unrecovered() > 0, "loss stayed within its limit"),
			when(isTrue(r.Book.Converged) && !r.Book.Excused, cmp.Or(when(r.Book.Unchecked != "", "the books that could be checked are right"), "the book is right")),
			when(len(r.Checks) > 0, "every threshold was met"))
	}
	return "not judged"
}

func isTrue(flag *bool) bool  { return flag != nil && *flag }
func isFalse(flag *bool) bool { return flag != nil && !*flag }

func subtitle(r *results.Result) string {
	return join(" · ", when(!r.StartedAt.IsZero(), r.StartedAt.UTC().Format("2 January 2006, 15:04 UTC")), Duration(r.WindowNs)+" measured", r.Target.URL)
}

func runTiles(r *results.Result) []tile {
	rate := tile{Label: "Messages a second", Value: Number(r.Rate.Achieved), Note: rateTarget(r.Rate), Bad: r.MissedRate()}
	if r.Messages.Expected == 0 {
		return []tile{rate, {Label: "Payload", Value: Bytes(r.Rate.BytesPerSec) + "/s"}, latencyTile(r, "Send lag, p99", results.SendLag, 99)}
	}
	m := r.Messages
	return []tile{
		latencyTile(r, "Median latency", results.EndToEnd, 50), latencyTile(r, "p99 latency", results.EndToEnd, 99), rate,
		{Label: "Lost", Value: Count(m.Lost), Bad: m.Unrecovered() > 0 && r.Verdict != results.Pass,
			Note: join(", ", "of "+Count(m.Expected)+" expected", when(m.Recovered > 0, Count(m.Recovered)+" recovered"))},
		{Label: "Consumer's book", Value: bookState(r.Book), Bad: isFalse(r.Book.Converged),
			Note: when(r.Book.Converged != nil, "at "+units.Plural(r.Book.Keepers, "subscriber"))},
	}
}

func latencyTile(r *results.Result, label string, stage results.Stage, p float64) tile {
	t := tile{Label: label, Value: percentile(r.Latency[stage].Histogram, p), Note: when(stage == results.EndToEnd, "end to end")}
	for _, check := range r.Checks {
		if limit, err := results.ParseThreshold(check.Expression); err == nil && check.Group == "" && limit.Stage == stage && limit.Percentile == p {
			t.Note, t.Bad = "limit "+Duration(int64(limit.Limit)), t.Bad || !check.Met
		}
	}
	return t
}

// noFigure stands where the samples were too few.
const noFigure = "-"

func percentile(h results.Histogram, p float64) string {
	if ns, ok := h.Percentile(p); ok {
		return Duration(ns)
	}
	return noFigure
}

// statistics are the columns of every latency table, with their names for people and for programs.
var statistics = []struct {
	p         float64
	name, key string
}{{50, "p50", "p50"}, {90, "p90", "p90"}, {99, "p99", "p99"}, {99.9, "p99.9", "p999"}, {99.99, "p99.99", "p9999"}, {100, "max", "max"}}

var stageMeanings = map[results.Stage]string{
	results.EndToEnd:    "from due to applied",
	results.Own:         "the part of that which tickstorm caused",
	results.Heartbeat:   "a heartbeat, from due to received",
	results.Staleness:   "from oldest tick to applied",
	results.SendLag:     "from due to sent",
	results.Encode:      "writing the JSON",
	results.Transit:     "network and broker",
	results.ReceiveWait: "from read to decoding",
	results.Apply:       "decoding and applying",
	results.MergePatch:  "one JSON Merge Patch",
	results.Ack:         "from sent to acknowledged",
	results.Recovery:    "how long a book was wrong",
	results.Connect:     "opening a connection",
}

func stageTable(r *results.Result, explained bool) *table {
	t := &table{Header: []string{"Stage", "samples"}, Words: 1, Remarks: explained}
	for _, statistic := range statistics {
		t.Header = append(t.Header, statistic.name)
	}
	if explained {
		t.Header = append(t.Header, "what it times")
	}
	add := func(name string, stage results.Stage, samples results.Histogram) {
		row := []string{name, Count(samples.Count())}
		for _, statistic := range statistics {
			row = append(row, percentile(samples, statistic.p))
		}
		t.add(append(row, stageMeanings[stage])[:len(t.Header)]...)
	}
	for _, stage := range results.StageOrder {
		// The generator's own lag is always in view.
		samples := r.Latency[stage].Histogram
		if stage == results.Own && len(r.Groups) == 0 && r.Format != 1 {
			samples = r.Generator.OwnLag // without subscribers, a message's way ends when it is sent
		}
		if samples.Count() > 0 || stage == results.SendLag || stage == results.Own && r.Format != 1 {
			add(string(stage), stage, samples)
		}
		// These two are what a scripted group is there to measure.
		if leavesOutScripted(r) && (stage == results.Recovery || stage == results.Connect) {
			for _, group := range r.Groups {
				if samples := group.Latency[stage].Histogram; group.Scripted && samples.Count() > 0 {
					add(string(stage)+" in "+group.Name, stage, samples)
				}
			}
		}
	}
	return t
}

func latencyNote(r *results.Result) string {
	endToEnd := r.Latency[results.EndToEnd]
	return join(" ",
		when(r.Workload.Pace == "max" && endToEnd.Count() > 0, "Unpaced: the waiting times measure only how full the queues were."),
		when(leavesOutScripted(r), "Scripted groups are left out, except where named."),
		when(endToEnd.Min < 0, fmt.Sprintf("Clocks disagreed: samples down to %s count as 0.", Duration(endToEnd.Min))))
}

// leavesOutScripted is false too when every group is scripted, since the run's figures are then theirs.
func leavesOutScripted(r *results.Result) bool {
	return slices.ContainsFunc(r.Groups, func(g results.Group) bool { return g.Scripted != r.Groups[0].Scripted })
}

func thresholdTable(checks []results.Check) *table {
	t := &table{Header: []string{"Threshold", "observed", "outcome"}, Words: 1, Remarks: true}
	for _, check := range checks {
		t.add(checkName(check), cmp.Or(check.Observed, noFigure), checkOutcome(check))
	}
	return t
}

func checkName(check results.Check) string {
	return check.Expression + when(check.Group != "", " in "+check.Group)
}

func checkOutcome(check results.Check) string {
	switch {
	case check.Met:
		return "met"
	case check.Observed == "":
		return "too few samples"
	}
	return "MISSED"
}

// groupTable is empty when it would only repeat the run's own figures.
func groupTable(groups []results.Group) *table {
	t := &table{Header: []string{"Group", "subscribers", "expected", "lost", "p50", "p99", "max", "busiest", "book"}, Words: 1, Remarks: true}
	if len(groups) == 1 && !groups[0].Scripted {
		return t
	}
	for _, g := range groups {
		endToEnd := g.Latency[results.EndToEnd].Histogram
		t.add(g.Name+when(g.Scripted, " (scripted)"), Count(int64(g.Subscribers)), Count(g.Messages.Expected), Count(g.Messages.Lost),
			percentile(endToEnd, 50), percentile(endToEnd, 99), percentile(endToEnd, 100), fmt.Sprintf("%.0f%%", 100*g.BusiestShare),
			join(", ", bookState(g.Book), when(g.Messages.Recovered > 0, Count(g.Messages.Recovered)+" recovered"),
				when(g.Disconnects > 0, units.Plural(g.Disconnects, "disconnect"))))
	}
	return t
}

// mostOutages keeps a flapping connection from burying the summary.
const mostOutages = 20

func outageTable(outages []results.Outage) *table {
	t := &table{Header: []string{"Outage", "from", "lasted", "connections", "cause"}, Words: 1, Remarks: true}
	for _, o := range outages[:min(len(outages), mostOutages)] {
		t.add(o.Who, Number(time.Duration(o.FromNs).Seconds())+" s", Duration(o.UntilNs-o.FromNs), Count(int64(o.Connections)), cmp.Or(o.Cause, when(o.Scripted, "scripted")))
	}
	if more := len(outages) - mostOutages; more > 0 {
		t.add(fmt.Sprintf("and %d more", more), "", "", "", "")
	}
	return t
}

func ledgerTable(m results.Messages) *table {
	t := &table{Header: []string{"Count", "messages", "meaning"}, Words: 1, Remarks: true}
	for _, count := range ledgerCounts(m) {
		t.add(count.name, Count(count.value), count.meaning)
	}
	return t
}

type ledgerCount struct {
	name    string
	value   int64
	meaning string
}

func ledgerCounts(m results.Messages) []ledgerCount {
	return []ledgerCount{
		{"published", m.Published, "Sent in the whole run, with the warm-up, probes and snapshots"},
		{"unsent", m.Unsent, "Due, but never sent"},
		{"unacknowledged", m.Unacknowledged, "Sent, but never confirmed by a broker that acknowledges"},
		{"expected", m.Expected, "What every subscriber should have received, summed: delivered plus lost"},
		{"delivered", m.Delivered, "Received for the first time"},
		{"lost", m.Lost, "Never received through the broker"},
		{"recovered", m.Recovered, "Lost, and then fetched from the publisher"},
		{"duplicated", m.Duplicated, "Received again, and not applied"},
		{"reordered", m.Reordered, "Received after a later message of the same fixture"},
		{"corrupt", m.Corrupt, "Altered on the way, and so also lost"},
		{"foreign", m.Foreign, "Not from this run, and ignored"},
	}
}

package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/tickstorm/tickstorm/results"
)

var csvColumns = strings.Fields(`scenario label verdict scope group second load stage count p50Ns p90Ns p99Ns p999Ns p9999Ns maxNs
	rateTarget rateAchieved rateDelivered offered published unsent payloadBytes expected delivered arrived lost recovered duplicated reordered corrupt foreign unacknowledged`)

// csvRow holds cells by column. The rest stay empty.
type csvRow map[string]string

// writeCSV writes one table. Its scope column says whether a row is of the run, a group, a second
// or a capacity trial.
func writeCSV(w io.Writer, runs []labelled) error {
	records := [][]string{csvColumns}
	for _, run := range runs {
		for _, row := range csvRows(run.Result) {
			row["scenario"], row["label"] = spreadsheetText(run.Name), spreadsheetText(run.label)
			if row["scope"] != "trial" {
				row["verdict"] = spreadsheetText(string(run.Verdict))
			}
			record := make([]string, len(csvColumns))
			for i, column := range csvColumns {
				record[i] = row[column]
			}
			records = append(records, record)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvRows puts counts and rates on the endToEnd rows alone, so that a column's sum is right.
func csvRows(r *results.Result) []csvRow {
	rows := stageRows("run", "", r.Latency)
	rows[0].setRate(r.Rate)
	rows[0].set("payloadBytes", r.Messages.PayloadBytes)
	rows[0].setLedger(r.Messages)
	for _, group := range r.Groups {
		own := stageRows("group", group.Name, group.Latency)
		own[0].setLedger(results.Messages{Ledger: group.Messages})
		own[0]["published"], own[0]["unsent"], own[0]["unacknowledged"] = "", "", ""
		rows = append(rows, own...)
	}
	for i, second := range r.Series {
		row := latencyRow("second", "", results.EndToEnd, second.EndToEnd)
		row.set("second", int64(i))
		row.set("offered", second.Offered)
		row.set("published", second.Published)
		row.set("payloadBytes", second.PayloadBytes)
		row.set("delivered", second.Delivered)
		row.set("arrived", second.Arrived)
		rows = append(rows, row)
	}
	if r.Capacity != nil {
		for _, trial := range r.Capacity.Trials {
			rows = append(rows, trialRow(trial))
		}
	}
	return rows
}

func stageRows(scope, group string, stages results.Stages) []csvRow {
	var rows []csvRow
	for _, stage := range results.StageOrder {
		if samples := stages[stage].Histogram; stage == results.EndToEnd || samples.Count() > 0 {
			rows = append(rows, latencyRow(scope, group, stage, samples))
		}
	}
	return rows
}

func latencyRow(scope, group string, stage results.Stage, samples results.Histogram) csvRow {
	row := csvRow{"scope": scope, "group": spreadsheetText(group), "stage": string(stage)}
	row.set("count", samples.Count())
	for _, statistic := range statistics {
		if ns, ok := samples.Percentile(statistic.p); ok {
			row.set(statistic.key+"Ns", ns)
		}
	}
	return row
}

func trialRow(trial results.Trial) csvRow {
	row := csvRow{"scope": "trial", "verdict": spreadsheetText(string(trial.Verdict)), "load": decimal(trial.Load), "stage": string(results.EndToEnd)}
	row.setRate(trial.Rate)
	row.set("lost", trial.Lost)
	for column, ns := range map[string]*int64{"p50Ns": trial.P50Ns, "p99Ns": trial.P99Ns} {
		if ns != nil {
			row.set(column, *ns)
		}
	}
	return row
}

func (row csvRow) set(column string, value int64) { row[column] = strconv.FormatInt(value, 10) }

func (row csvRow) setLedger(m results.Messages) {
	for _, count := range ledgerCounts(m) {
		row.set(count.name, count.value)
	}
}

func (row csvRow) setRate(rate results.Rate) {
	row["rateAchieved"], row["rateDelivered"] = decimal(rate.Achieved), decimal(rate.Delivered)
	if rate.Target != nil {
		row["rateTarget"] = decimal(*rate.Target)
	}
}

func decimal(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// spreadsheetText keeps a spreadsheet from running a name as a formula.
func spreadsheetText(text string) string {
	text = strings.TrimSpace(Printable(text))
	return when(strings.IndexAny(text, "=+-@") == 0, "'") + text
}

package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/results"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Seconds   string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Summary   string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// writeJUnit makes a suite of each run: one case for its verdict and one for each threshold.
func writeJUnit(out *bytes.Buffer, runs []labelled) error {
	var all junitSuites
	for _, run := range runs {
		var summary bytes.Buffer
		writeText(&summary, runDocument(run.Result, false))
		suite := junitSuite{
			Name: Printable(join(" ", run.Name, run.label)), Summary: summary.String(),
			Seconds: fmt.Sprintf("%.3f", time.Duration(run.WindowNs).Seconds()), Timestamp: run.StartedAt.UTC().Format("2006-01-02T15:04:05"),
		}
		suite.add("verdict", run.Verdict, strings.Join(run.Reasons, " "))
		for _, check := range run.Checks {
			verdict := results.Pass
			if !check.Met {
				verdict = run.Verdict // a miss in an invalid run is not the broker's failure
			}
			suite.add(checkName(check), verdict, join(": observed ", checkOutcome(check), check.Observed))
		}
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	return err
}

func (s *junitSuite) add(name string, verdict results.Verdict, detail string) {
	test := junitCase{Name: Printable(name), Class: "tickstorm." + s.Name}
	problem := &junitProblem{Message: Printable(detail), Detail: Printable(detail)}
	switch verdict {
	case results.Pass:
	case results.Fail:
		test.Failure = problem
		s.Failures++
	default:
		test.Error = problem
		s.Errors++
	}
	s.Cases = append(s.Cases, test)
	s.Tests++
}

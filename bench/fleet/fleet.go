// Package fleet runs one scenario across several processes: the pods of a Kubernetes Job, or
// children of this one. Worker 0 also hosts the NATS server that carries the control messages,
// merges the results, and reports on its standard output.
package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results"
)

// MaxWorkers bounds a fleet.
const MaxWorkers = 1000

// Fleet says how many workers to use and where.
type Fleet struct {
	Workers int
	// Kubernetes places the workers. Without it they are processes on this machine.
	Kubernetes *Kubernetes
	// Command starts a local worker: a program that calls Work.
	Command []string
	// TLS replaces the Config's, which cannot be sent to another process.
	TLS TLS
	// StartTimeout is how long the workers have to arrive; the default is five minutes on
	// Kubernetes and thirty seconds here.
	StartTimeout time.Duration
}

// launcher starts and removes a fleet's workers.
type launcher interface {
	// start does not wait for the workers.
	start(ctx context.Context) error
	// follow passes on what a worker prints until it ends, or until the reader has had enough.
	follow(ctx context.Context, index int, read func(io.Reader) (enough bool)) error
	// interrupt asks the workers to stop and hand in what they have.
	interrupt()
	remove() error
}

// Run drives a Config's scenario from a fleet and returns one merged, judged result. Like
// bench.Run, it returns an error only if the run could not start.
func (f Fleet) Run(ctx context.Context, config bench.Config) (result *results.Result, err error) {
	kind, embedded := config.Embedded()
	if embedded && f.Kubernetes == nil && config.StartBroker != nil {
		var stop func()
		if config.Target, stop, err = config.StartBroker(ctx, kind); err != nil {
			return nil, fmt.Errorf("starting the embedded broker: %w", err)
		}
		defer stop()
	}
	orders, err := f.orders(config)
	if err != nil {
		return nil, err
	}
	var workers launcher = &processes{command: f.Command, orders: orders}
	if f.Kubernetes != nil {
		workers = &job{Kubernetes: *f.Kubernetes, orders: orders, name: "tickstorm-" + bench.NewRunID()}
	}
	defer func() {
		if removeErr := workers.remove(); removeErr != nil && result != nil {
			result.Reasons = append(result.Reasons, removeErr.Error()+".")
		} else if removeErr != nil && err == nil {
			err = removeErr
		}
	}()
	if err := workers.start(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if result, err = collect(ctx, workers, orders, config.Progress); result != nil && embedded {
		result.Target.Embedded = "child process"
	}
	return result, err
}

// collect follows worker 0 to its result. If it dies, the others print their own parts.
func collect(ctx context.Context, workers launcher, orders *orders, progress func(bench.Progress)) (*results.Result, error) {
	following, cancel := context.WithTimeout(context.WithoutCancel(ctx), orders.lifetime())
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(interruptedWait, cancel)
		workers.interrupt()
	})()

	lead := output{progress: progress}
	followErr := workers.follow(following, 0, lead.read)
	switch {
	case lead.result != nil:
		return lead.result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case lead.failure != "":
		return nil, errors.New(lead.failure)
	}
	cause := "it ended without a result"
	if followErr != nil {
		cause = followErr.Error()
	}
	if lead.stray != "" {
		cause += ", after printing " + lead.stray
	}
	var total *results.Result
	if lead.heard {
		salvaging, cancel := context.WithTimeout(following, interruptedWait)
		defer cancel()
		for index := 1; index < orders.Workers; index++ {
			var other output
			_ = workers.follow(salvaging, index, other.read) // a part that cannot be had is just missing
			total = merge(total, other.result)
		}
	}
	return orders.conclude(total, []string{fmt.Sprintf("Worker 0 was lost: %s.", cause)}), nil
}

// interruptedWait is how long workers have to hand in their parts once told to stop.
const interruptedWait = 25 * time.Second

// line is one line of a worker's output. A result is printed bare, so that the last line of
// worker 0's log is a result.json.
type line struct {
	Listening string          `json:"listening,omitempty"`
	Progress  *bench.Progress `json:"progress,omitempty"`
	Failure   string          `json:"failure,omitempty"`
	Format    int             `json:"format,omitempty"`
}

// output is what has been read of a worker's.
type output struct {
	progress func(bench.Progress)
	heard    bool
	result   *results.Result
	failure  string
	stray    string // the first line that was not ours, such as a panic
}

const maxLineBytes = 1 << 30

func (o *output) read(from io.Reader) (enough bool) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxLineBytes)
	for o.result == nil && o.failure == "" && lines.Scan() {
		var next line
		if json.Unmarshal(lines.Bytes(), &next) != nil {
			o.stray = cmp.Or(o.stray, fmt.Sprintf("%.200q", strings.TrimSpace(lines.Text())))
			continue
		}
		o.heard, o.failure = true, next.Failure
		if next.Progress != nil && o.progress != nil {
			o.progress(*next.Progress)
		}
		if next.Format != 0 {
			var err error
			if o.result, err = results.Read(bytes.NewReader(lines.Bytes())); err != nil {
				o.failure = fmt.Sprintf("reading the fleet's result: %v; the image must hold this release of tickstorm", err)
			}
		}
	}
	return o.result != nil || o.failure != ""
}

func merge(total, part *results.Result) *results.Result {
	if total == nil || part == nil {
		return cmp.Or(total, part)
	}
	return results.Merge([]*results.Result{total, part})
}

// conclude judges the merged parts, if there are any, with a sentence for each missing worker.
func (o *orders) conclude(total *results.Result, missing []string) *results.Result {
	if total == nil {
		scenario, _ := json.Marshal(o.Scenario) // it has been marshalled before
		total = &results.Result{Format: results.Format, Name: o.Scenario.Name, Scenario: scenario, StartedAt: time.Now().UTC(), Machine: results.ThisMachine()}
	}
	total.Fleet = cmp.Or(total.Fleet, &results.Fleet{})
	total.Fleet.Workers = o.Workers
	var faults []results.Fault
	for _, reason := range missing {
		faults = append(faults, results.Fault{By: results.ByGenerator, Reason: reason})
	}
	total.Faults = append(faults, total.Faults...)
	total.Judge()
	return total
}

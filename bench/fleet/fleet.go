// Package fleet runs one scenario across several processes: the pods of a Kubernetes Job, or
// children of this one. Worker 0 also hosts the NATS server that carries the control messages,
// merges the results, and reports on its standard output.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/results"
)

const maxWorkers = 1000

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
	remove() *results.Leftover
}

// Run drives a Config's scenario from a fleet and returns one merged, judged result. Like
// bench.Run, it returns an error only if the run could not start.
func (f Fleet) Run(ctx context.Context, config bench.Config) (result *results.Result, err error) {
	kind, embedded := config.Embedded()
	if embedded && f.Kubernetes == nil && config.StartBroker != nil {
		if err := bench.Check(config); err != nil {
			return nil, err
		}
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
		workers = &job{Kubernetes: *f.Kubernetes, orders: orders, name: "tickstorm-" + plan.NewRunID()}
	}
	defer func() {
		if leftover := workers.remove(); leftover != nil && result != nil {
			result.Leftovers = append(result.Leftovers, *leftover)
		} else if leftover != nil {
			err = errors.Join(err, errors.New(leftover.String()))
		}
	}()
	if err := workers.start(ctx); err != nil {
		return nil, cmp.Or[error](ctx.Err(), ownLimit{err})
	}
	if result, err = collect(ctx, workers, orders, config.Progress); err != nil {
		return nil, err
	}
	if embedded {
		result.Target.Embedded = results.ChildProcess
	}
	if f.Kubernetes == nil {
		// No local worker can see that together they filled the cores.
		result.ShareCores(runtime.GOMAXPROCS(0))
		result.Judge()
	}
	return result, nil
}

// ownLimit marks a failure to start that a capacity search must not hold against the broker.
type ownLimit struct{ error }

func (e ownLimit) Unwrap() []error { return []error{e.error, transport.ErrExhausted} }

// failure is an error on its way to another process.
type failure struct {
	Failure  string `json:"failure,omitempty"`
	OwnLimit bool   `json:"ownLimit,omitempty"`
}

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	return failure{err.Error(), errors.Is(err, transport.ErrExhausted)}
}

func (f failure) err() error {
	if f.OwnLimit {
		return ownLimit{errors.New(f.Failure)}
	}
	return errors.New(f.Failure)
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
	case lead.Failure != "":
		return nil, lead.err()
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
	return orders.conclude(total, []results.Fault{{Kind: results.WorkerLost, Detail: cause}}), nil
}

// interruptedWait is how long workers have to hand in their parts once told to stop.
const interruptedWait = 25 * time.Second

func merge(total, part *results.Result) *results.Result {
	if total == nil || part == nil {
		return cmp.Or(total, part)
	}
	return results.Merge([]*results.Result{total, part})
}

// conclude judges the merged parts, if there are any, with a fault for each missing worker.
func (o *orders) conclude(total *results.Result, missing []results.Fault) *results.Result {
	if total == nil {
		scenario, _ := json.Marshal(o.Scenario) // it has been marshalled before
		total = &results.Result{Format: results.Format, Name: o.Scenario.Name, Scenario: scenario, StartedAt: time.Now().UTC(), Machine: results.ThisMachine()}
	}
	total.Fleet = cmp.Or(total.Fleet, &results.Fleet{})
	total.Fleet.Workers = o.Workers
	total.Faults = append(missing, total.Faults...)
	total.Judge()
	return total
}

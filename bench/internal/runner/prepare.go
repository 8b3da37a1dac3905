package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/asyncapi"
	"github.com/tickstorm/tickstorm/bench/internal/clock"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/bench/internal/send"
	"github.com/tickstorm/tickstorm/synth"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// prepare does everything that comes before the clock starts, and then starts it.
func (r *run) prepare(outer context.Context) error {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	defer context.AfterFunc(r.control.Running, cancel)()
	// A publisher that is stuck in a write does not see the context.
	defer context.AfterFunc(ctx, r.sender.Disconnect)()

	for _, step := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"connecting", r.serve}, {"connecting", r.findWorkers}, {"connecting", r.connect}, {"probing", r.probe}, {"opening", r.sendOpening}, {"opening", r.startClock},
	} {
		r.monitor.SetStep(step.name)
		err := step.do(ctx)
		switch {
		case outer.Err() != nil:
			return outer.Err()
		case r.control.Aborted():
			<-r.control.Running.Done()
			return context.Cause(r.control.Running)
		case err != nil:
			return err
		}
	}
	return nil
}

// leastRetainedBytes is kept for each publisher, however many there are.
const leastRetainedBytes = 128 << 10

// serve starts the monitor. It listens for HTTP when the user asked for it, or when subscribers will need it.
func (r *run) serve(ctx context.Context) (err error) {
	if err := r.monitor.WatchStalls(); err != nil {
		return err
	}
	p, address := r.plan, r.plan.Listen
	needsLogs, servesOriginals := address != "" || p.UsesPullSide(), p.Worker.Count > 1 && len(r.originals.Own) > 0
	switch {
	case address == "" && (!needsLogs && !servesOriginals || p.Publishers() == 0):
		r.monitor.Start("", r.Progress)
		return nil
	case address == "":
		address = net.JoinHostPort(p.Worker.Host, "0")
	case strings.HasPrefix(address, ":"):
		address = "127.0.0.1" + address
	}
	var logs []*pull.Log
	if needsLogs {
		r.sender.KeepLogs(func(publisherID string) send.Log {
			logs = append(logs, pull.NewLog(publisherID, max(p.Limits.RetainedBytes/p.Publishers(), leastRetainedBytes), p.Scenario.Heartbeat))
			return logs[len(logs)-1]
		})
	}
	mux := http.NewServeMux()
	if servesOriginals {
		mux.Handle("GET /originals", &r.originals)
	}
	mux.HandleFunc("GET /metrics", r.monitor.ServeMetrics)
	mux.Handle("GET /asyncapi.json", asyncapi.Handler(p, r.routes))
	if r.server, err = pull.Serve(ctx, r.Network, address, mux, logs, r.sender.TallyOfSlots); err == nil {
		r.monitor.Start(r.server.Address.String(), r.Progress)
	}
	return err
}

// findWorkers learns where each worker's server is.
func (r *run) findWorkers(ctx context.Context) error {
	type server struct {
		Worker int
		URL    string
	}
	mine := server{Worker: r.plan.Worker.Index}
	if r.server != nil {
		mine.URL = r.server.URL(r.plan.Worker.Host)
	}
	servers, err := gather(ctx, r.Fleet, mine)
	if err != nil {
		return err
	}
	urls := make([]string, r.plan.Worker.Count)
	for _, each := range servers {
		urls[each.Worker] = each.URL
	}
	r.pullSide.Locate(urls[:min(len(urls), len(r.publisherIDs))])
	return nil
}

// connect makes every subscriber, on every worker, before any publisher.
func (r *run) connect(ctx context.Context) error {
	if err := r.receiver.Connect(ctx); err != nil {
		return err
	}
	if _, err := r.Fleet.Exchange(ctx, nil); err != nil {
		return err
	}
	return r.sender.Connect(ctx)
}

// probe sends each publisher's probe, again and again, until every subscriber has seen them all.
func (r *run) probe(ctx context.Context) error {
	limit := r.plan.Limits.Probe
	missing := func() int64 { count, _ := r.receiver.MissingProbes(); return count }
	fewest, waited := missing(), time.Duration(0)
	for patience := 200 * time.Millisecond; ; patience = min(2*patience, time.Second) {
		r.whileProgressing(r.sender.Probe, r.abortForSilence)
		clock.AwaitZero(ctx, patience, missing)
		stillMissing, stripped := r.receiver.MissingProbes()
		if waited += patience; stillMissing < fewest {
			fewest, waited = stillMissing, 0
		}
		switch {
		case stripped && stillMissing > 0 && patience == time.Second:
			return errors.New("the probe arrived without its x_ fields: something between publisher and subscriber strips them, and the measurement needs them")
		case stillMissing > 0 && waited > limit:
			return fmt.Errorf("the probe did not reach every subscriber within %s: check that publishers may write and subscribers may read %s, and that the broker routes it to them",
				limit, r.plan.TopicPrefix+openbook.Root+r.publisherIDs[0]+"/publisher/heartbeat")
		}
		all, err := gather(ctx, r.Fleet, stillMissing)
		if err != nil || ctx.Err() != nil || slices.Max(all) == 0 {
			return err
		}
	}
}

func (r *run) sendOpening(ctx context.Context) error {
	tally, err := r.sendInRounds(ctx, synth.Opening)
	if err != nil {
		return err
	}
	r.awaitDeliveries(ctx, r.plan.Limits.Quiet/3, tally)
	// With nobody to wait for, only the acknowledgements say that the broker has caught up.
	r.answersFlush = r.flush(ctx)
	return nil
}

// startClock agrees on the instant at which the warm-up begins.
func (r *run) startClock(ctx context.Context) error {
	runtime.GC() // so that the garbage of starting up is not collected in the window
	proposals, err := gather(ctx, r.Fleet, r.Clock.Now()+int64(r.Fleet.StartDelay()))
	if err == nil {
		r.control.Window.Open(slices.Max(proposals), r.plan.Scenario.Warmup, r.plan.Scenario.Duration)
	}
	return err
}

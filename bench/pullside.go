package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/bench/internal/pull"
	"github.com/tickstorm/tickstorm/scenarios"
)

const (
	leastRetainedBytes = 128 << 10
	// pullsAtOnce keeps a crowd of recovering subscribers from using up descriptors.
	pullsAtOnce = 8
)

// pullSide is a worker's HTTP server, and its way to every worker's.
type pullSide struct {
	server    *http.Server
	listening atomic.Pointer[string]
	url       string
	logs      []*pull.Log

	clients []*pull.Client // by publisher
	urls    []string       // of the workers that publish
	http    *http.Client
	turns   chan struct{}
	timeout time.Duration
}

// servePullSide listens when the user asked for it, or when subscribers will need it.
func (r *run) servePullSide(ctx context.Context) error {
	address := r.config.Listen
	switch {
	case address == "" && (!usesPullSide(r.scenario) || len(r.publishers) == 0):
		return nil
	case address == "":
		address = net.JoinHostPort(r.worker.Host, "0")
	case strings.HasPrefix(address, ":"):
		address = "127.0.0.1" + address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("listening for HTTP: %w", err)
	}
	side := &r.pullSide
	bound := listener.Addr().(*net.TCPAddr)
	if side.url = "http://" + bound.String(); bound.IP.IsUnspecified() {
		side.url = "http://" + net.JoinHostPort(r.worker.Host, strconv.Itoa(bound.Port))
	}
	for _, p := range r.publishers {
		p.log = pull.NewLog(p.feed.Publisher(), max(r.limits.retainedBytes/len(r.publishers), leastRetainedBytes), r.scenario.Heartbeat)
		side.logs = append(side.logs, p.log)
	}
	mux := http.NewServeMux()
	mux.Handle("/", pull.Handler(side.logs))
	mux.Handle("GET /metrics", r.metricsHandler())
	mux.HandleFunc("GET /asyncapi.json", r.serveAsyncAPI)
	mux.HandleFunc("GET /tally", r.serveTally)
	side.server = &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 256 << 10}
	go func() { _ = side.server.Serve(listener) }() // it ends with close
	side.listening.Store(new(bound.String()))
	return nil
}

// serveTally gives a late joiner the counts that its ledger starts from.
func (r *run) serveTally(w http.ResponseWriter, request *http.Request) {
	tally := audience.NewTally(r.scenario)
	var slots []int
	for _, text := range request.URL.Query()["slot"] {
		if slot, err := strconv.Atoi(text); err == nil {
			slots = append(slots, slot)
		}
	}
	for _, l := range r.lanes {
		l.mu.Lock()
		tally.Merge(l.counter.Narrowed(slots))
		l.mu.Unlock()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(tally) // the client sees a broken response
}

// dial prepares the clients, given each worker's URL.
func (p *pullSide) dial(r *run, urls map[int]string) {
	if !usesPullSide(r.scenario) {
		return
	}
	p.turns, p.timeout = make(chan struct{}, pullsAtOnce), r.limits.pull
	p.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: pullsAtOnce}}
	for publisher := range r.scenario.Publishers {
		if publisher < r.worker.Count {
			p.urls, p.clients = append(p.urls, urls[publisher]), append(p.clients, pull.NewClient(urls[publisher]))
		} else {
			p.clients = append(p.clients, p.clients[publisher%r.worker.Count])
		}
	}
}

// request does a piece of fetching when its turn comes.
func (p *pullSide) request(ctx context.Context, fetch func(context.Context) error) error {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return fetch(ctx)
}

// tally asks every worker what it has published so far that bears on an interest.
func (p *pullSide) tally(ctx context.Context, s *scenarios.Scenario, interest *audience.Interest) (*audience.Tally, error) {
	query := url.Values{}
	for _, slot := range interest.Slots() {
		query.Add("slot", strconv.Itoa(slot))
	}
	total := audience.NewTally(s)
	for _, base := range p.urls {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/tally?"+query.Encode(), nil)
		if err != nil {
			return &total, err
		}
		response, err := p.http.Do(request)
		if err != nil {
			return &total, err
		}
		var part audience.Tally
		err = json.NewDecoder(response.Body).Decode(&part)
		_ = response.Body.Close()
		if err != nil {
			return &total, fmt.Errorf("reading the tally of %s: %w", base, err)
		}
		total.Merge(&part)
	}
	return &total, nil
}

func (p *pullSide) close() {
	for _, client := range p.clients {
		client.Close()
	}
	if p.http != nil {
		p.http.CloseIdleConnections()
	}
	for _, log := range p.logs {
		log.Close()
	}
	if p.server != nil {
		_ = p.server.Close()
	}
}

package pull

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// pageBytes is how much of the log one page of changes covers.
const pageBytes = 1 << 20

// limits bounds what clients can cost.
type limits struct {
	snapshots, pages, streams int           // served at once
	queueWait                 time.Duration // for one of those places
	write                     time.Duration // for a client to take one buffer
	body                      time.Duration // for it to take a whole snapshot or page
}

var defaultLimits = limits{snapshots: 8, pages: 64, streams: 256, queueWait: 5 * time.Second, write: 10 * time.Second, body: 2 * time.Minute}

type server struct {
	logs                      []*Log
	limits                    limits
	started                   time.Time
	snapshots, pages, streams chan struct{} // semaphores
}

// Handler serves GET /discovery.json, and each log's snapshot, changes and stream under /feeds/.
func Handler(logs []*Log) http.Handler { return newHandler(logs, defaultLimits) }

func newHandler(logs []*Log, limits limits) http.Handler {
	s := &server{
		logs: logs, limits: limits, started: time.Now(),
		snapshots: make(chan struct{}, limits.snapshots), pages: make(chan struct{}, limits.pages), streams: make(chan struct{}, limits.streams),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /discovery.json", s.serveDiscovery)
	mux.HandleFunc("GET /feeds/{publisher}/snapshot", s.feed((*exchange).serveSnapshot))
	mux.HandleFunc("GET /feeds/{publisher}/changes", s.feed((*exchange).serveChanges))
	mux.HandleFunc("GET /feeds/{publisher}/stream", s.feed((*exchange).serveStream))
	return mux
}

func feedURL(base, publisher, feed string) string {
	return base + "/feeds/" + url.PathEscape(publisher) + "/" + feed
}

func (s *server) serveDiscovery(w http.ResponseWriter, r *http.Request) {
	type feed struct {
		Name      string `json:"name"`
		Kind      string `json:"kind,omitempty"`
		URL       string `json:"url"`
		Publisher string `json:"x_publisher"`
	}
	var feeds []feed
	for _, l := range s.logs {
		add := func(name, kind, path string) {
			feeds = append(feeds, feed{l.publisher + " " + name, kind, feedURL("http://"+r.Host, l.publisher, path), l.publisher})
		}
		add("snapshot", "snapshot", "snapshot")
		add("changes", "", "changes") // the standard has no kind for it
		add("stream", "stream", "stream")
	}
	x := exchange{server: s, w: w}
	x.writeJSON(http.StatusOK, "application/json", map[string]any{"lastUpdated": s.started.UTC().Format(time.RFC3339), "ttl": 60, "feeds": feeds})
}

// exchange is one request for a feed.
type exchange struct {
	*server
	query
	w   http.ResponseWriter
	r   *http.Request
	log *Log
}

func (s *server) feed(serve func(*exchange)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{server: s, w: w, r: r}
		w.Header().Set("Cache-Control", "no-store")
		for _, l := range s.logs {
			if l.publisher == r.PathValue("publisher") {
				x.log = l
			}
		}
		var err error
		if x.log == nil {
			x.refuse(http.StatusNotFound, fmt.Sprintf("there is no publisher %.80q; /discovery.json lists them", r.PathValue("publisher")))
		} else if x.query, err = parseQuery(r.URL.RawQuery); err != nil {
			x.refuse(http.StatusBadRequest, err.Error())
		} else {
			serve(x)
		}
	}
}

// problem is an RFC 9457 body.
type problem struct {
	Type     string `json:"type"`
	Title    string `json:"title"`
	Status   int    `json:"status"`
	Detail   string `json:"detail"`
	Snapshot string `json:"snapshot,omitempty"`
}

func (x *exchange) refuse(status int, detail string) {
	body := problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
	if status == http.StatusGone {
		body.Snapshot = x.link("snapshot", url.Values{})
	}
	x.writeJSON(status, "application/problem+json", body)
}

// link gives the URL of one of this publisher's feeds, with this request's filters.
func (x *exchange) link(feed string, values url.Values) string {
	return withQuery(feedURL("http://"+x.r.Host, x.log.publisher, feed), values, x.filters)
}

func withQuery(address string, values url.Values, filters []string) string {
	values["filter"] = filters
	if query := values.Encode(); query != "" {
		return address + "?" + query
	}
	return address
}

func (x *exchange) writeJSON(status int, contentType string, body any) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(status)
	_ = json.NewEncoder(&timedWriter{w: x.w, patience: x.limits.write}).Encode(body) // fails only if the client has gone
}

// admit takes one of a semaphore's places, or else answers that there is none.
func (x *exchange) admit(places chan struct{}) bool {
	select {
	case places <- struct{}{}:
		return true
	case <-x.r.Context().Done():
	case <-time.After(x.limits.queueWait):
		x.w.Header().Set("Retry-After", "1")
		x.refuse(http.StatusServiceUnavailable, fmt.Sprintf("%d requests of this kind are being served already", cap(places)))
	}
	return false
}

// canResume reports whether a page starts at a usable cursor, and otherwise answers why not.
func (x *exchange) canResume(p *page) bool {
	switch {
	case p.after > p.newest:
		x.refuse(http.StatusBadRequest, fmt.Sprintf("sequence %d has not been published; the newest is %d", p.after, p.newest))
	case p.after < p.horizon:
		x.refuse(http.StatusGone, fmt.Sprintf("changes are kept only since sequence %d; start again from the snapshot", p.horizon))
	default:
		return true
	}
	return false
}

func (x *exchange) serveSnapshot() {
	if x.hasSince {
		x.refuse(http.StatusBadRequest, "a snapshot is always of the present; since belongs to changes and stream")
		return
	}
	if !x.admit(x.snapshots) {
		return
	}
	defer func() { <-x.snapshots }()
	s := x.log.snapshot(x.filters)
	x.writeBatch(batchHead{Through: s.through, Newest: s.through}, s.records(s.through))
}

func (x *exchange) serveChanges() {
	if !x.hasSince {
		x.refuse(http.StatusBadRequest, "changes needs since=<sequence>")
		return
	}
	if !x.admit(x.pages) {
		return
	}
	defer func() { <-x.pages }()
	p := x.log.read(x.since, pageBytes)
	if !x.canResume(&p) {
		return
	}
	head := batchHead{Through: p.through, Newest: p.newest}
	if p.through < p.newest {
		head.Next = x.link("changes", sinceValue(p.through))
	}
	x.writeBatch(head, p.records(x.filters))
}

func sinceValue(sequence uint64) url.Values { return url.Values{"since": {fmt.Sprint(sequence)}} }

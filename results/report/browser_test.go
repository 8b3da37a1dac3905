//go:build brokers

package report_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tickstorm/tickstorm/results"
)

// browser speaks the DevTools protocol to one tab of a headless Chromium.
type browser struct {
	t        *testing.T
	ctx      context.Context
	conn     *websocket.Conn
	session  string
	lastID   int
	loaded   bool
	requests []string
	problems []string
}

func startBrowser(t *testing.T) *browser {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	// Not t.TempDir, which fails the test if one of Chromium's children is still writing.
	profile, err := os.MkdirTemp("", "tickstorm-chromium")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir=" + profile, "about:blank",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to run as root otherwise
	}
	chromium := exec.CommandContext(ctx, "chromium", args...)
	chromium.Cancel, chromium.WaitDelay = func() error { return chromium.Process.Signal(os.Interrupt) }, 10*time.Second
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = chromium.Wait(); _ = os.RemoveAll(profile) }) // t.Context has ended by then

	var portAndPath []string
	for ; len(portAndPath) < 2 && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		announced, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		portAndPath = strings.Fields(string(announced))
	}
	conn, _, err := websocket.Dial(ctx, "ws://127.0.0.1:"+strings.Join(portAndPath, ""), nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal("Chromium did not start: ", err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(1 << 24)

	b := &browser{t: t, ctx: ctx, conn: conn}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", nil, nil)
	}
	return b
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.lastID++
	request := struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
	}{b.lastID, b.session, method, params}
	if err := wsjson.Write(b.ctx, b.conn, request); err != nil {
		b.t.Fatal(err)
	}
	for b.read(result) != b.lastID {
		continue
	}
}

// read notes an event, or decodes a reply and returns its id.
func (b *browser) read(result any) int {
	message := struct {
		ID            int
		Method        string
		Params, Error json.RawMessage
		Result        any
	}{Result: result}
	if err := wsjson.Read(b.ctx, b.conn, &message); err != nil || message.Error != nil {
		b.t.Fatalf("%v %s", err, message.Error)
	}
	switch message.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		b.requests = append(b.requests, string(message.Params))
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
		b.problems = append(b.problems, string(message.Params))
	}
	return message.ID
}

type pageState struct {
	Charts, Drawn, Injected int
	Heading, Background     string
	Overflows               bool
}

// A chart is drawn when it takes up room and has a series whose colour the page defines.
const inspectPage = `({
	charts: document.querySelectorAll('figure').length,
	drawn: [...document.querySelectorAll('figure svg')].filter(svg => svg.getBoundingClientRect().height > 100 &&
		[...svg.querySelectorAll('path[style*="--c0"], path[style*="--ink"]')].some(path => path.getTotalLength() > 0 &&
			[getComputedStyle(path).stroke, getComputedStyle(path).fill].some(colour => /^rgb\([1-9]/.test(colour)))).length,
	injected: document.querySelectorAll('b, script').length,
	heading: document.querySelector('h1').textContent,
	background: getComputedStyle(document.body).backgroundColor,
	overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
})`

func (b *browser) open(page, scheme string, width int) pageState {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }))
	defer server.Close()
	b.call("Emulation.setEmulatedMedia", map[string]any{"features": []map[string]string{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.loaded, b.requests, b.problems = false, nil, nil
	b.call("Page.navigate", map[string]any{"url": server.URL}, nil)
	for !b.loaded {
		b.read(nil)
	}
	var reply struct{ Result struct{ Value pageState } }
	b.call("Runtime.evaluate", map[string]any{"expression": inspectPage, "returnByValue": true}, &reply)
	return reply.Result.Value
}

func TestPagesInChromium(t *testing.T) {
	b := startBrowser(t)
	const name = "</script><b>"
	runs := []*results.Result{steady(known), eventful(10)}
	for _, want := range []struct {
		page, heading string
		charts        int
	}{
		{render(t, "html", steady(known)), "pass matchday", 5},
		{render(t, "html", named(name)), "invalid " + name, 7},
		{sideBySide(t, "html", []string{name, "b"}, eventful(10), steady(known)), "fail matchday", 2},
		{overlay(t, name, runs, runs), "fail New against base", 2},
	} {
		backgrounds := map[string]bool{}
		for scheme, width := range map[string]int{"light": 1200, "dark": 390} {
			got := b.open(want.page, scheme, width)
			backgrounds[got.Background] = true
			if got.Drawn != want.charts || got.Charts != want.charts || got.Heading != want.heading || got.Injected > 0 || got.Overflows {
				t.Errorf("%s in %s: %+v", want.heading, scheme, got)
			}
			if len(b.requests) != 1 || len(b.problems) > 0 {
				t.Errorf("%s in %s asked for %q and logged %q", want.heading, scheme, b.requests, b.problems)
			}
		}
		if len(backgrounds) != 2 {
			t.Errorf("%s is the same in light and dark", want.heading)
		}
	}

	b.open(`<!doctype html><h1>control</h1><img src="/image"><script>missing()</script>`, "light", 1200)
	if len(b.requests) < 2 || len(b.problems) == 0 {
		t.Errorf("a page with a request and an error showed %q and %q", b.requests, b.problems)
	}
}

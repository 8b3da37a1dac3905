package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tickstorm/tickstorm/bench/broker"
)

// TestMain puts this binary on PATH as tickstorm, so that tests meet real processes, signals and
// exit codes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tickstorm": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "serve": scriptServe, "field": scriptField, "nowhere": scriptNowhere,
		},
	})
}

func exitCodeOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// scriptExits is "exits CODE[,CODE] ARGS", which runs tickstorm. A paced run on a busy machine may
// rightly be invalid, so scripts allow it 0,3 and then check its ledger.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	if code := exitCodeOf(ts.Exec("tickstorm", args[1:]...)); !slices.Contains(strings.Split(args[0], ","), strconv.Itoa(code)) {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// scriptServe is "serve KIND", which sets $KIND to the address of a real, refusing or absent broker,
// or of a gateway that takes posts at $gatewayPath.
func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "gateway" {
		path := ts.Getenv("gatewayPath")
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || r.URL.Path != path {
				http.NotFound(w, r)
			}
		}))
		ts.Defer(gateway.Close)
		ts.Setenv("gateway", gateway.Listener.Addr().String())
		return
	}
	if kind := args[0]; kind == "mqtt" || kind == "nats" {
		b, err := broker.Start(kind, "")
		ts.Check(err)
		ts.Defer(b.Close)
		ts.Setenv(kind, strings.TrimPrefix(b.URL(), kind+"://"))
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { listener.Close() })
	ts.Setenv(args[0], listener.Addr().String())
	if args[0] == "absent" {
		// A connection's own port takes no others, and nothing else can claim it meanwhile.
		conn, err := net.Dial("tcp", listener.Addr().String())
		ts.Check(err)
		ts.Defer(func() { conn.Close() })
		ts.Setenv("absent", conn.LocalAddr().String())
		return
	}
	go refuseLogins(listener)
}

func refuseLogins(listener net.Listener) {
	badLogin := []byte{0x20, 3, 0, 0x86, 0} // an MQTT 5 CONNACK
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			if _, err := conn.Write(badLogin); err == nil {
				_, _ = io.Copy(io.Discard, conn)
			}
		}()
	}
}

// scriptField is "field FILE PATH PATTERN", which matches the whole of a value in a JSON file. A
// path is keys and indexes with dots between them.
func scriptField(ts *testscript.TestScript, _ bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], ".") {
		if index, err := strconv.Atoi(key); err == nil {
			value = value.([]any)[index]
		} else {
			value = value.(map[string]any)[key]
		}
	}
	if text := fmt.Sprint(value); !regexp.MustCompile("^(?:" + args[2] + ")$").MatchString(text) {
		ts.Fatalf("%s is %s, want %s", args[1], text, args[2])
	}
}

// scriptNowhere is "nowhere TEXT [DIR]", which searches the last output, and the name and
// content of every file in a folder.
func scriptNowhere(ts *testscript.TestScript, _ bool, args []string) {
	places := []string{"stdout", "stderr"}
	for _, dir := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				places = append(places, path)
			}
			return err
		}))
	}
	for _, place := range places {
		if strings.Contains(place+ts.ReadFile(place), args[0]) {
			ts.Fatalf("%s holds %s", place, args[0])
		}
	}
}

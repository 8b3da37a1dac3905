// Package testserver runs installed servers on loopback, for tests.
package testserver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const startTimeout = 2 * time.Minute

// Ports come from below the range that systems deal to outgoing connections, any of which could
// otherwise take one before a slow server has opened it.
const firstPort, portCount = 10_000, 22_000

// Each process counts from a place of its own, so that its ports differ from each other and from other processes'.
var (
	portOffset = rand.IntN(portCount)
	portsDealt atomic.Int32
)

// FreePort finds a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

func freePort() (int, error) {
	for range portCount {
		port := firstPort + (portOffset+int(portsDealt.Add(1)))%portCount
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no loopback port is free")
}

// Program says how to run a server.
type Program struct {
	Name string // found on PATH
	Args []string
	Env  []string // added to the test's own
	Port int      // the loopback port that it opens when ready
}

// Server is a running Program. Kill and Restart may be called from any one goroutine at a time.
type Server struct {
	t       testing.TB
	program Program
	logPath string
	process *os.Process
	exited  chan struct{}
}

// Start runs a program until the test ends, and waits for its port.
func Start(t testing.TB, program Program) *Server {
	t.Helper()
	s := &Server{t: t, program: program, logPath: filepath.Join(t.TempDir(), "server.log")}
	t.Cleanup(s.Kill)
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
	return s
}

// Address is the server's host and port.
func (s *Server) Address() string {
	return loopback(s.program.Port)
}

// Kill ends the server and its children at once, as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		killTree(s.process)
		<-s.exited
		s.process = nil
	}
}

// Restart kills the server if it is running, and starts it again on the same port.
func (s *Server) Restart() {
	s.Kill()
	if err := s.start(); err != nil {
		s.t.Error(err)
	}
}

func (s *Server) start() error {
	log, err := os.Create(s.logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(s.program.Name, s.program.Args...)
	command.Env = append(os.Environ(), s.program.Env...)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, ownTree()
	if err := command.Start(); err != nil {
		return fmt.Errorf("this test needs %s installed: %w", s.program.Name, err)
	}
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	return s.await(s.program.Port)
}

// AwaitPort waits for another port of the server's, which may open later than the first.
func (s *Server) AwaitPort(port int) (address string) {
	if err := s.await(port); err != nil {
		s.t.Fatal(err)
	}
	return loopback(port)
}

func (s *Server) await(port int) error {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", loopback(port)); err == nil {
			return conn.Close()
		}
		select {
		case <-s.exited:
			s.process, deadline = nil, time.Time{}
		case <-time.After(20 * time.Millisecond):
		}
	}
	output, _ := os.ReadFile(s.logPath)
	return fmt.Errorf("%s did not open %s:\n%s", s.program.Name, loopback(port), output)
}

// Mosquitto is StartMosquitto until the test ends.
func Mosquitto(t testing.TB, extraConfig ...string) *Server {
	t.Helper()
	s, err := StartMosquitto(t.TempDir(), extraConfig...)
	if err != nil {
		t.Fatal(err)
	}
	s.t = t
	t.Cleanup(s.Kill)
	return s
}

// StartMosquitto starts Mosquitto with Nagle's delay off and its files in a folder. It admits
// anyone, unless the extra lines of configuration say otherwise. The caller must Kill it.
func StartMosquitto(folder string, extraConfig ...string) (*Server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	// "user root" only keeps a test run as root from switching to a user who cannot read its files.
	config := fmt.Sprintf("user root\nset_tcp_nodelay true\nallow_anonymous true\nlistener %d 127.0.0.1\n%s\n", port, strings.Join(extraConfig, "\n"))
	path := filepath.Join(folder, "mosquitto.conf")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	s := &Server{program: Program{Name: "mosquitto", Args: []string{"-c", path}, Port: port}, logPath: filepath.Join(folder, "server.log")}
	if err := s.start(); err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

// WriteFile saves a server's file in a folder that lasts until the test ends, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

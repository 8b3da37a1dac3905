package transport

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func listen(t *testing.T, sources ...netip.Addr) (net.Listener, *Dialer) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, NewDialer(Config{URL: &url.URL{Host: listener.Addr().String()}, SourceAddrs: sources}, "1", false)
}

func TestOnlyAFullSocketCountsAsBlocked(t *testing.T) {
	listener, dialer := listen(t)
	var meter totals
	conn, err := dialer.Dial(t.Context(), &meter)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	peer, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	written := 0
	chunk := make([]byte, 64<<10)
	write := func(size int) error {
		n, err := conn.Write(chunk[:size])
		written += n
		return err
	}
	if err := write(100); err != nil || meter.blockedNs.Load() != 0 {
		t.Fatalf("a write with room was blocked for %d ns: %v", meter.blockedNs.Load(), err)
	}
	for meter.blockedNs.Load() == 0 && written < 1<<30 {
		_ = conn.SetWriteDeadline(time.Now().Add(20 * time.Millisecond))
		if err := write(len(chunk)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal(err)
		}
	}
	conn.Close()
	if read, _ := io.Copy(io.Discard, peer); meter.blockedNs.Load() == 0 || read != int64(written) {
		t.Errorf("blocked for %d ns; wrote %d bytes, and %d arrived", meter.blockedNs.Load(), written, read)
	}
}

func TestSourceAddressesAreDealtInTurn(t *testing.T) {
	_, dialer := listen(t, netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3"))
	for _, want := range []string{"127.0.0.2:", "127.0.0.3:", "127.0.0.2:"} {
		conn, err := dialer.Dial(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := conn.LocalAddr().String(); !strings.HasPrefix(got, want) {
			t.Errorf("connected from %s, want %s", got, want)
		}
		conn.Close()
	}
}

func TestRunningOutOfDescriptorsNamesTheLimit(t *testing.T) {
	_, dialer := listen(t)
	var before syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &before), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: before.Max})); err != nil {
		t.Fatal(err)
	}
	defer syscall.Setrlimit(syscall.RLIMIT_NOFILE, &before) //nolint:errcheck // it was in force a moment ago
	for range 100 {
		conn, err := dialer.Dial(t.Context(), nil)
		if err != nil {
			if !errors.Is(err, ErrExhausted) || !strings.Contains(err.Error(), "open files (64): raise it with ulimit -n") {
				t.Error(err)
			}
			return
		}
		defer conn.Close()
	}
	t.Error("100 connections fitted a limit of 64")
}

func TestRunningOutOfPortsIsToldFromAForeignSourceAddress(t *testing.T) {
	for _, test := range []struct {
		call  string
		errno syscall.Errno
		want  error
		words string
	}{
		{"connect", syscall.EADDRNOTAVAIL, ErrExhausted, "add source addresses"},
		{"bind", syscall.EADDRINUSE, ErrExhausted, "add source addresses"},
		{"bind", syscall.EADDRNOTAVAIL, ErrRefused, "does not belong to this machine"},
	} {
		err := explainDial(&net.OpError{Err: os.NewSyscallError(test.call, test.errno)}, "broker:1883", &net.TCPAddr{})
		if !errors.Is(err, test.want) || !strings.Contains(err.Error(), test.words) {
			t.Errorf("%s, %v: %v", test.call, test.errno, err)
		}
	}
}

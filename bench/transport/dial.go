package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
)

// Dialer opens a transport's connections, and explains why one could not be opened.
type Dialer struct {
	// Address is the URL's host and port.
	Address string

	tls     *tls.Config // nil for plain TCP
	sources []netip.Addr
	dealt   atomic.Uint64
}

// NewDialer makes a dialer for a Config's broker. It uses TLS if secure is set.
func NewDialer(config Config, defaultPort string, secure bool) *Dialer {
	dialer := &Dialer{
		Address: net.JoinHostPort(config.URL.Hostname(), cmp.Or(config.URL.Port(), defaultPort)),
		sources: config.SourceAddrs,
	}
	if secure {
		dialer.tls = cmp.Or(config.TLS, &tls.Config{})
	}
	return dialer
}

// Dial connects to the URL's broker. Unless meter is nil, it hears of waits on a full socket.
func (d *Dialer) Dial(ctx context.Context, meter Meter) (net.Conn, error) {
	return d.DialAddress(ctx, d.Address, meter)
}

// DialAddress is Dial for another node of the same broker.
func (d *Dialer) DialAddress(ctx context.Context, address string, meter Meter) (net.Conn, error) {
	conn, err := d.DialTCP(ctx, address, meter)
	if err != nil {
		return nil, err
	}
	return d.Secure(ctx, conn, address)
}

// DialTCP is the first half of DialAddress. With a nil meter it returns a bare *net.TCPConn.
func (d *Dialer) DialTCP(ctx context.Context, address string, meter Meter) (net.Conn, error) {
	var dialer net.Dialer
	if len(d.sources) > 0 {
		source := d.sources[(d.dealt.Add(1)-1)%uint64(len(d.sources))]
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, explainDial(err, address, dialer.LocalAddr)
	}
	if meter == nil {
		return conn, nil
	}
	return newMeteredConn(conn.(*net.TCPConn), meter), nil
}

// Secure is the second half of DialAddress: the TLS handshake, if the dialer uses TLS. It closes
// the connection on failure.
func (d *Dialer) Secure(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	if d.tls == nil {
		return conn, nil
	}
	secured := newTLSConn(conn, d.TLSConfig(address))
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, ExplainHandshake(err, address)
	}
	return secured, nil
}

// ExplainHandshake explains why a TLS handshake failed.
func ExplainHandshake(err error, address string) error {
	if known := explainTLS(err, address); known != nil {
		return known
	}
	return fmt.Errorf("no TLS handshake with %s (if that port does not use TLS, use the plain scheme): %w", address, err)
}

// TLSConfig gives the settings for an address, for a client library that does its own handshake.
// It is nil for plain TCP.
func (d *Dialer) TLSConfig(address string) *tls.Config {
	config := d.tls.Clone()
	if config != nil && config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	return config
}

// ExplainGreeting explains why the first exchange on a new connection failed. That is where a
// wrong scheme shows, and under TLS 1.3 a refused client certificate too.
func (d *Dialer) ExplainGreeting(err error, protocol string) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the rest quotes the URL, whose path may hold a secret
	}
	if known := explainTLS(err, d.Address); known != nil {
		return known
	}
	hint := "whether it needs the TLS scheme"
	if d.tls != nil {
		hint = "whether it needs a client certificate"
	}
	return fmt.Errorf("%s did not answer in %s (check the port, and %s): %w", d.Address, protocol, hint, err)
}

// IsLoopback reports whether the URL names this machine.
func (c Config) IsLoopback() bool {
	address, _ := netip.ParseAddr(c.URL.Hostname())
	return address.IsLoopback() || strings.EqualFold(c.URL.Hostname(), "localhost")
}

package transporttest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"sync"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// relay passes bytes between clients and a broker, whatever their protocol.
type relay struct {
	server *tcpserver.Server
	gate   sync.RWMutex // write-locked while stalled
	resume func()
}

// relay sends the trial's clients through a new relay.
func (t *trial) relay(host string) *relay {
	r := t.startRelay(host, nil)
	t.redirect(r.server.Address())
	return r
}

// relayPublishers is relay for URL alone, with TLS towards the clients.
func (t *trial) relayPublishers(config *tls.Config) {
	t.URL = t.withHost(t.URL, t.startRelay("127.0.0.1", config).server.Address())
}

func (t *trial) redirect(address string) {
	t.URL = t.withHost(t.URL, address)
	if t.SubscribeTo != "" {
		t.SubscribeTo = t.withHost(t.SubscribeTo, address)
	}
}

func (t *trial) withHost(rawURL, address string) string {
	u := t.parse(rawURL)
	u.Host = address
	return u.String()
}

func (t *trial) startRelay(host string, config *tls.Config) *relay {
	r, brokerAddress := &relay{resume: func() {}}, t.parse(t.URL).Host
	var err error
	r.server, err = tcpserver.Listen(net.JoinHostPort(host, "0"), func(client net.Conn) {
		if config != nil {
			secured := tls.Server(client, config)
			if secured.Handshake() != nil {
				return
			}
			client = secured
		}
		broker, err := net.Dial("tcp", brokerAddress)
		if err != nil {
			return
		}
		var back sync.WaitGroup
		back.Go(func() {
			_, _ = io.Copy(client, broker)
			client.Close()
		})
		_, _ = io.Copy(gated{broker, &r.gate}, client)
		broker.Close()
		back.Wait()
	})
	t.must(err)
	t.Cleanup(func() {
		r.resume()
		r.server.Close()
	})
	return r
}

// stall holds back what clients send.
func (r *relay) stall() {
	r.gate.Lock()
	r.resume = sync.OnceFunc(r.gate.Unlock)
}

type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(p []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(p)
}

// authority is a self-signed certificate for one address, good for servers and clients.
type authority struct {
	certificates []tls.Certificate
	pool         *x509.CertPool
}

func newAuthority(t *trial, ip string) authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	t.must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test " + ip}, IPAddresses: []net.IP{net.ParseIP(ip)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	t.must(err)
	parsed, err := x509.ParseCertificate(encoded)
	t.must(err)
	a := authority{[]tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}}, x509.NewCertPool()}
	a.pool.AddCert(parsed)
	return a
}

func (a authority) server(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{Certificates: a.certificates, ClientCAs: a.pool, ClientAuth: clients, NextProtos: []string{"h2", "http/1.1"}} // gRPC insists on h2
}

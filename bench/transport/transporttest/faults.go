package transporttest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/transport"
)

const secret = "hunter2-s3cret"

// expectFailure wants an error that holds the given words, and no password.
func (t *trial) expectFailure(err error, words string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one about %q", words)
	}
	text := fmt.Sprintf("%+v", err)
	if !strings.Contains(text, words) {
		t.Errorf("error %q does not mention %q", text, words)
	}
	if t.publishing != nil {
		text += fmt.Sprintf("%+v", t.publishing.Describe())
	}
	if strings.Contains(text, secret) {
		t.Errorf("the password shows in %q", text)
	}
}

// firstUse is the error that a new publisher meets, which some transports see only on sending.
func (t *trial) firstUse(ctx context.Context) error {
	t.open()
	return t.publishError(ctx)
}

func (t *trial) publishError(ctx context.Context) error {
	client, message := t.client(), t.message("f", 0)
	return t.await(background(func() error {
		out, err := t.publishing.Publisher(ctx, client, new(Meter))
		if err != nil {
			return err
		}
		defer out.Close()
		return errors.Join(out.Publish([]transport.Message{message}, 0), out.Flush(ctx))
	}), "the publisher to fail")
}

// subscribeError is the same for a subscriber, which may see it only on receiving.
func (t *trial) subscribeError(ctx context.Context) error {
	client := t.client()
	return t.await(background(func() error {
		in, err := t.subscribing.Subscriber(ctx, client, transport.Subscription{Filters: []string{t.everything()}})
		if err != nil {
			return err
		}
		defer in.Close()
		return in.Receive(func([]transport.Delivery) {})
	}), "the subscriber to fail")
}

func (t *trial) useSecret() {
	t.Login = transport.Login{User: "nobody", Password: secret}
}

func checkAbsentBroker(t *trial) {
	address := fmt.Sprint("127.0.0.1:", testserver.FreePort(t))
	t.useSecret()
	t.redirect(address)
	t.expectFailure(t.firstUse(t.bounded()), "nothing is listening at "+address)
	t.expectFailure(t.subscribeError(t.bounded()), "nothing is listening at "+address)
}

func checkWrongPassword(t *trial) {
	if !t.ChecksLogin {
		t.Skip("the broker admits anyone")
	}
	t.Login.Password = secret
	for _, err := range []error{t.firstUse(t.bounded()), t.subscribeError(t.bounded())} {
		t.expectFailure(err, "")
		if !errors.Is(err, transport.ErrRefused) {
			t.Errorf("%q is not a refusal", err)
		}
	}
}

func checkSilentBroker(t *trial) {
	t.useSecret()
	t.relay("127.0.0.1").stall()
	for _, attempt := range []func(context.Context) error{t.firstUse, t.subscribeError} {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		t.expectFailure(attempt(ctx), "")
		cancel()
	}
}

// checkCloseUnblocksPublish also shows that the client's own queue is bounded.
func checkCloseUnblocksPublish(t *trial) {
	const maxQueuedBytes, paddingBytes = 512 << 20, 16_000
	relay := t.relay("127.0.0.1")
	out, _ := t.roundTrip()
	relay.stall()
	var calls atomic.Int64
	result := background(func() error {
		for calls.Add(1) < maxQueuedBytes/paddingBytes {
			if err := out.publish(0, t.message("f", paddingBytes)); err != nil {
				return err
			}
		}
		return nil
	})
	for seen := int64(-1); seen != calls.Load() || seen == 0; time.Sleep(200 * time.Millisecond) {
		seen = calls.Load()
	}
	if len(result) > 0 {
		t.Fatalf("Publish did not block on a stalled broker: %v", <-result)
	}
	_ = t.await(background(out.Close), "Close")
	if t.await(result, "Publish to return after Close") == nil {
		t.Error("Publish kept succeeding after Close")
	}
	// On a busy machine a pause can pass for a block, so the meter is judged only on a full socket.
	if calls.Load()*paddingBytes > 2<<20 && out.Waited() == 0 {
		t.Error("the wait for the broker was not reported as blocked")
	}
	relay.resume()
}

func checkBrokerDeath(t *trial) {
	relay := t.relay("127.0.0.1")
	out, in := t.roundTrip()
	relay.server.Close()
	if t.await(in.ended, "Receive to notice") == nil {
		t.Error("Receive returned nil, as if it had been closed")
	}
	var err error
	if !eventually(func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if err = out.publish(0, t.message("f", 0)); err == nil {
			err = out.Flush(ctx)
		}
		return err != nil && ctx.Err() == nil
	}) {
		t.Error("the publisher did not notice")
	}
	if errors.Is(err, transport.ErrRefused) {
		t.Errorf("%q is a refusal, so nobody would reconnect", err)
	}
}

func checkIPv6(t *trial) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback")
	}
	listener.Close()
	t.relay("::1")
	t.roundTrip()
}

// secure switches to the TLS form, and leaves subscribers elsewhere alone.
func (t *trial) secure() {
	if t.SecureURL == "" {
		t.Skip("the transport has no TLS form")
	}
	t.URL = t.SecureURL
}

func checkTLS(t *trial) {
	t.secure()
	authority := newAuthority(t, "127.0.0.1")
	t.relayPublishers(authority.server(tls.RequireAndVerifyClientCert))
	t.tls = &tls.Config{RootCAs: authority.pool, Certificates: authority.certificates}
	t.roundTrip()
}

func checkTLSFailures(t *trial) {
	plainURL := t.URL
	t.secure()
	t.useSecret()
	here, elsewhere := newAuthority(t, "127.0.0.1"), newAuthority(t, "127.0.0.9")
	for _, failure := range []struct {
		url            string
		server, client *tls.Config
		words          string
	}{
		{t.SecureURL, here.server(tls.NoClientCert), &tls.Config{RootCAs: elsewhere.pool}, "unknown authority"},
		{t.SecureURL, elsewhere.server(tls.NoClientCert), &tls.Config{RootCAs: elsewhere.pool}, "not 127.0.0.1"},
		{t.SecureURL, here.server(tls.RequireAndVerifyClientCert), &tls.Config{RootCAs: here.pool}, "client certificate"},
		{plainURL, here.server(tls.NoClientCert), nil, "TLS"},
	} {
		t.URL, t.tls = failure.url, failure.client
		t.relayPublishers(failure.server)
		// A protocol in which the server speaks first can only time out on a TLS port.
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		t.expectFailure(t.firstUse(ctx), failure.words)
		cancel()
	}
	t.URL, t.tls = t.SecureURL, &tls.Config{RootCAs: here.pool}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	t.expectFailure(t.firstUse(ctx), "plain scheme")
}

package nats

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const patience = 40 * time.Second

var admin = transport.Login{User: "admin", Password: "right"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a server in this process, and a stock client of it.
type fixture struct {
	url    string
	client *natsgo.Conn
	api    jetstream.JetStream
}

func startServer(t testing.TB, options server.Options, clientOptions ...natsgo.Option) fixture {
	t.Helper()
	options.Host, options.Port, options.NoLog, options.NoSigs, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, true, t.TempDir()
	options.Users = append(options.Users, &server.User{Username: admin.User, Password: admin.Password})
	options.AuthTimeout, options.TLSTimeout = patience.Seconds(), patience.Seconds()
	started, err := server.NewServer(&options)
	must(t, err)
	started.Start()
	t.Cleanup(func() {
		started.Shutdown()
		started.WaitForShutdown()
	})
	if !started.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	f := fixture{url: "nats://" + started.Addr().String()}
	f.client, err = natsgo.Connect(f.url, append(clientOptions, natsgo.UserInfo(admin.User, admin.Password), natsgo.Timeout(patience))...)
	must(t, err)
	t.Cleanup(f.client.Close)
	f.api, err = jetstream.New(f.client, jetstream.WithDefaultTimeout(patience))
	must(t, err)
	_, _ = f.api.AccountInfo(t.Context()) // a first request starts a goroutine, which must not count as a leak
	return f
}

func (f fixture) streams(t *testing.T) (names []string) {
	lister := f.api.StreamNames(t.Context())
	for name := range lister.Name() {
		names = append(names, name)
	}
	must(t, lister.Err())
	return names
}

func (f fixture) readHeaders(t *testing.T, config transport.Config, address string) func() map[string]string {
	subscription, err := f.client.SubscribeSync(address)
	must(t, err)
	must(t, f.client.FlushTimeout(patience))
	return func() map[string]string {
		message, err := subscription.NextMsg(patience)
		must(t, err)
		if id, want := message.Header.Get(natsgo.MsgIdHdr), config.RunID+":"+config.RunID+":1"; id != want {
			t.Errorf("the message id is %q, want %q", id, want)
		}
		headers := map[string]string{}
		for name := range message.Header {
			headers[name] = message.Header.Get(name)
		}
		return headers
	}
}

func TestConforms(t *testing.T) {
	f := startServer(t, server.Options{JetStream: true})
	var current string
	transporttest.Run(t, transporttest.Target{
		// A check that cuts the server off leaves its stream, which would be in the next one's way.
		New: func(config transport.Config) (transport.Transport, error) {
			if config.RunID != current {
				current = config.RunID
				for _, name := range slices.DeleteFunc(f.streams(t), func(name string) bool { return strings.HasSuffix(name, "-2") }) {
					must(t, f.api.DeleteStream(t.Context(), name))
				}
			}
			return New(config)
		},
		URL: f.url, SecureURL: f.url + "?tls=first", Login: admin, ChecksLogin: true, QoS: []int{0, 1, 2},
		ReadHeaders: f.readHeaders,
		Inventory:   f.streams,
		Plant: func(t *testing.T, name string) {
			_, err := f.api.CreateStream(t.Context(), jetstream.StreamConfig{Name: name + "-2"})
			must(t, err)
		},
	})
}

package mqtt

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/paho"

	embedded "github.com/tickstorm/tickstorm/bench/broker"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func startBroker(t testing.TB, kind string) *embedded.Broker {
	t.Helper()
	started, err := embedded.Start(kind, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(started.Close)
	return started
}

func hostOf(url string) string { return strings.TrimPrefix(url, "mqtt://") }

// target tries both URL forms of a broker at every QoS.
func target(address, query string) transporttest.Target {
	return transporttest.Target{New: New, URL: "mqtt://" + address + query, SecureURL: "mqtts://" + address + query, QoS: []int{0, 1, 2}}
}

// stockClient connects paho with none of this package's code around it.
func stockClient(t testing.TB, address string, login transport.Login, received func(*paho.Publish)) *paho.Client {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	must(t, err)
	client := paho.NewClient(paho.ClientConfig{Conn: socket, OnPublishReceived: []func(paho.PublishReceived) (bool, error){
		func(message paho.PublishReceived) (bool, error) {
			received(message.Packet)
			return true, nil
		},
	}})
	_, err = client.Connect(t.Context(), &paho.Connect{
		CleanStart: true, KeepAlive: 60,
		Username: login.User, UsernameFlag: login.User != "", Password: []byte(login.Password), PasswordFlag: login.User != "",
	})
	must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(&paho.Disconnect{}) })
	return client
}

func readHeaders(t *testing.T, config transport.Config, address string) func() map[string]string {
	messages := make(chan *paho.Publish, 1)
	client := stockClient(t, config.URL.Host, config.Login, func(message *paho.Publish) { messages <- message })
	_, err := client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: address}}})
	must(t, err)
	return func() map[string]string {
		headers := map[string]string{}
		for _, property := range await(t, messages).Properties.User {
			headers[property.Key] = property.Value
		}
		return headers
	}
}

func TestConformsOnMochi(t *testing.T) {
	t.Parallel()
	address := hostOf(startBroker(t, "mqtt").URL())
	version5, stock, crossed := target(address, ""), target(address, ""), target(address, "")
	version5.ReadHeaders, stock.ReadHeaders, stock.Client = readHeaders, readHeaders, "paho"
	crossed.URL, crossed.SecureURL, crossed.QoS = "tcp://"+address, "ssl://"+address, []int{2}
	crossed.SubscribeTo, crossed.SubscribeNew = crossed.URL, func(config transport.Config) (transport.Transport, error) {
		config.Client = "paho"
		return New(config)
	}
	gateway := webSocketGateway(t, address)
	overWebSocket := transporttest.Target{New: New, URL: "ws://" + gateway, SecureURL: "wss://" + gateway + "/mqtt", QoS: []int{1}}
	stockOverWebSocket := overWebSocket
	stockOverWebSocket.Client = "paho"
	for name, target := range map[string]transporttest.Target{
		"5": version5, "3.1.1": target(address, "?version=3.1.1"), "paho": stock, "read by paho": crossed,
		"ws": overWebSocket, "paho over ws": stockOverWebSocket,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			transporttest.Run(t, target)
		})
	}
}

func webSocketGateway(t *testing.T, brokerAddress string) (address string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/mqtt", func(w http.ResponseWriter, r *http.Request) {
		upgraded, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mqtt"}})
		if err != nil {
			return
		}
		defer upgraded.CloseNow() //nolint:errcheck // the client may have gone
		socket, err := net.Dial("tcp", brokerAddress)
		if err != nil || upgraded.Subprotocol() != "mqtt" {
			return
		}
		defer socket.Close()
		client := websocket.NetConn(context.Background(), upgraded, websocket.MessageBinary)
		go func() { _, _ = io.Copy(client, socket) }()
		_, _ = io.Copy(socket, client)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

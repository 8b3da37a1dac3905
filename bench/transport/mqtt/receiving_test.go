//go:build brokers && unix

package mqtt_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/mqtt"
)

func check(b *testing.B, err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

// startWithListener starts a Mosquitto that drops nothing, with a second listener for the subscribers.
func startWithListener(b *testing.B, scheme, settings string) wholerun.Server {
	port := testserver.FreePort(b)
	mosquitto := testserver.Mosquitto(b, "max_queued_messages 0", fmt.Sprintf("listener %d 127.0.0.1", port), settings)
	return wholerun.Server{URL: "mqtt://" + mosquitto.Address(), SubscribeTo: scheme + "://" + mosquitto.AwaitPort(port)}
}

func subscribePaho(b *testing.B, seat wholerun.Seat, conn net.Conn) {
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), OnPublishReceived: []func(paho.PublishReceived) (bool, error){
		func(paho.PublishReceived) (bool, error) {
			seat.Received(1)
			return true, nil
		},
	}})
	_, err := client.Connect(b.Context(), &paho.Connect{ClientID: seat.Name, CleanStart: true, KeepAlive: 60})
	check(b, err)
	_, err = client.Subscribe(b.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "openbook/v1/#"}}})
	check(b, err)
}

func BenchmarkReceivingMQTTOverTLS(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: mqtt.New, Deliveries: 60_000,
		Start: func(b *testing.B) wholerun.Server {
			lender := httptest.NewTLSServer(nil) // of its certificate for loopback
			lender.Close()
			key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
			check(b, err)
			certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
			both := testserver.WriteFile(b, "server.pem", string(certificate)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
			server := startWithListener(b, "mqtts", "certfile "+both+"\nkeyfile "+both)
			server.AuthorityPEM = certificate
			return server
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			conn, err := tls.Dial("tcp", seat.URL.Host, seat.TLS)
			check(b, err)
			subscribePaho(b, seat, conn)
		},
	})
}

func BenchmarkReceivingMQTTOverWebSocket(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: mqtt.New, Deliveries: 60_000,
		Start: func(b *testing.B) wholerun.Server {
			return startWithListener(b, "ws", "protocol websockets\nsocket_domain ipv4")
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			conn, _, err := websocket.Dial(b.Context(), seat.URL.String(), &websocket.DialOptions{Subprotocols: []string{"mqtt"}})
			check(b, err)
			subscribePaho(b, seat, websocket.NetConn(context.Background(), conn, websocket.MessageBinary))
		},
	})
}

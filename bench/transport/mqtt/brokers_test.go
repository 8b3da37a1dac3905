//go:build brokers

package mqtt

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestConformsOnMosquitto(t *testing.T) {
	t.Parallel()
	login, passwords := transport.Login{User: "load", Password: "right"}, testserver.WriteFile(t, "passwords", "")
	must(t, exec.Command("mosquitto_passwd", "-b", passwords, login.User, login.Password).Run())
	webSocketPort := testserver.FreePort(t)
	mosquitto := testserver.Mosquitto(t, "password_file "+passwords,
		fmt.Sprintf("listener %d 127.0.0.1\nprotocol websockets\nsocket_domain ipv4", webSocketPort))
	address, gateway := mosquitto.Address(), mosquitto.AwaitPort(webSocketPort)
	version5, stock := target(address, ""), target(address, "")
	version5.ReadHeaders, stock.ReadHeaders, stock.Client = readHeaders, readHeaders, "paho"
	for name, target := range map[string]transporttest.Target{
		"5": version5, "3.1.1": target(address, "?version=3.1.1"), "paho": stock,
		"ws": {New: New, URL: "ws://" + gateway, SecureURL: "wss://" + gateway, QoS: []int{1}},
	} {
		target.Login, target.ChecksLogin = login, true
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			transporttest.Run(t, target)
		})
	}
}

func TestPersistentSessionsOnMosquitto(t *testing.T) {
	t.Parallel()
	url := "mqtt://" + testserver.Mosquitto(t).Address()
	forBothClients(t, func(t *testing.T, client string) { checkPersistentSession(t, url, 2, client) })
	t.Run("3.1.1", func(t *testing.T) { checkPersistentSession(t, url+"?version=3.1.1", 1, "") })
}

func TestMosquittosAccessRulesAreNamed(t *testing.T) {
	t.Parallel()
	url := "mqtt://" + testserver.Mosquitto(t, "acl_file "+testserver.WriteFile(t, "rules", "topic read #\n")).Address()
	forBothClients(t, func(t *testing.T, client string) {
		out, _ := publisherOn(t, open(t, url, 1, client))
		expectRefusal(t, send(t, out, numbered(0, 1, 0)), testTopic+": not authorized")
	})
}

func TestMosquittoCanBeKilledAndRejoined(t *testing.T) {
	t.Parallel()
	mosquitto := testserver.Mosquitto(t)
	opened := open(t, "mqtt://"+mosquitto.Address(), 1, "")
	persistent := transport.Subscription{Filters: wholeFeed.Filters, Persistent: true}
	_, ended := receive(t, subscriberOn(t, opened, "in", persistent))
	if mosquitto.Restart(); await(t, ended) == nil {
		t.Error("Receive did not report the crash")
	}
	payloads, _ := receive(t, subscriberOn(t, opened, "in", persistent))
	out, _ := publisherOn(t, opened)
	must(t, send(t, out, numbered(0, 3, 0)))
	expectNumbered(t, payloads, 0, 3)
}

func expectVersionHint(t *testing.T, address string) {
	_, err := open(t, "mqtt://"+address, 0, "").Publisher(bounded(t), transport.Client{ID: "out"}, new(transporttest.Meter))
	expectRefusal(t, err, "?version=3.1.1")
}

// StartNATS returns the address of a new server's MQTT port. The external tests use it too.
func StartNATS(t *testing.T) (address string) {
	port := testserver.FreePort(t)
	nats, err := server.NewServer(&server.Options{
		ServerName: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true,
		JetStream: true, StoreDir: t.TempDir(), MQTT: server.MQTTOpts{Host: "127.0.0.1", Port: port},
	})
	must(t, err)
	nats.Start()
	t.Cleanup(nats.WaitForShutdown)
	t.Cleanup(nats.Shutdown)
	if !nats.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return fmt.Sprint("127.0.0.1:", port)
}

func TestConformsOnTheMQTTPortOfNATS(t *testing.T) {
	t.Parallel()
	address := StartNATS(t)
	expectVersionHint(t, address)
	onNATS := target(address, "?version=3.1.1")
	onNATS.Except = map[string]string{"Shared": "NATS has no shared MQTT subscriptions", "OddIDs": "NATS refuses spaces in topics"}
	transporttest.Run(t, onNATS)
}

func TestConformsOnTheMQTTPortOfRabbitMQ(t *testing.T) {
	t.Parallel()
	address := testserver.RabbitMQ(t).MQTT
	onRabbit := target(address, "?version=3.1.1")
	onRabbit.Login, onRabbit.ChecksLogin, onRabbit.QoS = transport.Login{User: "guest", Password: "guest"}, true, []int{0, 1}
	onRabbit.Except = map[string]string{"Shared": "RabbitMQ has no shared MQTT subscriptions", "OddIDs": "RabbitMQ takes dots and stars in topics for its own"}
	transporttest.Run(t, onRabbit)
	if _, err := open(t, "mqtt://"+address, 0, "").Publisher(bounded(t), transport.Client{ID: "out", Login: onRabbit.Login}, new(transporttest.Meter)); err != nil &&
		!strings.Contains(err.Error(), "?version=3.1.1") {
		t.Errorf("version 5 failed without a hint: %v", err)
	}
	_, err := open(t, onRabbit.URL, 2, "").Subscriber(bounded(t), transport.Client{ID: "in", Login: onRabbit.Login}, wholeFeed)
	expectRefusal(t, err, "grants only QoS 1")
}

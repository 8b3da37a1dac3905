//go:build brokers

package amqp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/amqp"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rabbit struct{ testserver.Rabbit }

// manage calls the management API, and decodes the answer if there is somewhere to put it.
func (r rabbit) manage(t *testing.T, method, path, body string, answer any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://guest:guest@"+r.Management+"/api/"+path, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s", method, path, response.Status)
	}
	if answer != nil {
		must(t, json.NewDecoder(response.Body).Decode(answer))
	}
}

func (r rabbit) stockChannel(t testing.TB, path string) *amqp091.Channel {
	conn, err := amqp091.Dial("amqp://" + r.AMQP + path)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	channel, err := conn.Channel()
	must(t, err)
	return channel
}

// target has a virtual host to itself, so that its inventory is its own.
func (r rabbit) target(t *testing.T, vhost, query string, qos ...int) transporttest.Target {
	r.manage(t, http.MethodPut, "vhosts/"+vhost, "", nil)
	rest := "://" + r.AMQP + "/" + vhost + query
	return transporttest.Target{
		New: amqp.New, URL: "amqp" + rest, SecureURL: "amqps" + rest, QoS: qos,
		Login: transport.Login{User: "guest", Password: "guest"}, ChecksLogin: true,
		Inventory: func(t *testing.T) (items []string) {
			for _, kind := range []string{"exchanges/", "queues/"} {
				var listed []struct{ Name string }
				r.manage(t, http.MethodGet, kind+vhost+"?disable_stats=true", "", &listed)
				for _, item := range listed {
					items = append(items, kind+vhost+"/"+item.Name)
				}
			}
			return items
		},
		Plant: func(t *testing.T, item string) { r.manage(t, http.MethodPut, item+"-2", `{"type":"topic"}`, nil) },
	}
}

func (r rabbit) readHeaders(t *testing.T, config transport.Config, key string) func() map[string]string {
	channel := r.stockChannel(t, config.URL.Path)
	queue, err := channel.QueueDeclare("", false, true, true, false, nil)
	must(t, err)
	must(t, channel.QueueBind(queue.Name, key, "tickstorm-"+config.RunID, false, nil))
	deliveries, err := channel.Consume(queue.Name, "", true, false, false, false, nil)
	must(t, err)
	return func() map[string]string {
		headers := map[string]string{}
		select {
		case delivery := <-deliveries:
			if want := config.RunID + ":" + config.RunID + ":1"; delivery.MessageId != want || delivery.ContentType != "application/json" {
				t.Errorf("message_id is %q and content_type %q, want %q and JSON", delivery.MessageId, delivery.ContentType, want)
			}
			for name, value := range delivery.Headers {
				headers[name], _ = value.(string)
			}
		case <-time.After(time.Minute):
		}
		return headers
	}
}

func TestOnRabbitMQ(t *testing.T) {
	r := rabbit{testserver.RabbitMQ(t)}
	for name, run := range map[string]func(*testing.T){
		"conforms": func(t *testing.T) {
			target := r.target(t, "conforms", "", 1, 0)
			target.ReadHeaders = r.readHeaders
			transporttest.Run(t, target)
		},
		"quorum queues": func(t *testing.T) {
			transporttest.RunStored(t, r.target(t, "quorum", "?queue=quorum&window=3&prefetch=1", 1))
		},
		"own exchange":   func(t *testing.T) { transporttest.RunStored(t, r.target(t, "own", "?storage=disk", 0, 1)) },
		"named exchange": func(t *testing.T) { transporttest.RunStored(t, r.target(t, "named", "?exchange=amq.topic", 1)) },
		"whole runs":     func(t *testing.T) { wholerun.Run(t, r.target(t, "runs", "", 0, 1)) },
		"out by MQTT": func(t *testing.T) {
			// The MQTT port serves amq.topic of the default virtual host.
			mqttPort := "mqtt://guest:guest@" + r.MQTT + "?version=3.1.1"
			wholerun.Smoke(t, transporttest.Target{URL: mqttPort}, 1)
			wholerun.Smoke(t, transporttest.Target{URL: "amqp://" + r.AMQP + "?exchange=amq.topic", SubscribeTo: mqttPort}, 1)
		},
		"refusals": func(t *testing.T) {
			target := r.target(t, "strict", "", 0, 1)
			r.manage(t, http.MethodPut, "users/visitor", `{"password":"pass","tags":""}`, nil)
			r.manage(t, http.MethodPut, "permissions/strict/visitor", `{"configure":"^$","write":"^$","read":"^$"}`, nil)
			transporttest.ExpectRefusals(t, target, transport.Login{User: "visitor", Password: "pass"},
				"refused to publish to exchange tickstorm-", "refused to subscribe to queue tickstorm-")
			target.URL += "?exchange=absent"
			transporttest.ExpectRefusals(t, target, target.Login, "open exchange absent", "no exchange 'absent'")
			target.URL = "amqp://" + r.AMQP + "/absent"
			transporttest.ExpectRefusals(t, target, target.Login, `virtual host "absent"`, "refused the login")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t)
		})
	}
}

// BenchmarkBesideBareClient has no queue bound, so that the broker does the least that it can.
func BenchmarkBesideBareClient(b *testing.B) {
	r := rabbit{testserver.RabbitMQ(b)}
	for qos := range 2 {
		b.Run(fmt.Sprint("qos", qos), func(b *testing.B) {
			wholerun.Compare(b, transporttest.Target{URL: "amqp://" + r.AMQP + "?exchange=amq.topic"}, qos, func(payload []byte, count int) float64 {
				channel, key, began := r.stockChannel(b, ""), transport.Dotted(wholerun.Topic), time.Now()
				if qos == 1 {
					must(b, channel.Confirm(false))
				}
				for range count {
					if err := channel.Publish("amq.topic", key, false, false, amqp091.Publishing{Body: payload}); err != nil {
						b.Fatal(err)
					}
				}
				must(b, channel.Close()) // answered once the broker has dealt with them all
				return float64(count) / time.Since(began).Seconds()
			})
		})
	}
}

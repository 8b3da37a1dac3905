package web_test

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"

	_ "github.com/tickstorm/tickstorm/bench/transport/kafka"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	g := startGateway(t)
	target := g.target("", 1)
	wholerun.Run(t, target)
	target.QoS, target.SubscribeTo = []int{0}, "json+ws://"+g.address+"/socket"
	wholerun.Run(t, target)
}

func TestInByKafkaAndOutByWebSocket(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.SeedTopics(3, "odds"), kfake.EnableSASL(), kfake.Superuser("PLAIN", login.User, login.Password))
	must(t, err)
	defer cluster.Close()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("odds"),
		kgo.SASL(plain.Auth{User: login.User, Pass: login.Password}.AsMechanism()))
	must(t, err)
	g := startGateway(t)
	var pipeline sync.WaitGroup
	defer pipeline.Wait()
	defer consumer.Close()
	pipeline.Go(func() {
		for fetches := consumer.PollFetches(t.Context()); !fetches.IsClientClosed(); fetches = consumer.PollFetches(t.Context()) {
			fetches.EachRecord(func(record *kgo.Record) { g.add(record.Value) })
		}
	})
	target := g.target("", 0)
	target.URL, target.SubscribeTo = "kafka://"+cluster.ListenAddrs()[0]+"?topic=odds&acks=all", "json+ws://"+g.address+"/socket"
	wholerun.Smoke(t, target, 0)
}

func BenchmarkBesideBareClient(b *testing.B) {
	const senders = 16
	url := "http://" + serve(b, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	defer client.CloseIdleConnections()
	wholerun.Compare(b, transporttest.Target{URL: url}, 1, func(payload []byte, count int) float64 {
		return wholerun.Loop(b, senders, count, func() error {
			response, err := client.Post(url, "application/json", bytes.NewReader(payload))
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	})
}

//go:build brokers

package redis_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"net"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/testserver"
	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/redis"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

const password = "server-password"

var cannotShare = map[string]string{"Shared": "pub/sub cannot share a subscription"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a target on database 2 of a new server, and a stock client of that database.
func start(t *testing.T, query string, qos ...int) (transporttest.Target, *goredis.Client) {
	address := testserver.Redis(t, "requirepass "+password, "user visitor on >pass resetchannels +@all").Address()
	stock := goredis.NewClient(&goredis.Options{Addr: address, Password: password, DB: 2})
	t.Cleanup(func() { stock.Close() })
	rest := "://" + address + "/2" + query
	return transporttest.Target{
		New: redis.New, URL: "redis" + rest, SecureURL: "rediss" + rest, QoS: qos,
		Login: transport.Login{Password: password}, ChecksLogin: true,
		Inventory: func(t *testing.T) (items []string) {
			keys, err := stock.Keys(t.Context(), "*").Result()
			must(t, err)
			for _, group := range stock.XInfoGroups(t.Context(), "odds").Val() {
				items = append(items, group.Name)
			}
			return append(items, keys...)
		},
		Plant: func(t *testing.T, item string) { must(t, stock.Set(t.Context(), item+"-2", "mine", 0).Err()) },
	}, stock
}

func TestPubSubConforms(t *testing.T) {
	t.Parallel()
	target, _ := start(t, "", 0)
	target.Except = cannotShare
	transporttest.Run(t, target)
}

func TestStreamConforms(t *testing.T) {
	t.Parallel()
	target, stock := start(t, "?window=50&count=20", 1)
	target.ReadHeaders = func(t *testing.T, _ transport.Config, stream string) func() map[string]string {
		return func() map[string]string {
			read, err := stock.XRead(t.Context(), &goredis.XReadArgs{Streams: []string{stream, "0"}, Block: time.Minute}).Result()
			must(t, err)
			fields := map[string]string{}
			for name, value := range read[0].Messages[0].Values {
				fields[name], _ = value.(string)
			}
			return fields
		}
	}
	transporttest.Run(t, target)
	transporttest.RunStored(t, target)
}

func TestNamedStreamIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	target, stock := start(t, "?stream=odds", 1)
	must(t, stock.XGroupCreateMkStream(t.Context(), "odds", "traders", "$").Err())
	transporttest.RunStored(t, target)
}

func TestAStreamThatTheServerForgotIsMadeAgainAndRemoved(t *testing.T) {
	t.Parallel()
	target, stock := start(t, "", 1)
	address, err := url.Parse(target.URL)
	must(t, err)
	opened, err := redis.New(transport.Config{URL: address, QoS: 1, RunID: "run", Login: target.Login})
	must(t, err)
	for range 2 {
		must(t, stock.FlushDB(t.Context()).Err())
		out, err := opened.Publisher(t.Context(), transport.Client{Login: target.Login}, new(transporttest.Meter))
		must(t, err)
		must(t, errors.Join(out.Publish([]transport.Message{{Payload: []byte("{}")}}, 0), out.Flush(t.Context()), out.Close()))
	}
	must(t, opened.Close(t.Context()))
	if left := target.Inventory(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestNamesRefusals(t *testing.T) {
	t.Parallel()
	visitor := transport.Login{User: "visitor", Password: "pass"}
	target, _ := start(t, "", 0)
	transporttest.ExpectRefusals(t, target, visitor, "refused to publish under openbook/v1/", "refused to subscribe to openbook/v1/")
	transporttest.ExpectRefusals(t, target, transport.Login{}, "refused the login", "NOAUTH")
	target.QoS = []int{1}
	transporttest.ExpectRefusals(t, target, visitor, "refused to publish to stream tickstorm-", "refused to subscribe to stream tickstorm-")
	target.URL += "?stream=absent"
	transporttest.ExpectRefusals(t, target, target.Login, "there is no such stream", "no stream absent")
}

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	target, _ := start(t, "", 1)
	wholerun.Run(t, target)
	target.QoS, target.Except = []int{0}, cannotShare
	wholerun.Run(t, target)
}

func BenchmarkBesideRedisBenchmark(b *testing.B) {
	for qos, command := range [][]string{{"PUBLISH", wholerun.Topic}, {"XADD", "odds", "MAXLEN", "~", "250000", "*", "payload"}} {
		b.Run(command[0], func(b *testing.B) {
			address := testserver.Redis(b).Address()
			host, port, _ := net.SplitHostPort(address)
			wholerun.Compare(b, transporttest.Target{URL: "redis://" + address}, qos, func(payload []byte, count int) float64 {
				options := []string{"-h", host, "-p", port, "-c", "1", "-P", "1000", "-n", strconv.Itoa(count), "--csv"}
				output, err := exec.CommandContext(b.Context(), "redis-benchmark", slices.Concat(options, command, []string{string(payload)})...).Output()
				must(b, err)
				rows, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
				must(b, err)
				rate, err := strconv.ParseFloat(rows[1][slices.Index(rows[0], "rps")], 64)
				must(b, err)
				return rate
			})
		})
	}
}

package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/kafka"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

var admin = transport.Login{User: "admin", Password: "admin-password"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type cluster struct {
	*kfake.Cluster
	address string
	login   transport.Login
}

func start(t testing.TB, options ...kfake.Opt) cluster {
	fake, err := kfake.NewCluster(options...)
	must(t, err)
	t.Cleanup(fake.Close)
	return cluster{Cluster: fake, address: fake.ListenAddrs()[0]}
}

func startWithLogins(t testing.TB, options ...kfake.Opt) cluster {
	c := start(t, append(options, kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", admin.User, admin.Password))...)
	c.login = admin
	return c
}

func (c cluster) stockClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	if c.login.User != "" {
		options = append(options, kgo.SASL(plain.Auth{User: c.login.User, Pass: c.login.Password}.AsMechanism()))
	}
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.address))...)
	must(t, err)
	return client
}

func (c cluster) inventory(t *testing.T) (items []string) {
	client := c.stockClient(t)
	defer client.Close()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
	must(t, err)
	for _, topic := range metadata.Topics {
		items = append(items, *topic.Topic)
	}
	groups, err := kmsg.NewPtrListGroupsRequest().RequestWith(t.Context(), client)
	must(t, err)
	for _, group := range groups.Groups {
		items = append(items, group.Group)
	}
	return items
}

func (c cluster) target(query string, qos ...int) transporttest.Target {
	return transporttest.Target{
		New: kafka.New, URL: "kafka://" + c.address + query, SecureURL: "kafkas://" + c.address + query, QoS: qos,
		Login: c.login, ChecksLogin: c.login.User != "",
		Inventory: c.inventory,
		Plant:     func(t *testing.T, item string) { must(t, c.CreateTopic(item+"-2", 1, nil)) },
		ReadHeaders: func(t *testing.T, _ transport.Config, topic string) func() map[string]string {
			return func() map[string]string {
				client := c.stockClient(t, kgo.ConsumeTopics(topic))
				defer client.Close()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				fetches, headers := client.PollFetches(ctx), map[string]string{}
				must(t, fetches.Err())
				for _, header := range fetches.Records()[0].Headers {
					headers[header.Key] = string(header.Value)
				}
				return headers
			}
		},
	}
}

func TestConforms(t *testing.T) {
	t.Parallel()
	transporttest.Run(t, startWithLogins(t).target("?address=url", 1, 0))
}

func TestConformsOnThreeNodes(t *testing.T) {
	t.Parallel()
	target := start(t).target("?acks=leader&compression=snappy&window=20", 1)
	target.SecureURL, target.Except = "", map[string]string{}
	for _, check := range []string{"CloseUnblocksPublish", "BrokerDeath"} {
		target.Except[check] = "the nodes' advertised addresses pass the relay by"
	}
	transporttest.Run(t, target)
}

func TestKeepsRunsAndWorkersApart(t *testing.T) {
	t.Parallel()
	c := start(t, kfake.SeedTopics(3, "odds"))
	t.Run("own topic", func(t *testing.T) { transporttest.RunStored(t, c.target("", 1)) })
	t.Run("named topic", func(t *testing.T) { transporttest.RunStored(t, c.target("?topic=odds", 1)) })
}

func TestNamesRefusals(t *testing.T) {
	t.Parallel()
	mayOnlyLook := kfake.ACL{
		Resource: kmsg.ACLResourceTypeTopic, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationDescribe, Allow: true,
	}
	c := startWithLogins(t, kfake.EnableACLs(), kfake.User("PLAIN", "visitor", "pass", mayOnlyLook))
	transporttest.ExpectRefusals(t, c.target("", 1), transport.Login{User: "visitor", Password: "pass"},
		"refused to publish to topic tickstorm-", "refused to subscribe to topic tickstorm-")
	transporttest.ExpectRefusals(t, c.target("?topic=absent", 1), admin, "open topic absent", "UNKNOWN_TOPIC")
	transporttest.ExpectRefusals(t, c.target("?replicas=2", 1), admin, "create topic", "INVALID_REPLICATION_FACTOR")
	transporttest.ExpectRefusals(t, c.target("", 1), transport.Login{}, "no login", "give a user and password")
}

func TestLogsInWithSCRAM(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
		login := transport.Login{User: "scrambler", Password: "pass"}
		target := startWithLogins(t, kfake.Superuser(mechanism, login.User, login.Password)).target("?sasl="+mechanism, 1)
		target.Login = login
		transporttest.RunStored(t, target)
		transporttest.ExpectRefusals(t, target, transport.Login{User: login.User, Password: "wrong"}, "refused the login", "sasl=scram")
	}
}

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, kafka.New, []transporttest.Unbuildable{
		{URL: "kafka://localhost", QoS: 2, Words: "no QoS 2"},
		{URL: "kafka://localhost?acks=none", QoS: 1, Words: "one of all, leader"},
		{URL: "kafka://localhost/odds", Words: "?topic="},
		{URL: "kafka://localhost?topic=a%20b", Words: "cannot name a Kafka topic"},
		{URL: "kafka://localhost?topic=odds&partitions=3", Words: "partitions"},
	})
}

func TestWholeRuns(t *testing.T) {
	t.Parallel()
	wholerun.Run(t, startWithLogins(t).target("", 0, 1))
}

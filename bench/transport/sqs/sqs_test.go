package sqs

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/transporttest"
)

func TestRefusesWhatItCannotGive(t *testing.T) {
	transporttest.ExpectUnbuildable(t, New, []transporttest.Unbuildable{
		{URL: "sqs://localhost?fifo=false", QoS: 2, Words: "no QoS 2"},
		{URL: "sqs://localhost?queue=odds", QoS: 2, Words: "no QoS 2"},
		{URL: "sqs://localhost/123/odds", Words: "?queue="},
		{URL: "sqs://localhost?queue=a.b", Words: "cannot name an SQS queue"},
		{URL: "sqs://localhost?batch=11", Words: "from 1 to 10"},
	})
}

// TestKnowsAmazonsHosts only matches text.
func TestKnowsAmazonsHosts(t *testing.T) {
	for host, want := range map[string]string{
		"sqs.eu-west-1.amazonaws.com": "eu-west-1", "sqs.cn-north-1.amazonaws.com.cn": "cn-north-1", "sqs-fips.us-east-2.api.aws": "us-east-2",
		"vpce-0a-b.sqs.eu-west-2.vpce.amazonaws.com": "eu-west-2",
		"localhost": "", "sqs.eu-west-1.amazonaws.com.example": "", "ec2-1.compute.amazonaws.com": "",
	} {
		got := ""
		if match := amazonHost.FindStringSubmatch(host); match != nil {
			got = match[1]
		}
		if got != want {
			t.Errorf("%s is in region %q, want %q", host, got, want)
		}
	}
}

// scripted finds any queue, and gives one answer to every other request.
func scripted(t *testing.T, status int, body string) (target transporttest.Target, authorization *atomic.Value) {
	authorization = new(atomic.Value)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), "GetQueueUrl") {
			fmt.Fprintf(w, `{"QueueUrl":"http://%s/1/odds"}`, r.Host)
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return transporttest.Target{New: New, URL: "sqs://" + server.Listener.Addr().String() + "?queue=odds", QoS: []int{1}}, authorization
}

func open(t *testing.T, rawURL string) transport.Transport {
	parsed, _ := url.Parse(rawURL)
	built, err := New(transport.Config{URL: parsed, RunID: "run"})
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func TestOtherHostsNeverSeeTheMachinesCredentials(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "MACHINEKEY")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "machine-secret")
	target, authorization := scripted(t, http.StatusOK, "{}")
	for login, want := range map[transport.Login]string{{}: "Credential=tickstorm/", {User: "GIVEN", Password: "secret"}: "Credential=GIVEN/"} {
		out, err := open(t, target.URL).Publisher(t.Context(), transport.Client{Login: login}, new(transporttest.Meter))
		if err != nil {
			t.Fatal(err)
		}
		out.Close()
		if got := authorization.Load().(string); !strings.Contains(got, want) {
			t.Errorf("signed with %q, want %q", got, want)
		}
	}
}

func TestNamesRefusals(t *testing.T) {
	target, _ := scripted(t, http.StatusForbidden, `{"__type":"AccessDenied","message":"not allowed"}`)
	transporttest.ExpectRefusals(t, target, transport.Login{}, "refused to publish to queue odds", "refused to subscribe to queue odds")
	transporttest.ExpectRefusals(t, target, transport.Login{User: "KEY"}, "needs both", "secret access key")
	target, _ = scripted(t, http.StatusForbidden, `{"__type":"SignatureDoesNotMatch","message":"token:hunter2-s3cret"}`)
	transporttest.ExpectRefusals(t, target, transport.Login{}, "SignatureDoesNotMatch", "check the secret access key")
}

func TestEntryThatFailsInsideASuccessIsNotAcknowledged(t *testing.T) {
	target, _ := scripted(t, http.StatusOK, `{"Failed":[{"Id":"0","SenderFault":true,"Code":"InvalidMessageContents"}]}`)
	var meter transporttest.Meter
	out, err := open(t, target.URL).Publisher(t.Context(), transport.Client{}, &meter)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	err = errors.Join(out.Publish([]transport.Message{{Payload: []byte("{}")}}, 0), out.Flush(t.Context()))
	if !errors.Is(err, transport.ErrRefused) || !strings.Contains(err.Error(), "InvalidMessageContents") || meter.Count(0) != 0 {
		t.Errorf("got %v with %d acknowledged", err, meter.Count(0))
	}
}

func TestNamedQueueHasOneReader(t *testing.T) {
	target, _ := scripted(t, http.StatusOK, "{}")
	service := open(t, target.URL)
	for _, attempt := range []struct {
		id      string
		refused bool
	}{{"first", false}, {"second", true}, {"first", false}} {
		in, err := service.Subscriber(t.Context(), transport.Client{ID: attempt.id}, transport.Subscription{})
		if err == nil {
			in.Close()
		}
		if (err != nil) != attempt.refused {
			t.Errorf("subscriber %s: %v", attempt.id, err)
		}
	}
}

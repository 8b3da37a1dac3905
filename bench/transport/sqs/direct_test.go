package sqs

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// firstReceived subscribes to a queue whose polls fail some times, and then give "odds" with the checksum of a text.
func firstReceived(t *testing.T, attempts, failures int, summed string) (payload string, polls int, err error) {
	var polled atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/us-east-1/sqs/aws4_request"):
			w.WriteHeader(http.StatusForbidden)
		case r.Header.Get("X-Amz-Target") != "AmazonSQS.ReceiveMessage":
			fmt.Fprintf(w, `{"QueueUrl":"http://%s/1/odds"}`, r.Host)
		case polled.Add(1) <= int64(failures):
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprintf(w, `{"Messages":[{"Body":"odds","ReceiptHandle":"r","MD5OfBody":"%x"}]}`, md5.Sum([]byte(summed)))
		}
	}))
	defer server.Close()
	service := open(t, fmt.Sprintf("sqs://%s?queue=odds&pollers=1&attempts=%d", server.Listener.Addr(), attempts))
	in, err := service.Subscriber(t.Context(), transport.Client{}, transport.Subscription{})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	err = in.Receive(func(batch []transport.Delivery) {
		payload = string(batch[0].Payload)
		in.Close()
	})
	return payload, int(polled.Load()), err
}

func TestAPollHasItsAttemptsAndNoMore(t *testing.T) {
	if payload, polls, err := firstReceived(t, 2, 1, "odds"); payload != "odds" || polls != 2 || err != nil {
		t.Errorf("after one failure: %q in %d polls, %v", payload, polls, err)
	}
	if payload, polls, err := firstReceived(t, 2, 2, "odds"); payload != "" || polls != 2 || !strings.Contains(fmt.Sprint(err), "503") {
		t.Errorf("after two failures: %q in %d polls, %v", payload, polls, err)
	}
}

func TestAWrongChecksumEndsReceive(t *testing.T) {
	if payload, _, err := firstReceived(t, 1, 0, "evens"); payload != "" || !strings.Contains(fmt.Sprint(err), "MD5") {
		t.Errorf("got %q, %v", payload, err)
	}
}

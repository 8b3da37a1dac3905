//go:build brokers && unix

package sqs_test

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/tickstorm/tickstorm/bench/internal/testkit/wholerun"
	"github.com/tickstorm/tickstorm/bench/transport/sqs"
)

// repeater hands whatever is sent to any queue to every queue, once, and ignores deletions.
func repeater(fanout *wholerun.Fanout) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			QueueName, QueueURL string
			Entries             []struct{ ID, MessageBody string }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer := map[string]any{}
		var items []map[string]string
		switch strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.") {
		case "GetQueueUrl", "CreateQueue":
			fanout.Join(request.QueueName)
			answer["QueueUrl"] = "http://" + r.Host + "/1/" + request.QueueName
		case "SendMessageBatch":
			var payloads [][]byte
			for _, entry := range request.Entries {
				payloads = append(payloads, []byte(entry.MessageBody))
			}
			fanout.Add(payloads)
		case "ReceiveMessage":
			for _, payload := range fanout.Take(r.Context(), path.Base(request.QueueURL), 10) {
				sum := fmt.Sprintf("%x", md5.Sum(payload))
				items = append(items, map[string]string{"MessageId": sum, "ReceiptHandle": sum, "MD5OfBody": sum, "Body": string(payload)})
			}
			answer["Messages"] = items
		case "DeleteMessageBatch":
			for _, entry := range request.Entries {
				items = append(items, map[string]string{"Id": entry.ID})
			}
			answer["Successful"] = items
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}
}

func BenchmarkReceivingSQS(b *testing.B) {
	wholerun.CompareReceiving(b, wholerun.Contest{
		New: sqs.New, QoS: 1, Deliveries: 10_000,
		Start: func(b *testing.B) wholerun.Server {
			server := httptest.NewServer(repeater(wholerun.NewFanout()))
			b.Cleanup(server.Close)
			service := "sqs://" + server.Listener.Addr().String()
			return wholerun.Server{URL: service + "?queue=odds&requests=1", SubscribeTo: service + "?pollers=1"}
		},
		Usual: func(b *testing.B, seat wholerun.Seat) {
			client := connect(seat.URL.Host)
			input := &awssqs.ReceiveMessageInput{QueueUrl: client.create(b, seat.Name), MaxNumberOfMessages: 10, WaitTimeSeconds: 20}
			wholerun.Keep(func() error {
				received, err := client.ReceiveMessage(b.Context(), input)
				if err != nil {
					return err
				}
				seat.Received(len(received.Messages))
				deletion := &awssqs.DeleteMessageBatchInput{QueueUrl: input.QueueUrl}
				for i, message := range received.Messages {
					deletion.Entries = append(deletion.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle})
				}
				_, err = client.DeleteMessageBatch(b.Context(), deletion)
				return err
			})
		},
	})
}

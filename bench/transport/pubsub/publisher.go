package pubsub

import (
	"context"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

func (s *service) Publisher(ctx context.Context, client transport.Client, meter transport.Meter) (transport.Publisher, error) {
	if err := s.ensureTopic(ctx); err != nil {
		return nil, err
	}
	conn, err := s.connect(ctx, client.Login)
	if err != nil {
		return nil, err
	}
	topic := s.topicPath()
	send := func(ctx context.Context, batch []transport.Message) error {
		request := &pubsubpb.PublishRequest{Topic: topic, Messages: make([]*pubsubpb.PubsubMessage, len(batch))}
		for i, message := range batch {
			request.Messages[i] = s.convert(message)
		}
		if _, err := conn.topics.Publish(routed(ctx, "topic", topic), request); err != nil {
			return explain(err, "publish to "+topic)
		}
		return nil
	}
	return requests.NewPublisher(s.limits, meter, send, func() { conn.Close() }), nil
}

func (s *service) convert(message transport.Message) *pubsubpb.PubsubMessage {
	converted := &pubsubpb.PubsubMessage{Data: message.Payload}
	if s.limits.Ordered {
		converted.OrderingKey = string(message.Key)
	}
	if s.config.Headers {
		converted.Attributes = map[string]string{}
		for _, header := range message.AppendHeaders(nil) {
			if header.Value != "" {
				converted.Attributes[header.Name] = header.Value
			}
		}
	}
	return converted
}

package pubsub

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/oauth2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tickstorm/tickstorm/bench/transport"
)

const maxResponseBytes = 32 << 20

type connection struct {
	*grpc.ClientConn
	topics        pubsubpb.PublisherClient
	subscriptions pubsubpb.SubscriberClient
	failure       atomic.Pointer[error] // the first in dialling or TLS; gRPC keeps only its text
}

// connect returns once the server has answered in HTTP/2.
func (s *service) connect(ctx context.Context, login transport.Login) (*connection, error) {
	c := &connection{}
	security := insecure.NewCredentials()
	if config := s.dialer.TLSConfig(s.dialer.Address); config != nil {
		security = handshake{credentials.NewTLS(config), s.dialer.Address, c}
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(security), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResponseBytes)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			socket, err := s.dialer.DialTCP(ctx, s.dialer.Address, nil)
			return socket, c.note(err)
		}),
	}
	tokens, err := s.tokens(login)
	if err != nil {
		return nil, transport.Refusedf("no credentials for Pub/Sub: %w", err)
	} else if tokens != nil {
		options = append(options, grpc.WithPerRPCCredentials(bearer{tokens}))
	}
	if c.ClientConn, err = grpc.NewClient("passthrough:///"+s.dialer.Address, options...); err != nil {
		return nil, err
	}
	c.topics, c.subscriptions = pubsubpb.NewPublisherClient(c), pubsubpb.NewSubscriberClient(c)
	c.Connect()
	for state := c.GetState(); state != connectivity.Ready; state = c.GetState() {
		if state == connectivity.TransientFailure || !c.WaitForStateChange(ctx, state) {
			defer c.Close()
			if failure := c.failure.Load(); failure != nil {
				return nil, *failure
			}
			return nil, s.dialer.ExplainGreeting(cmp.Or(ctx.Err(), io.ErrUnexpectedEOF), "gRPC")
		}
	}
	return c, nil
}

func (c *connection) note(err error) error {
	if err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
	return err
}

// tokens keeps the machine's own credentials from every host but Google's. An emulator needs none.
func (s *service) tokens(login transport.Login) (oauth2.TokenSource, error) {
	switch {
	case login.Password != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: login.Password}), nil
	case s.ambient != nil:
		return s.ambient()
	}
	return nil, nil
}

type bearer struct{ oauth2.TokenSource }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	token, err := b.Token()
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token.AccessToken}, nil
}

// RequireTransportSecurity is false for the sake of emulators; New insists on TLS towards Google.
func (bearer) RequireTransportSecurity() bool { return false }

// handshake is gRPC's TLS, with its failures explained.
type handshake struct {
	credentials.TransportCredentials
	address string
	conn    *connection
}

func (h handshake) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := h.TransportCredentials.ClientHandshake(ctx, authority, socket)
	if err != nil {
		return nil, nil, h.conn.note(transport.ExplainHandshake(err, h.address))
	}
	return secured, info, nil
}

// routed tells Google's front end which resource a call is about.
func routed(ctx context.Context, field, resource string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "x-goog-request-params", field+"="+url.QueryEscape(resource))
}

func explain(err error, step string) error { return transport.Explain("Pub/Sub", step, err, refusal) }

func refusal(err error) error {
	switch code := status.Code(err); code {
	case codes.Unauthenticated, codes.PermissionDenied, codes.NotFound, codes.InvalidArgument, codes.FailedPrecondition:
		return fmt.Errorf("%v: %s", code, status.Convert(err).Message())
	}
	return nil
}

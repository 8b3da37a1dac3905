package sqs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/bench/transport/internal/requests"
)

const (
	maxBackoff = 250 * time.Millisecond
	// placeholderKey signs requests to an emulator when no login is given.
	placeholderKey = "tickstorm"
	maxIdleSockets = 1024
)

type client struct {
	*awssqs.Client
	http   *http.Client
	dialer *transport.Dialer
}

func (s *service) newClient(login transport.Login) (*client, error) {
	provider, err := s.credentials(login)
	if err != nil {
		return nil, err
	}
	c := &client{http: requests.NewHTTPClient(s.dialer, maxIdleSockets), dialer: s.dialer}
	c.Client = awssqs.New(awssqs.Options{
		Region: s.region, BaseEndpoint: &s.endpoint, Credentials: provider, HTTPClient: c.http, Logger: logging.Nop{},
		Retryer: retry.NewStandard(func(options *retry.StandardOptions) {
			options.MaxAttempts, options.MaxBackoff, options.RateLimiter = s.attempts, maxBackoff, ratelimit.None
		}),
	})
	return c, nil
}

// credentials keeps the machine's own credentials from every host but Amazon's.
func (s *service) credentials(login transport.Login) (aws.CredentialsProvider, error) {
	switch {
	case login.User != "" && login.Password != "":
		return credentials.NewStaticCredentialsProvider(login.User, login.Password, ""), nil
	case login != transport.Login{}:
		return nil, transport.Refusedf("an SQS login needs both an access key id, as the user, and a secret access key, as the password")
	case s.ambient != nil:
		return s.ambient()
	}
	return credentials.NewStaticCredentialsProvider(placeholderKey, placeholderKey, ""), nil
}

func (s *service) loadAmbient() (aws.CredentialsProvider, error) {
	loaded, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(s.region))
	if err != nil {
		return nil, transport.Refusedf("cannot load the AWS configuration: %w", err)
	}
	return loaded.Credentials, nil
}

func (c *client) close() { c.http.CloseIdleConnections() }

func (c *client) explain(err error, step string) error {
	if _, unanswered := errors.AsType[*smithyhttp.RequestSendError](err); unanswered {
		return requests.ExplainNoAnswer(c.dialer, err)
	}
	return transport.Explain("SQS", step, err, refusal)
}

// refusal leaves out the explanation of a bad signature, which quotes the request and its session token.
func refusal(err error) error {
	answer, answered := errors.AsType[smithy.APIError](err)
	response, _ := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered || response == nil || response.HTTPStatusCode() >= http.StatusInternalServerError {
		return nil
	}
	if _, throttled := retry.DefaultThrottleErrorCodes[answer.ErrorCode()]; throttled {
		return nil
	}
	if strings.Contains(answer.ErrorCode(), "Signature") {
		return fmt.Errorf("%s (check the secret access key, the region and the clock)", answer.ErrorCode())
	}
	return answer
}

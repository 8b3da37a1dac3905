package sqs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/bytedance/sonic"
)

// directCaller makes one goroutine's requests with only the SDK's signer. The rest of the SDK
// costs more for each call than the call itself, and is needed only after a failure.
type directCaller struct {
	http    *http.Client
	options awssqs.Options
	signer  *v4.Signer
	answer  bytes.Buffer
}

func (c *client) direct() *directCaller {
	return &directCaller{http: c.http, options: c.Options(), signer: v4.NewSigner()}
}

// call makes a first attempt, and decodes its answer unless output is nil. If the attempt fails,
// it returns an option with which the SDK takes that failure as its own, to retry or explain it.
func (d *directCaller) call(ctx context.Context, action string, input, output any) (failed func(*awssqs.Options)) {
	response, err := d.attempt(ctx, action, input, output) //nolint:bodyclose // the SDK closes it
	if response == nil && err == nil {
		return nil
	}
	replayed := false
	return func(options *awssqs.Options) {
		options.HTTPClient = smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
			if replayed {
				return d.http.Do(request)
			}
			replayed = true
			return response, err
		})
	}
}

// attempt returns a response only if that is a failure.
func (d *directCaller) attempt(ctx context.Context, action string, input, output any) (*http.Response, error) {
	body, err := sonic.Marshal(input)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, *d.options.BaseEndpoint+"/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"AmazonSQS." + action}, "X-Amzn-Query-Mode": {"true"}}
	credentials, err := d.options.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(body)
	if err := d.signer.SignHTTP(ctx, credentials, request, hex.EncodeToString(hash[:]), "sqs", d.options.Region, time.Now()); err != nil {
		return nil, err
	}
	response, err := d.http.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	d.answer.Reset()
	if _, err := d.answer.ReadFrom(response.Body); err != nil || output == nil || d.answer.Len() == 0 {
		return nil, err
	}
	if sonic.Unmarshal(d.answer.Bytes(), output) != nil { // whose error would quote the answer
		return nil, fmt.Errorf("the answer to %s is not one that SQS gives", action)
	}
	return nil, nil
}

package fleet

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// A worker learns everything from its environment.
const (
	ordersVariable      = "TICKSTORM_FLEET_ORDERS"
	tokenVariable       = "TICKSTORM_FLEET_TOKEN"
	credentialsVariable = "TICKSTORM_FLEET_CREDENTIALS"
	leadVariable        = "TICKSTORM_FLEET_LEAD" // host:port of worker 0's control channel
	hostVariable        = "TICKSTORM_FLEET_HOST" // this worker's own address
	indexVariable       = "JOB_COMPLETION_INDEX" // set by Kubernetes

	// maxVariableBytes stays under Linux's limit for one environment variable.
	maxVariableBytes = 120 << 10
)

// orders are the same for every worker. The exported fields hold no secret.
type orders struct {
	Workers      int                 `json:"workers"`
	StartTimeout time.Duration       `json:"startTimeoutNs"`
	DrainLimit   time.Duration       `json:"drainLimitNs,omitempty"`
	Scenario     *scenarios.Scenario `json:"scenario"`
	Target       string              `json:"target"`
	SubscribeTo  string              `json:"subscribeTo,omitempty"`
	Client       string              `json:"client,omitempty"`
	TopicPrefix  string              `json:"topicPrefix,omitempty"`
	Headers      bool                `json:"headers,omitempty"`
	Codec        synth.Codec         `json:"codec,omitempty"`
	PublisherID  string              `json:"publisherId,omitempty"`
	Insecure     bool                `json:"insecure,omitempty"`

	token       string
	credentials credentials
}

// credentials travel in the Secret.
type credentials struct {
	// Target and SubscribeTo replace the orders' URLs when they hold a secret.
	Target      string                 `json:"target,omitempty"`
	SubscribeTo string                 `json:"subscribeTo,omitempty"`
	Logins      map[string]bench.Login `json:"logins,omitempty"`
	TLS         TLS                    `json:"tls,omitzero"`
}

// TLS is a broker's TLS settings, as PEM.
type TLS struct {
	CA          string `json:"ca,omitempty"`
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
	Insecure    bool   `json:"-"`
}

func (f Fleet) orders(config bench.Config) (*orders, error) {
	if err := f.check(config); err != nil {
		return nil, err
	}
	o := &orders{
		Workers: f.Workers, StartTimeout: cmp.Or(f.StartTimeout, 30*time.Second), Scenario: config.Scenario.Clone(),
		Client: config.Client, TopicPrefix: config.TopicPrefix, Headers: config.Headers, Codec: config.Codec,
		PublisherID: config.PublisherID, Insecure: f.TLS.Insecure, DrainLimit: config.DrainLimit, token: rand.Text(),
	}
	if f.Kubernetes != nil {
		o.StartTimeout = cmp.Or(f.StartTimeout, 5*time.Minute)
	}
	o.credentials.TLS = TLS{CA: f.TLS.CA, Certificate: f.TLS.Certificate, Key: f.TLS.Key}
	for role, login := range config.Logins {
		if login != (bench.Login{}) {
			if o.credentials.Logins == nil {
				o.credentials.Logins = map[string]bench.Login{}
			}
			o.credentials.Logins[role] = login
		}
	}
	o.Target, o.credentials.Target = splitSecrets(config.Target)
	o.SubscribeTo, o.credentials.SubscribeTo = splitSecrets(config.SubscribeTo)
	if size := max(len(o.public()), len(o.secret())); size > maxVariableBytes {
		return nil, fmt.Errorf("the scenario or the credentials take %d KiB, and a fleet carries at most %d KiB of each", size>>10, maxVariableBytes>>10)
	}
	return o, o.Scenario.Resolve()
}

func (f Fleet) check(config bench.Config) error {
	_, embedded := config.Embedded()
	switch {
	case f.Workers < 1 || f.Workers > maxWorkers:
		return fmt.Errorf("a fleet has from 1 to %d workers, not %d", maxWorkers, f.Workers)
	case embedded:
		return errors.New("a fleet needs a target that every worker can reach, such as mqtt://broker:1883")
	case config.Replay != nil || config.Listen != "" || len(config.SourceAddrs) > 0:
		return errors.New("a fleet cannot replay, listen, or choose source addresses")
	case len(config.Transports) > 0:
		return errors.New("a fleet cannot send Transports to its workers: call transport.Register in the program that they run")
	case config.TLS != nil && f.TLS == TLS{}:
		return errors.New("a fleet takes its TLS settings as PEM, in Fleet.TLS")
	}
	return bench.Check(config)
}

// splitSecrets gives a checked URL without its secrets, and whole if it had any.
func splitSecrets(rawURL string) (public, secret string) {
	parsed, login, err := transport.Schemes{}.ParseURL(rawURL)
	if err != nil {
		return "", ""
	}
	if login.User != "" || login.Password != "" {
		secret = rawURL
	}
	if path := transport.MaskPath(parsed.Scheme, parsed.EscapedPath()); path != parsed.EscapedPath() || strings.Contains(path, transport.Mask) {
		parsed.Path, parsed.RawPath, secret = path, "", rawURL
	}
	options := parsed.Query()
	for name := range options {
		if transport.IsSecretOption(name) {
			options.Del(name)
			parsed.RawQuery, secret = options.Encode(), rawURL
		}
	}
	return parsed.String(), secret
}

// public is the orders as JSON. Kubernetes would expand a $(NAME) in the user's text.
func (o *orders) public() string {
	encoded, _ := json.Marshal(o) // plain data
	return strings.ReplaceAll(string(encoded), "$", `\u0024`)
}

func (o *orders) secret() string {
	encoded, _ := json.Marshal(o.credentials) // plain data
	return string(encoded)
}

// lifetime is the longest that a fleet may exist: arriving, opening, running and draining.
func (o *orders) lifetime() time.Duration { return o.StartTimeout + o.Scenario.End() + time.Hour }

func readOrders(getenv func(string) string) (o *orders, index int, err error) {
	o = &orders{token: getenv(tokenVariable)}
	if err := json.Unmarshal([]byte(getenv(ordersVariable)), o); err != nil || o.Scenario == nil {
		return nil, 0, fmt.Errorf("%s does not hold a fleet's orders; workers are started by tickstorm fleet", ordersVariable)
	}
	if json.Unmarshal([]byte(cmp.Or(getenv(credentialsVariable), "{}")), &o.credentials) != nil {
		return nil, 0, errors.New("the Secret's credentials are not the JSON that a fleet expects")
	}
	for _, urls := range [][2]string{{o.Target, o.credentials.Target}, {o.SubscribeTo, o.credentials.SubscribeTo}} {
		if public, whole := urls[0], urls[1]; whole == "" && strings.Contains(public, "/"+transport.Mask) {
			return nil, 0, fmt.Errorf(`the path of %s is masked; put the whole URL in the Secret's credentials, as "target" or "subscribeTo"`, public)
		}
	}
	if o.token == "" {
		return nil, 0, errors.New("the Secret's token is empty, and the control channel needs one")
	}
	if index, err = strconv.Atoi(getenv(indexVariable)); err != nil || index < 0 || index >= o.Workers {
		return nil, 0, fmt.Errorf("%s must be from 0 to %d", indexVariable, o.Workers-1)
	}
	return o, index, nil
}

func (o *orders) settings() (plan.Settings, error) {
	secret := o.credentials
	settings := plan.Settings{Scenario: o.Scenario, Source: plan.Simulator{}, Codec: o.Codec, PublisherID: o.PublisherID, DrainLimit: o.DrainLimit, Endpoints: plan.Endpoints{
		Target: cmp.Or(secret.Target, o.Target), SubscribeTo: cmp.Or(secret.SubscribeTo, o.SubscribeTo),
		Client: o.Client, TopicPrefix: o.TopicPrefix, Headers: o.Headers, Logins: secret.Logins,
	}}
	secret.TLS.Insecure = o.Insecure
	var err error
	settings.TLS, err = secret.TLS.Config()
	return settings, err
}

// Config builds the settings, or gives nil when they are the system's defaults.
func (t TLS) Config() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{InsecureSkipVerify: t.Insecure}
	if t.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(t.CA)) {
			return nil, errors.New("the CA holds no PEM certificate")
		}
	}
	if t.Certificate != "" {
		certificate, err := tls.X509KeyPair([]byte(t.Certificate), []byte(cmp.Or(t.Key, t.Certificate)))
		if err != nil {
			return nil, fmt.Errorf("the client certificate and its key are not a PEM pair: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

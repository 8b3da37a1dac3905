package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/fleet"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth"
)

// connectionFlags say where the brokers are and how to talk to them.
type connectionFlags struct {
	shared                    bench.Config // what needs no checking, and is the same for each target
	targets, sourceAddrs      []string
	codec                     string
	caFile, certFile, keyFile string
	insecure                  bool
	logins                    loginFlags
}

// register adds the flags, or only the named ones.
func (c *connectionFlags) register(cmd *cobra.Command, only ...string) {
	addSection(cmd, "Connection", func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&c.targets, "target", nil, "publish to `URL`, such as mqtt://127.0.0.1:1883 or embedded:nats (default: an embedded MQTT broker)")
		flags.StringVar(&c.shared.SubscribeTo, "subscribe-to", "", "subscribe at `URL`: another node, a bridge, the far end of a pipeline")
		flags.StringVar(&c.shared.Client, "client", "", "use the stock MQTT client with `paho`")
		flags.StringVar(&c.codec, "codec", "", "encode and decode the ordinary way, with the library of this `NAME`: sonic or stdlib")
		flags.StringVar(&c.shared.PublisherID, "publisher-id", "", "the publishers' `ID` on the wire; {n} is each one's number")
		flags.StringVar(&c.shared.TopicPrefix, "topic-prefix", "", "put `PREFIX` before every topic")
		flags.BoolVar(&c.shared.Headers, "headers", false, "repeat each message's identity in the transport's own metadata")
		flags.StringSliceVar(&c.sourceAddrs, "source-addr", nil, "connect from these local `IPs` in turn, to go past the ports of one")
		flags.StringVar(&c.shared.Listen, "listen", "", "serve /metrics, /asyncapi.json and the publishers' pull side at `ADDR`; :PORT is loopback")
		flags.StringVar(&c.shared.Region, "region", "", "the region's `NAME`, for the AsyncAPI document")
	}, only...)
	addSection(cmd, "Login and TLS", func(flags *pflag.FlagSet) {
		c.logins.define(flags)
		flags.StringVar(&c.caFile, "ca-file", "", "trust the certificates in this PEM `FILE`, in place of the system's")
		flags.StringVar(&c.certFile, "cert-file", "", "the client certificate, in a PEM `FILE`")
		flags.StringVar(&c.keyFile, "key-file", "", "the client certificate's key, if it has a PEM `FILE` of its own")
		flags.BoolVar(&c.insecure, "insecure", false, "do not verify the broker's certificate")
	}, only...)
}

// configs returns a configuration for each target, and one when none was given. A command without
// a scenario passes nil.
func (c *connectionFlags) configs(s *scenarios.Scenario) ([]bench.Config, error) {
	config := c.shared
	config.Scenario = s
	var err error
	if config.Codec, err = c.parseCodec(); err != nil {
		return nil, err
	}
	if config.TLS, err = c.tlsConfig(); err != nil {
		return nil, err
	}
	if config.Logins, err = c.logins.byRole(s); err != nil {
		return nil, err
	}
	for _, text := range c.sourceAddrs {
		addr, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("--source-addr: %q is not an IP address", text)
		}
		config.SourceAddrs = append(config.SourceAddrs, addr)
	}
	if len(c.targets) == 0 {
		return []bench.Config{config}, nil
	}
	var configs []bench.Config
	for _, target := range c.targets {
		// An unset shell variable must not pass for a test of the real broker.
		if config.Target = strings.TrimSpace(target); config.Target == "" {
			return nil, errors.New("--target is empty; give a URL, or leave the flag out for the embedded broker")
		}
		configs = append(configs, config)
	}
	return configs, nil
}

// config is configs for a command that takes one target.
func (c *connectionFlags) config(s *scenarios.Scenario) (bench.Config, error) {
	if len(c.targets) > 1 {
		return bench.Config{}, errors.New("this command takes one --target")
	}
	configs, err := c.configs(s)
	if err != nil {
		return bench.Config{}, err
	}
	return configs[0], nil
}

func (c *connectionFlags) parseCodec() (synth.Codec, error) {
	codec := synth.Codec(strings.ToLower(c.codec))
	if !slices.Contains([]synth.Codec{synth.Fragments, synth.Sonic, synth.Stdlib}, codec) {
		return "", fmt.Errorf("--codec: %q is not sonic or stdlib; leave the flag out for tickstorm's own", c.codec)
	}
	return codec, nil
}

// tlsConfig is nil when no flag changes the system's defaults.
func (c *connectionFlags) tlsConfig() (*tls.Config, error) {
	files, err := c.tlsFiles()
	if err != nil {
		return nil, err
	}
	return files.Config()
}

func (c *connectionFlags) tlsFiles() (fleet.TLS, error) {
	files := fleet.TLS{Insecure: c.insecure}
	if c.keyFile != "" && c.certFile == "" {
		return files, errors.New("--key-file needs --cert-file")
	}
	for _, file := range []struct {
		flag, path string
		pem        *string
	}{{"ca-file", c.caFile, &files.CA}, {"cert-file", c.certFile, &files.Certificate}, {"key-file", c.keyFile, &files.Key}} {
		if file.path == "" {
			continue
		}
		text, err := readTextFile(file.flag, file.path)
		if err != nil {
			return files, err
		}
		if *file.pem = string(text); !strings.Contains(*file.pem, "-----BEGIN ") {
			return files, fmt.Errorf("--%s: %s holds no PEM certificate or key", file.flag, file.path)
		}
	}
	return files, nil
}

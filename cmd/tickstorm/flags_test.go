package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/scenarios"
)

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func configFromFlags(args ...string) (bench.Config, error) {
	var connection connectionFlags
	cmd := &cobra.Command{}
	connection.register(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return bench.Config{}, err
	}
	return connection.config(scenarios.Default())
}

func TestLoginsFromFlagsFilesAndEnvironment(t *testing.T) {
	t.Setenv(usernameVariable, "variable-user")
	t.Setenv(passwordVariable, "variable-password")
	everyone := bench.Login{User: "variable-user", Password: "variable-password"}
	for _, c := range []struct {
		args []string
		want map[string]bench.Login
	}{
		{nil, map[string]bench.Login{"": everyone}},
		{[]string{"--username", "u", "--password", "p", "--client-id", "c{n}"}, map[string]bench.Login{"": {User: "u", Password: "p", ClientID: "c{n}"}}},
		{[]string{"--password-file", tempFile(t, "\ufeff two words \r\n\r\n")}, map[string]bench.Login{"": {User: "variable-user", Password: " two words "}}},
		{
			[]string{"--logins", tempFile(t, "\ufeffPublishers: {Username: a, password: 007}\r\ntraders:\r\n  clientId: t-{n}\r\n")},
			map[string]bench.Login{"": everyone, "publishers": {User: "a", Password: "007"}, "traders": {ClientID: "t-{n}"}},
		},
	} {
		if config, err := configFromFlags(c.args...); err != nil || !maps.Equal(config.Logins, c.want) {
			t.Errorf("%q gave %+v, %v", c.args, config.Logins, err)
		}
	}
}

func TestLoginErrorsNameTheLineAndNoSecret(t *testing.T) {
	for content, want := range map[string]string{
		"\npublisher: {password: s3cret}":         ":2: this login's role is not one of publishers, subscribers, traders",
		"publishers: {pasword: s3cret}":           ":1: a login takes",
		"publishers: {password:s3cret}":           ":1: a login takes",
		"publishers:\n  password: #s3cret":        ":2: a login takes",
		"publishers:\n  password: [s3cret]":       ":2: a login takes",
		"publishers:\n  password: @s3cret":        ":2: write each role once",
		"s3cret":                                  ":1: write each role once",
		"traders: {username: a}\nTRADERS: {}":     "traders has two logins",
		strings.Repeat("#", maxTextFileBytes+100): "larger than 4 MiB",
	} {
		_, err := configFromFlags("--logins", tempFile(t, content))
		if message := fmt.Sprint(err); !strings.Contains(message, want) || strings.Contains(message, "s3cret") {
			t.Errorf("%.50q: got %s, want %q", content, message, want)
		}
	}
}

func TestTLSFlags(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Certificates", fmt.Sprint(len(r.TLS.PeerCertificates)))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	cert := tempFile(t, "\ufeff"+strings.ReplaceAll(certPEM, "\n", "\r\n"))
	for _, c := range []struct {
		args []string
		want string // the client certificates that the server saw, or nothing if the client refused it
	}{
		{[]string{"--cert-file", cert, "--key-file", tempFile(t, keyPEM)}, ""},
		{[]string{"--ca-file", cert}, "0"},
		{[]string{"--ca-file", cert, "--cert-file", cert, "--key-file", tempFile(t, keyPEM)}, "1"},
		{[]string{"--insecure", "--cert-file", tempFile(t, keyPEM+certPEM)}, "1"},
	} {
		config, err := configFromFlags(c.args...)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config.TLS, DisableKeepAlives: true}}
		if response, err := client.Get(server.URL); err == nil {
			got = response.Header.Get("Certificates")
			response.Body.Close()
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.args, got, c.want)
		}
	}
}

func TestMaskURL(t *testing.T) {
	for url, want := range map[string]string{
		"mqtt://[::1]:1883?version=5":       "mqtt://[::1]:1883?version=5",
		"mqtt://user:p@ss/:#@host:1883":     "mqtt://user:xxxxx@host:1883",
		"nats://token@host":                 "nats://xxxxx@host",
		"nats://token:@host":                "nats://xxxxx@host",
		"HTTPS://host/v2/hooks/word/":       "HTTPS://host/v2/hooks/xxxxx/",
		"wss://host/mqtt/word":              "wss://host/mqtt/xxxxx",
		"htps://host/word":                  "htps://host/xxxxx",
		"amqp://host/trading":               "amqp://host/trading",
		"http://host:80/to@ken":             "http://xxxxx",
		"http://host?query%2Eid=word":       "http://host?query%2Eid=xxxxx",
		"user:secret@host":                  "user:xxxxx@host",
		"https://host/feed?apiKey=k&lang=x": "https://host/feed?apiKey=xxxxx&lang=x",
	} {
		if got := transport.MaskURL(url); got != want {
			t.Errorf("%s became %s, want %s", url, got, want)
		}
	}
}

func TestShellReadsBackWhatWasQuoted(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("no POSIX shell")
	}
	for _, word := range []string{"", "plain", "lost<=10", "it's", `$HOME "a b" \ *`, "{n}", "~", "a\nb"} {
		if got, err := exec.Command(shell, "-c", "printf %s "+shellQuote(word)).Output(); err != nil || !bytes.Equal(got, []byte(word)) {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}

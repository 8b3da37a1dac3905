package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/scenarios"
)

const (
	usernameVariable = "TICKSTORM_USERNAME"
	passwordVariable = "TICKSTORM_PASSWORD"
	maxTextFileBytes = 4 << 20
)

// loginFlags gather identities from flags, files and the environment.
type loginFlags struct {
	everyone                 bench.Login
	passwordFile, loginsFile string
}

func (l *loginFlags) define(flags *pflag.FlagSet) {
	flags.StringVar(&l.everyone.User, "username", "", "log in as `USER`, or set "+usernameVariable+"; {n} is each connection's number")
	flags.StringVar(&l.everyone.Password, "password", "", "the `SECRET`, which other users of this machine can see; prefer "+passwordVariable+" or a file")
	flags.StringVar(&l.passwordFile, "password-file", "", "read the password from `FILE`")
	flags.StringVar(&l.everyone.ClientID, "client-id", "", "each connection's client `ID`, with {n} (default: unique to the run)")
	flags.StringVar(&l.loginsFile, "logins", "", "a YAML `FILE` with a username, password and clientId for publishers, subscribers or each group")
}

func (l *loginFlags) byRole(s *scenarios.Scenario) (map[string]bench.Login, error) {
	everyone := l.everyone
	if l.passwordFile != "" {
		if everyone.Password != "" {
			return nil, errors.New("give --password or --password-file, not both")
		}
		text, err := readTextFile("password-file", l.passwordFile)
		if err != nil {
			return nil, err
		}
		if everyone.Password = strings.Trim(string(text), "\r\n"); everyone.Password == "" || strings.Contains(everyone.Password, "\n") {
			return nil, fmt.Errorf("--password-file: %s must hold the password alone, on one line", l.passwordFile)
		}
	}
	everyone.User = cmp.Or(everyone.User, os.Getenv(usernameVariable))
	everyone.Password = cmp.Or(everyone.Password, os.Getenv(passwordVariable))
	logins := map[string]bench.Login{bench.AnyRole: everyone}
	if l.loginsFile == "" {
		return logins, nil
	}
	text, err := readTextFile("logins", l.loginsFile)
	if err != nil {
		return nil, err
	}
	if line, err := parseLogins(text, s, logins); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", l.loginsFile, line, err)
	}
	return logins, nil
}

var yamlErrorLine = regexp.MustCompile(`line \d+`)

// parseLogins adds a file's logins. Its errors quote nothing from the file, because a slip of
// syntax can put a password anywhere.
func parseLogins(text []byte, s *scenarios.Scenario, logins map[string]bench.Login) (line int, err error) {
	var file map[string]yaml.Node
	if err := yaml.Unmarshal(text, &file); err != nil || len(file) == 0 {
		line = 1
		_, _ = fmt.Sscanf(yamlErrorLine.FindString(fmt.Sprint(err)), "line %d", &line) // some errors name no line
		return line, errors.New(`write each role once, as "publishers: {username: load, password: 'in quotes'}"`)
	}
	roles := []string{bench.PublisherRole, bench.SubscriberRole}
	if s != nil {
		for _, group := range s.Subscribers {
			roles = append(roles, group.Name)
		}
	}
	for name, node := range file {
		at := slices.IndexFunc(roles, func(role string) bool { return strings.EqualFold(role, name) })
		if at < 0 {
			return node.Line, fmt.Errorf("this login's role is not one of %s", strings.Join(roles, ", "))
		}
		if _, repeated := logins[roles[at]]; repeated {
			return node.Line, fmt.Errorf("%s has two logins", roles[at])
		}
		if logins[roles[at]], err = parseLogin(node); err != nil {
			return node.Line, err
		}
	}
	return 0, nil
}

func parseLogin(node yaml.Node) (login bench.Login, err error) {
	malformed := errors.New("a login takes username, password and clientId, each with a text; put a password in quotes")
	var values map[string]string
	if node.Decode(&values) != nil {
		return login, malformed
	}
	fields := map[string]*string{"username": &login.User, "password": &login.Password, "clientid": &login.ClientID}
	for key, value := range values {
		field := fields[strings.ToLower(key)]
		if field == nil || value == "" {
			return login, malformed
		}
		*field = value
	}
	return login, nil
}

// readTextFile reads the file that a flag names, without any byte order mark.
func readTextFile(flag, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	if len(text) > maxTextFileBytes {
		return nil, fmt.Errorf("--%s: %s is larger than %d MiB", flag, path, maxTextFileBytes>>20)
	}
	return text, nil
}

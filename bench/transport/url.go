package transport

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var schemeSyntax = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*$`)

// ParseURL reads a broker's URL and takes its credentials out. Its errors quote nothing but the
// scheme, because in a malformed URL any part could be the password.
func (s Schemes) ParseURL(raw string) (*url.URL, Login, error) {
	raw = strings.TrimSpace(raw)
	if err := s.checkShape(raw); err != nil {
		return nil, Login{}, err
	}
	u, err := url.Parse(raw)
	if err != nil {
		return nil, Login{}, errors.New("the URL is malformed: write scheme://user:password@host:port, with a number for the port, and percent-encode special characters in the user and password")
	}
	if u.Hostname() == "" {
		return nil, Login{}, errors.New("the URL has no host: write " + u.Scheme + "://host:port")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, Login{}, errors.New("the URL's port must be from 1 to 65535")
	}
	login := Login{User: u.User.Username()}
	login.Password, _ = u.User.Password()
	u.User = nil
	return u, login, nil
}

// checkShape finds the mistakes that url.Parse would accept, or report by quoting the URL.
func (s Schemes) checkShape(raw string) error {
	scheme, rest, found := strings.Cut(raw, "://")
	if !found || !schemeSyntax.MatchString(scheme) {
		return errors.New("the URL has no scheme: write it as mqtt://host:port, with one of " + strings.Join(s.Names(), ", "))
	}
	if _, err := s.Find(strings.ToLower(scheme)); err != nil {
		return err
	}
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
		if strings.ContainsAny(rest[end:], "@#") {
			return errors.New("the URL has a stray @ or #: percent-encode special characters in the password, path and options (/ is %2F, ? is %3F, # is %23, @ is %40)")
		}
	}
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if strings.Contains(host, ",") {
		return errors.New("a URL takes one host: give any one node of the cluster")
	}
	if strings.Count(host, ":") > 1 && !strings.HasPrefix(host, "[") {
		return errors.New("an IPv6 address in a URL needs brackets, as in " + scheme + "://[::1]:port")
	}
	return nil
}

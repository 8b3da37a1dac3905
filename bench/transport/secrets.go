package transport

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mask stands in for a secret wherever a URL, a user or a command is shown.
const Mask = "xxxxx"

var (
	secretOption = regexp.MustCompile(`(?i)pass|secret|token|key|sig|auth|credential|query\.|send`)
	// plainSegment lists what may be shown of a path, because a token can look like any other word.
	plainSegment = regexp.MustCompile(`(?i)^(|v\d{1,2}|api|feeds?|odds|prices|markets|fixtures|events?|messages?|updates|streams?|live|` +
		`publish|subscribe|ingest|push|in|out|hooks?|webhooks?|sse|ws|socket|websocket|mqtt|openbook)$`)
)

// IsSecretOption reports whether the value of a URL option with this name may hold a secret.
func IsSecretOption(name string) bool { return secretOption.MatchString(name) }

// MaskUser gives the user of a login as it may be shown. Without a password, it is the whole
// credential on NATS and at a gateway, and wherever the target's own URL carries it.
func MaskUser(target string, login Login) string {
	scheme, rest := cutScheme(strings.Replace(target, "embedded:nats", "nats://", 1))
	takesTokens := packageOf[scheme] == "nats" || packageOf[scheme] == "web"
	if login.User != "" && login.Password == "" && (takesTokens || strings.Contains(rest, "@")) {
		return Mask
	}
	return login.User
}

// MaskPath hides the parts of a URL's path that may be a token, as in a webhook's address. A path
// that names a virtual host, a database or a project is shown whole.
func MaskPath(scheme, path string) string {
	if slices.Contains([]string{"amqp", "redis", "pubsub"}, packageOf[scheme]) {
		return path
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if !plainSegment.MatchString(segment) {
			segments[i] = Mask
		}
	}
	return strings.Join(segments, "/")
}

// MaskURL hides the password or lone token, the secret parts of the path and the secret options of
// a URL, even a malformed one.
func MaskURL(rawURL string) string {
	scheme, rest := cutScheme(rawURL)
	shown := strings.TrimSuffix(rawURL, rest)
	// The login reaches to the last @, since a password that was not percent-encoded may hold anything.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		login := rest[:at]
		if strings.Contains(login, "?") || strings.Contains(login, "/") && packageOf[scheme] == "web" {
			return shown + Mask // the @ may as well be in the middle of a token
		}
		if user, password, _ := strings.Cut(login, ":"); password != "" && !strings.Contains(user, "/") {
			shown += user + ":"
		}
		shown, rest = shown+Mask+"@", rest[at+1:]
	}
	location, query, hasQuery := strings.Cut(rest, "?")
	if slash := strings.IndexByte(location, '/'); slash >= 0 {
		location = location[:slash] + MaskPath(scheme, location[slash:])
	}
	if hasQuery {
		location += "?" + maskOptions(query)
	}
	return shown + location
}

func maskOptions(query string) string {
	options := strings.Split(query, "&")
	for i, option := range options {
		written, _, hasValue := strings.Cut(option, "=")
		if name, err := url.QueryUnescape(written); hasValue && (err != nil || IsSecretOption(name)) {
			options[i] = written + "=" + Mask
		}
	}
	return strings.Join(options, "&")
}

// cutScheme gives a scheme in lower case, or none, and the rest of the URL.
func cutScheme(rawURL string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(rawURL, "://")
	if scheme = strings.TrimSpace(scheme); !found || !schemeSyntax.MatchString(scheme) {
		return "", rawURL
	}
	return strings.ToLower(scheme), rest
}

package transport

import "regexp"

// Mask stands in for a secret wherever a URL or a command is shown.
const Mask = "xxxxx"

const secretOptionName = `[^=&]*(?:pass|secret|token|key|sig|auth|credential|query\.|send)[^=&]*`

var (
	// urlLogin reaches to the last @, since a password that was not percent-encoded may hold anything.
	urlLogin          = regexp.MustCompile(`(?s)^(.*?://)?([^:]*:)?.*@`)
	secretOption      = regexp.MustCompile(`(?i)^` + secretOptionName + `$`)
	secretOptionInURL = regexp.MustCompile(`(?i)([?&]` + secretOptionName + `=)[^&]*`)
)

// IsSecretOption reports whether the value of a URL option with this name may hold a secret.
func IsSecretOption(name string) bool { return secretOption.MatchString(name) }

// MaskURL hides the password, lone token and secret options of a URL, even a malformed one.
func MaskURL(url string) string {
	return secretOptionInURL.ReplaceAllString(urlLogin.ReplaceAllString(url, "${1}${2}"+Mask+"@"), "${1}"+Mask)
}

package transport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Options reads a transport's options from its URL. Ask for each one, then call Settings.
type Options struct {
	scheme   string
	given    url.Values
	settings map[string]string
	err      error
}

// ReadOptions starts reading a URL's query.
func ReadOptions(u *url.URL) *Options {
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil { // its text could quote a secret
		err = errors.New("the URL's options are malformed: write ?name=value&name=value")
	}
	return &Options{scheme: u.Scheme, given: given, settings: map[string]string{}, err: err}
}

// String reads an option that takes any text.
func (o *Options) String(name, fallback string) string {
	return readOption(o, name, fallback, "text", func(text string) (string, bool) { return text, true })
}

// Choice reads an option that takes its fallback or one of the others, in any letter case.
func (o *Options) Choice(name, fallback string, others ...string) string {
	choices := append([]string{fallback}, others...)
	return readOption(o, name, fallback, "one of "+strings.Join(choices, ", "), func(text string) (string, bool) {
		at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		return choices[max(at, 0)], at >= 0
	})
}

// Int reads a whole number between two bounds, both allowed.
func (o *Options) Int(name string, fallback, least, most int) int {
	return readOption(o, name, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		value, err := strconv.Atoi(text)
		return value, err == nil && least <= value && value <= most
	})
}

// Duration reads a duration between two bounds, both allowed.
func (o *Options) Duration(name string, fallback, least, most time.Duration) time.Duration {
	return readOption(o, name, fallback, fmt.Sprintf("a duration from %v to %v, with its unit", least, most), func(text string) (time.Duration, bool) {
		value, err := time.ParseDuration(text)
		return value, err == nil && least <= value && value <= most
	})
}

// Bool reads true or false.
func (o *Options) Bool(name string, fallback bool) bool {
	return readOption(o, name, fallback, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

// Settings returns every option that was asked for, with the value in force. It fails if a value
// was bad, or if the URL holds an option that nobody asked for.
func (o *Options) Settings() (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(o.given)) {
		if _, known := o.settings[name]; !known {
			names := strings.Join(slices.Sorted(maps.Keys(o.settings)), ", ")
			return nil, fmt.Errorf("unknown URL option %q: %s:// takes %s", name, o.scheme, cmp.Or(names, "none"))
		}
	}
	return o.settings, o.err
}

func readOption[T any](o *Options, name string, value T, expected string, parse func(string) (T, bool)) T {
	if texts := o.given[name]; len(texts) > 1 {
		o.err = cmp.Or(o.err, fmt.Errorf("URL option %s is given twice", name))
	} else if len(texts) == 1 {
		if parsed, ok := parse(texts[0]); ok {
			value = parsed
		} else {
			o.err = cmp.Or(o.err, fmt.Errorf("URL option %s is %q, and must be %s", name, texts[0], expected))
		}
	}
	o.settings[name] = fmt.Sprint(value)
	return value
}

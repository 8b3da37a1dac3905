package pull

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const maxFilters = 4096

// filters are MQTT-style topic filters. None at all lets everything pass.
type filters []string

func (f filters) pass(topic []byte) bool {
	for _, filter := range f {
		if openbook.Matches(filter, topic) {
			return true
		}
	}
	return len(f) == 0
}

// ofFixtures widens the filters to every object and action of the fixtures that they touch.
func (f filters) ofFixtures() (widened filters) {
	for _, filter := range f {
		widened = append(widened, cmp.Or(scenarios.ReachOf(filter).Fixtures, filter))
	}
	return widened
}

type query struct {
	since    uint64
	hasSince bool
	filters  filters
}

// admitEntities reports whether any filter can pass openbook/v1/publisher/sport/object/id/action.
// A follower's cannot, and its snapshot is then spared sorting every team and player.
func (f filters) admitEntities() bool {
	return len(f) == 0 || slices.ContainsFunc(f, func(filter string) bool { return scenarios.ReachOf(filter).Entities })
}

func parseQuery(raw string) (q query, err error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, fmt.Errorf("the query cannot be read: %w", err)
	}
	for name := range values {
		if name != "since" && name != "filter" {
			return q, fmt.Errorf("%.40q is not a parameter; there are since and filter", name)
		}
	}
	if q.filters = values["filter"]; len(q.filters) > maxFilters {
		return q, fmt.Errorf("a request may have at most %d filters", maxFilters)
	}
	for _, filter := range q.filters {
		if err := scenarios.CheckFilter(filter); err != nil {
			return q, fmt.Errorf("filter %.80q %w (in a URL, + is %%2B and # is %%23)", filter, err)
		}
	}
	switch cursors := values["since"]; len(cursors) {
	case 0:
		return q, nil
	case 1:
		return q, q.setSince(cursors[0])
	default:
		return q, errors.New("since is given more than once")
	}
}

func (q *query) setSince(text string) (err error) {
	q.hasSince = true
	if q.since, err = strconv.ParseUint(text, 10, 64); err != nil {
		return fmt.Errorf("%.40q is not a sequence: since takes a whole number from 0, never a time", text)
	}
	return nil
}

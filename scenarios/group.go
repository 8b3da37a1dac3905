package scenarios

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	maxSubscribers = 1_000_000
	defaultBooks   = 1
)

func (s *Scenario) resolveGroups() error {
	if total := s.SubscriberCount(); total > maxSubscribers {
		return errorAt("subscribers", "must be at most %d in all, not %d", maxSubscribers, total)
	}
	// A login is given to a role or to a group by name, so the roles' names are taken.
	taken := map[string]bool{"publishers": true, "subscribers": true}
	for i := range s.Subscribers {
		group, path := &s.Subscribers[i], item("subscribers", i)
		if group.Name == "" && len(s.Subscribers) == 1 {
			group.Name = "all"
		}
		group.Name = cmp.Or(group.Name, fmt.Sprintf("group-%d", i+1))
		name := strings.ToLower(group.Name)
		if taken[name] || strings.ContainsAny(name, "\t\n") {
			return errorAt(child(path, "name"), "%q cannot be used: each group needs a one-line name of its own, other than publishers and subscribers", group.Name)
		}
		taken[name] = true
		group.Books = min(cmp.Or(group.Books, defaultBooks), group.Count)
		if group.Shared {
			group.Books = 0
		}
		err := cmp.Or(s.checkInterest(group, path), s.checkEvents(group, path), s.checkThresholds(group.Thresholds, child(path, "thresholds")))
		if err != nil {
			return err
		}
	}
	return nil
}

// checkInterest checks what the group subscribes to.
func (s *Scenario) checkInterest(group *Group, path string) error {
	switch {
	case group.Follow > s.Fixtures:
		return errorAt(child(path, "follow"), "is more than the scenario's %d fixtures", s.Fixtures)
	case group.Follow > 0 && len(group.Filters) > 0:
		return errorAt(child(path, "follow"), "follow and filters both choose the topics; keep one")
	case group.Follow > 0 && group.Shared:
		return errorAt(child(path, "follow"), "the members of a shared group take the same topics, so they cannot each follow their own")
	case group.Recover && group.Shared:
		return errorAt(child(path, "recover"), "a member of a shared group cannot tell what it missed")
	}
	for i, filter := range group.Filters {
		filterPath := item(child(path, "filters"), i)
		if err := CheckFilter(filter); err != nil {
			return errorAt(filterPath, "%.80q %w", filter, err)
		}
		if group.Recover && !ReachOf(filter).WholeFixtures {
			return errorAt(filterPath, "recover needs every message of a fixture, as openbook/v1/+/soccer/# gives; %q takes only some", filter)
		}
	}
	return nil
}

// checkEvents keeps joins, pauses and reconnects inside the window, and each list in order.
func (s *Scenario) checkEvents(group *Group, path string) error {
	if err := s.checkInWindow(child(path, "joinAt"), group.JoinAt, group.JoinOver); err != nil {
		return err
	}
	var absences []Pause
	for _, reconnect := range group.Reconnects {
		absences = append(absences, Pause{reconnect.At, reconnect.For})
	}
	return cmp.Or(s.checkSpans(group.Pauses, child(path, "pauses")), s.checkSpans(absences, child(path, "reconnects")))
}

func (s *Scenario) checkSpans(spans []Pause, path string) error {
	for i, span := range spans {
		if err := s.checkInWindow(item(path, i), span.At, span.For); err != nil {
			return err
		}
		if i > 0 && span.At < spans[i-1].At+spans[i-1].For {
			return errorAt(item(path, i), "starts before the one above it has ended")
		}
	}
	return nil
}

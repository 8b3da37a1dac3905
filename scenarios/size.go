package scenarios

import "fmt"

// CheckSize refuses a scenario whose share for each of some processes would take more than a few
// gigabytes.
func (s *Scenario) CheckSize(processes int) error {
	publishers, subscribers := float64(s.Publishers), float64(s.SubscriberCount())
	publishing := min(float64(processes), publishers)
	for _, size := range []struct {
		what        string
		share, most float64
	}{
		{"fixtures", float64(s.Fixtures) / publishing, 100_000},
		{"fixtures times sources", float64(s.Fixtures*s.Sources) / publishing, 400_000},
		{"publishers", publishers / publishing, 10_000},
		{"subscribers", subscribers / float64(processes), 100_000},
		{"subscribers times publishers", subscribers * publishers / float64(processes), 20_000_000},
	} {
		if size.share > size.most {
			return fmt.Errorf("one process holds at most %.0f %s, and this would be %.0f: use fewer, or a fleet with more workers and publishers", size.most, size.what, size.share)
		}
	}
	return nil
}

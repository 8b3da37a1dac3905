package pull

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/scenarios"
)

// Source is the catchup.Source that asks every worker's server over HTTP.
type Source struct {
	scenario     *scenarios.Scenario
	publisherIDs []string
	workers      []*Client // those that publish; publishers are dealt to them in turn
}

// NewSource makes a source from the URLs of the workers that publish, by index. It connects only when asked.
func NewSource(network Network, s *scenarios.Scenario, publisherIDs, urls []string) *Source {
	source := &Source{scenario: s, publisherIDs: publisherIDs}
	for _, address := range urls {
		source.workers = append(source.workers, NewClient(network, address))
	}
	return source
}

func (s *Source) workerOf(publisher int) *Client { return s.workers[publisher%len(s.workers)] }

// Since is Client.Since for a publisher's index.
func (s *Source) Since(ctx context.Context, publisher int, after uint64, filters []string, each func([]byte)) (uint64, error) {
	return s.workerOf(publisher).Since(ctx, s.publisherIDs[publisher], after, filters, each)
}

// Snapshot is Client.Snapshot for a publisher's index.
func (s *Source) Snapshot(ctx context.Context, publisher int, filters []string, each func([]byte)) (uint64, error) {
	return s.workerOf(publisher).Snapshot(ctx, s.publisherIDs[publisher], filters, each)
}

// Tally adds up what every worker has numbered so far.
func (s *Source) Tally(ctx context.Context, slots []int) (*audience.Tally, error) {
	query := url.Values{}
	for _, slot := range slots {
		query.Add("slot", strconv.Itoa(slot))
	}
	total := audience.NewTally(s.scenario)
	for _, worker := range s.workers {
		response, err := worker.get(ctx, worker.baseURL+"/tally?"+query.Encode())
		if err != nil {
			return nil, err
		}
		var part audience.Tally
		err = json.NewDecoder(response.Body).Decode(&part)
		_ = response.Body.Close()
		if err != nil {
			return nil, fmt.Errorf("reading the tally of %s: %w", worker.baseURL, err)
		}
		total.Merge(&part)
	}
	return &total, nil
}

// Close closes the idle connections.
func (s *Source) Close() {
	for _, worker := range s.workers {
		worker.Close()
	}
}

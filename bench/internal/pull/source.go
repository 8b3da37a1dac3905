package pull

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"github.com/tickstorm/tickstorm/bench/internal/audience"
	"github.com/tickstorm/tickstorm/scenarios"
)

// Source is the catchup.Source that asks every worker's server over HTTP.
type Source struct {
	network      Network
	scenario     *scenarios.Scenario
	publisherIDs []string
	workers      []*Client // those that publish; publishers are dealt to them in turn
}

// NewSource makes a source that does not know its workers yet.
func NewSource(network Network, s *scenarios.Scenario, publisherIDs []string) *Source {
	return &Source{network: network, scenario: s, publisherIDs: publisherIDs}
}

// Locate gives the URLs of the workers that publish, by index. They are connected to only when asked.
func (s *Source) Locate(urls []string) {
	for _, address := range urls {
		s.workers = append(s.workers, NewClient(s.network, address))
	}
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
		var part audience.Tally
		if err := worker.ask(ctx, "/tally?"+query.Encode(), &part); err != nil {
			return nil, err
		}
		total.Merge(&part)
	}
	return &total, nil
}

// Ask sends a GET to the worker of a publisher, and decodes the JSON that it answers.
func (s *Source) Ask(ctx context.Context, publisher int, path string, answer any) error {
	return s.workerOf(publisher).ask(ctx, path, answer)
}

func (c *Client) ask(ctx context.Context, path string, answer any) error {
	response, err := c.get(ctx, c.baseURL+path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(body, answer)
	}
	if err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.baseURL, err)
	}
	return nil
}

// Close closes the idle connections.
func (s *Source) Close() {
	for _, worker := range s.workers {
		worker.Close()
	}
}

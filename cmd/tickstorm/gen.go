package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tickstorm/tickstorm/synth"
)

func newGenCommand() *cobra.Command {
	var (
		workload   workloadFlags
		connection connectionFlags
		replay     replayFlags
		topics     bool
		bookPath   string
	)
	cmd := &cobra.Command{
		Use:   "gen [SCENARIO]",
		Short: "Write the feed to stdout as JSON lines",
		Long: `Write a scenario's feed to stdout, one OpenBook message a line, as fast as it can be made.
One seed always gives the same bytes. There is no warm-up.`,
		Example: `  tickstorm gen smoke

  # Ten minutes of one tennis match, tick by tick, each line after its topic
  tickstorm gen --sports tennis --fixtures 1 --speed 1 --conflate 0 --duration 10m --topics

  # With an answer key for your own decoder and merge code
  tickstorm gen smoke --book book.jsonl > feed.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			base, err := replay.baseScenario(cmd, args)
			if err != nil {
				return err
			}
			s, err := workload.override(base)
			if err != nil {
				return err
			}
			s.Warmup, s.Subscribers = 0, nil
			if err := s.CheckSize(1); err != nil {
				return err
			}
			options := synth.Options{PublisherID: connection.shared.PublisherID}
			if options.Codec, err = connection.parseCodec(); err != nil {
				return err
			}
			recorded, err := replay.open(cmd, s)
			if err != nil {
				return err
			}
			defer replay.close(cmd)
			newFeed := func(publisher int, o synth.Options) (*synth.Feed, error) { return synth.NewFeed(s, publisher, o) }
			if recorded != nil {
				newFeed = recorded.Feed
			}
			feeds := make([]*synth.Feed, s.Publishers)
			for publisher := range feeds {
				if feeds[publisher], err = newFeed(publisher, options); err != nil {
					return err
				}
			}
			surviveClosedPipes()
			return generate(stoppable{cmd.Context(), cmd.OutOrStdout()}, feeds, topics, bookPath)
		},
	}
	cmd.Flags().BoolVar(&topics, "topics", false, "start each line with its topic and a space")
	cmd.Flags().StringVar(&bookPath, "book", "", "also write every fixture's final state to a new `FILE`")
	workload.register(cmd, "rate", "speed", "fixtures", "sports", "sources", "conflate", "duration", "publishers", "heartbeat", "seed")
	cmd.Flags().Lookup("duration").Usage = "the feed's own length `D`, which its datePublished values span"
	replay.register(cmd)
	connection.register(cmd, "codec", "publisher-id")
	return cmd
}

func generate(w io.Writer, feeds []*synth.Feed, topics bool, bookPath string) error {
	if bookPath == "" {
		return unlessPipeClosed(synth.WriteLines(w, feeds, topics))
	}
	// The file comes first, so that a bad path is found before any of the feed is written.
	return writeNamedFile("book", bookPath, func(file io.Writer) error {
		if err := synth.WriteLines(w, feeds, topics); err != nil {
			return fmt.Errorf("%s was not written, because the feed did not reach its end: %w", bookPath, err)
		}
		book := bufio.NewWriter(file)
		var err error
		for _, feed := range feeds {
			err = errors.Join(err, feed.WriteBook(book))
		}
		return errors.Join(err, book.Flush())
	})
}

// stoppable is a writer that fails once its context is cancelled.
type stoppable struct {
	ctx context.Context
	io.Writer
}

func (s stoppable) Write(data []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Writer.Write(data)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/results/report"
	"github.com/tickstorm/tickstorm/scenarios"
	"github.com/tickstorm/tickstorm/synth/replay"
)

// stalledInput is how long a replay waits for one read of its recording.
const stalledInput = time.Minute

// replayFlags put a recording in place of the simulator.
type replayFlags struct {
	path, from, to        string
	keepIdentity, skipBad bool
	recordings            []*replay.Recording
	pipeTaken             bool
}

func (r *replayFlags) register(cmd *cobra.Command) {
	addSection(cmd, "Replay", func(flags *pflag.FlagSet) {
		flags.StringVar(&r.path, "replay", "", "play the OpenBook or Betfair recording in `FILE` (plain, .gz or .bz2; - is stdin); --fixtures N plays N copies")
		flags.StringVar(&r.from, "from", "", "start at `T`: a time into the recording, such as 1h15m, or a date and time")
		flags.StringVar(&r.to, "to", "", "stop before `T`")
		flags.BoolVar(&r.keepIdentity, "keep-identity", false, "publish under the recorded publisher's id, so that old prices look live")
		flags.BoolVar(&r.skipBad, "skip-bad", false, "count bad records and go on")
	})
}

// baseScenario loads the scenario that the arguments name, and suits it to a replay if there is one.
func (r *replayFlags) baseScenario(cmd *cobra.Command, args []string) (*scenarios.Scenario, error) {
	flags := cmd.Flags()
	refused, why := []string{"from", "to", "keep-identity", "skip-bad"}, "needs --replay"
	if flags.Changed("replay") {
		refused, why = []string{"sports", "sources", "conflate", "book"}, "is for the simulator, and cannot go with --replay"
	}
	sweeps, _ := flags.GetStringArray("sweep") // none on a command without the flag
	for _, name := range refused {
		if flags.Changed(name) || slices.ContainsFunc(sweeps, func(sweep string) bool { return strings.HasPrefix(sweep, name+"=") }) {
			return nil, fmt.Errorf("--%s %s", name, why)
		}
	}
	s, err := loadScenario(args)
	if err != nil || !flags.Changed("replay") {
		return s, err
	}
	if r.path == "" {
		return nil, errors.New("--replay is empty; give a file, or - for stdin")
	}
	if len(args) == 0 {
		s.Name, s.Description = "replay", ""
	}
	length := s.Duration
	if s = bench.ForReplay(s); flags.Changed("duration") {
		s.Duration = length // which the flag then stretches, with the scripted events
	}
	return s, nil
}

// open gives the replay for a resolved scenario, or nil for the simulator.
func (r *replayFlags) open(cmd *cobra.Command, s *scenarios.Scenario) (_ *bench.Replay, err error) {
	if r.path == "" {
		return nil, nil
	}
	recording := &replay.Recording{
		Name: filepath.Base(r.path), Copies: s.Fixtures, KeepIdentity: r.keepIdentity, SkipBad: r.skipBad,
		Open: func() (io.ReadCloser, error) { return r.input(cmd) },
	}
	if r.path == "-" {
		recording.Name = "stdin"
	}
	if s.Fixtures == s.Publishers { // it may have been raised to give each publisher a match
		recording.Copies, _ = strconv.Atoi(cmd.Flags().Lookup("fixtures").Value.String())
	}
	for name, mark := range map[string]*replay.Mark{"from": &recording.From, "to": &recording.To} {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			if *mark, err = replay.ParseMark(flag.Value.String()); err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	if cmd.Flags().Changed("to") && recording.To == (replay.Mark{}) {
		return nil, errors.New("--to 0 leaves nothing to replay")
	}
	r.recordings = append(r.recordings, recording)
	return bench.ReplayOf(recording, s), nil
}

// close ends the replays, and says what was wrong with the recording.
func (r *replayFlags) close(cmd *cobra.Command) {
	var worst replay.Damage
	for _, recording := range r.recordings {
		recording.Close()
		if damage := recording.Damage(); damage.Skipped > worst.Skipped || damage.Cut {
			worst = damage
		}
	}
	if worst.Skipped > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Bad records skipped: %d. The first: %s\n", worst.Skipped, report.Printable(worst.First.Error()))
	}
	if worst.Cut {
		fmt.Fprintln(cmd.ErrOrStderr(), "The recording is cut short, and was replayed up to the cut.")
	}
}

func (r *replayFlags) input(cmd *cobra.Command) (io.ReadCloser, error) {
	if r.path == "-" {
		return r.stream(cmd, io.NopCloser(cmd.InOrStdin()))
	}
	if info, err := os.Stat(r.path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("--replay: %s is a folder; name one recording", r.path)
	}
	file, err := os.Open(r.path)
	if err != nil {
		return nil, fmt.Errorf("--replay: %w", err)
	}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return r.stream(cmd, file)
	}
	return patient(cmd.Context(), file), nil
}

// stream guards input that cannot be read from its start again.
func (r *replayFlags) stream(cmd *cobra.Command, in io.ReadCloser) (io.ReadCloser, error) {
	if r.pipeTaken {
		return nil, errors.Join(errors.New("--replay: a pipe can be read only once; for several publishers or runs, name a file"), in.Close())
	}
	r.pipeTaken = true
	return patient(cmd.Context(), in), nil
}

// patient reads through a pipe that Ctrl-C or a stall can close, since a read of stdin cannot
// itself be interrupted.
func patient(ctx context.Context, in io.ReadCloser) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		defer in.Close()
		defer context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })()
		_, err := io.Copy(writer, stallGuard{in, writer})
		writer.CloseWithError(err)
	}()
	return reader
}

type stallGuard struct {
	io.Reader
	pipe *io.PipeWriter
}

func (g stallGuard) Read(buffer []byte) (int, error) {
	defer time.AfterFunc(stalledInput, func() { g.pipe.CloseWithError(fmt.Errorf("no input came for %v", stalledInput)) }).Stop()
	return g.Reader.Read(buffer)
}

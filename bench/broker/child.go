package broker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"github.com/tickstorm/tickstorm/bench/internal/lifeline"
)

const childStartLimit = 30 * time.Second

// StartChild runs a broker in a process of its own, which keeps its garbage and its goroutines out
// of a measurement. The command must print the broker's URL as its first line, and stop when its
// standard input ends.
func StartChild(ctx context.Context, command *exec.Cmd) (url string, stop func(), err error) {
	stdout, err := command.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	child, err := lifeline.Start(command)
	if err != nil {
		return "", nil, err
	}
	stop = func() { lifeline.Stop(child) }
	starting, cancel := context.WithTimeout(ctx, childStartLimit)
	defer cancel()
	defer context.AfterFunc(starting, child.Kill)()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		return "", nil, cmp.Or(starting.Err(), errors.New("its process ended before it was listening"))
	}
	return strings.TrimSpace(line), stop, nil
}

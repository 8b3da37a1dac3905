package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

// tailBytes is how much of a failed command's output goes into the error.
const tailBytes = 2000

var errTooMuchOutput = fmt.Errorf("it printed more than %d MiB", maxInputBytes>>20)

// Shell makes a Command of a line for sh, or for cmd.exe on Windows. A run that outlasts the
// timeout is killed, with the processes that it started, and fails.
func Shell(line string, timeout time.Duration) Command {
	return func(ctx context.Context) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var stdout, stderr boundedOutput
		command := shellCommand(ctx, line)
		command.Stdout, command.Stderr, command.WaitDelay = &stdout, &stderr, 5*time.Second
		err := command.Run()
		if err == nil {
			return stdout, nil
		}
		switch {
		case max(len(stdout), len(stderr)) > maxInputBytes:
			return nil, errTooMuchOutput // the command died of its closed pipe
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			err = fmt.Errorf("still running after %v; raise --timeout if it needs longer", timeout)
		}
		if said := bytes.TrimSpace(append(stdout.tail(), stderr.tail()...)); len(said) > 0 {
			err = fmt.Errorf("%w; its output ended:\n%s", err, said)
		}
		return stdout, err
	}
}

type boundedOutput []byte

func (b *boundedOutput) Write(p []byte) (int, error) {
	if *b = append(*b, p...); len(*b) > maxInputBytes {
		return len(p), errTooMuchOutput
	}
	return len(p), nil
}

func (b boundedOutput) tail() []byte { return bytes.Clone(b[max(len(b)-tailBytes, 0):]) }

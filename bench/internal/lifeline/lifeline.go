// Package lifeline starts child processes that stop when their standard input ends. That happens
// however the parent ends, so no child is left behind.
package lifeline

import (
	"io"
	"os/exec"
	"time"
)

// stopLimit is how long a child has to stop by itself.
const stopLimit = 5 * time.Second

// Child is a running process.
type Child struct {
	command *exec.Cmd
	stdin   io.Closer
}

// Start starts a command, whose standard input must not be set.
func Start(command *exec.Cmd) (*Child, error) {
	stdin, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	return &Child{command, stdin}, nil
}

// Release asks the child to stop, and does not wait.
func (c *Child) Release() { _ = c.stdin.Close() }

// Kill ends the child at once.
func (c *Child) Kill() { _ = c.command.Process.Kill() } // it fails only when the child has ended already

// Stop asks children to stop, kills those that do not, and waits for them all.
func Stop(children ...*Child) {
	for _, c := range children {
		c.Release()
		defer time.AfterFunc(stopLimit, c.Kill).Stop()
	}
	for _, c := range children {
		_ = c.command.Wait() // a child that died shows in the run's result
	}
}

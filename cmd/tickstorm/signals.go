package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// echoWindow tells a second Ctrl-C from an echo of the first: timeout(1) signals the process and
// then its group.
const echoWindow = 250 * time.Millisecond

// interruptible returns a context that Ctrl-C, SIGTERM or SIGHUP cancels. A second Ctrl-C or
// SIGTERM exits at once.
func interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // asking for it would undo nohup(1)
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		first := time.Now()
		surviveClosedPipes() // whoever was reading may have had the same signal
		cancel()
		for next := range signals {
			// A lost terminal hangs up through both the shell and the kernel, and neither means haste.
			if next != syscall.SIGHUP && time.Since(first) > echoWindow {
				os.Exit(int(exitInterrupted))
			}
		}
	}()
	return ctx
}

// ignoreInterrupts is for a child process, which its parent stops.
func ignoreInterrupts() { signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) }

// surviveClosedPipes turns a write to a closed stdout or stderr from death into an error.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// unlessPipeClosed drops the error of writing to a reader that has seen enough, such as head(1).
func unlessPipeClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

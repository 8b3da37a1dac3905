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

// interruptible returns a context that Ctrl-C or SIGTERM cancels. A second one exits at once.
func interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		first := time.Now()
		cancel()
		for range signals {
			if time.Since(first) > echoWindow {
				os.Exit(int(exitInterrupted))
			}
		}
	}()
	return ctx
}

// surviveClosedPipes turns a write to a closed stdout or stderr from death into an error.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// unlessPipeClosed drops the error of writing to a reader that has seen enough, such as head(1).
func unlessPipeClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

//go:build unix

package testserver

import (
	"os"
	"syscall"
)

// ownTree gives a server its own process group, since some are scripts that start the real one.
func ownTree() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killTree(process *os.Process) { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) }

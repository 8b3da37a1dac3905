package testserver

import (
	"os"
	"syscall"
)

func ownTree() *syscall.SysProcAttr { return nil }

func killTree(process *os.Process) { _ = process.Kill() }

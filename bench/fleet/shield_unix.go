//go:build unix

package fleet

import (
	"os/exec"
	"syscall"
)

// shieldFromInterrupt keeps the terminal's Ctrl-C from a kubectl that still has a result to bring back.
func shieldFromInterrupt(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

package testserver

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Redis starts Redis with nothing saved to disk. It admits anyone, unless the extra lines of
// configuration say otherwise.
func Redis(t testing.TB, extraConfig ...string) *Server {
	t.Helper()
	port := FreePort(t)
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\nsave \"\"\ndir %q\n%s\n", port, t.TempDir(), strings.Join(extraConfig, "\n"))
	return Start(t, Program{Name: "redis-server", Args: []string{WriteFile(t, "redis.conf", config)}, Port: port})
}

// Moto starts moto, which stands in for SQS and admits anyone.
func Moto(t testing.TB) *Server {
	t.Helper()
	port := FreePort(t)
	return Start(t, Program{
		Name: "moto_server", Args: []string{"--host", "127.0.0.1", "--port", strconv.Itoa(port)}, Port: port,
		Env: []string{"AWS_EC2_METADATA_DISABLED=true"},
	})
}

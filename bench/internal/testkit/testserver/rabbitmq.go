package testserver

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Rabbit is a running RabbitMQ. The user guest, with the password guest, may do anything.
type Rabbit struct {
	AMQP, MQTT, Management string // each a host and port
}

// RabbitMQ starts a private node with its MQTT and management plugins. That takes several seconds,
// so share one between subtests.
func RabbitMQ(t testing.TB, extraConfig ...string) Rabbit {
	t.Helper()
	// Erlang would start a port mapper that outlives it, unless one is already there.
	mapper := FreePort(t)
	Start(t, Program{Name: "epmd", Args: []string{"-address", "127.0.0.1", "-port", strconv.Itoa(mapper)}, Port: mapper})

	folder, amqpPort, managementPort := t.TempDir(), FreePort(t), FreePort(t)
	rabbit := Rabbit{AMQP: loopback(amqpPort), MQTT: loopback(FreePort(t)), Management: loopback(managementPort)}
	config := append([]string{
		"listeners.tcp.1 = " + rabbit.AMQP, "mqtt.listeners.tcp.1 = " + rabbit.MQTT,
		"management.tcp.ip = 127.0.0.1", "management.tcp.port = " + strconv.Itoa(managementPort),
		"distribution.listener.interface = 127.0.0.1", "log.console = true", "log.file = false",
	}, extraConfig...)
	// The AMQP port opens last, after the plugins'.
	Start(t, Program{Name: rabbitLauncher(), Port: amqpPort, Env: []string{
		"HOME=" + folder, "ERL_EPMD_ADDRESS=127.0.0.1", fmt.Sprint("ERL_EPMD_PORT=", mapper),
		"RABBITMQ_NODENAME=test@localhost", fmt.Sprint("RABBITMQ_DIST_PORT=", FreePort(t)),
		"RABBITMQ_MNESIA_BASE=" + folder, "RABBITMQ_LOG_BASE=" + folder, "ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_SCHEDULER_BIND_TYPE=u", "RABBITMQ_MAX_NUMBER_OF_PROCESSES=65536",
		"RABBITMQ_CONF_ENV_FILE=" + WriteFile(t, "rabbitmq-env.conf", ""),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + WriteFile(t, "advanced.config", "[].\n"),
		"RABBITMQ_CONFIG_FILE=" + WriteFile(t, "rabbitmq.conf", strings.Join(config, "\n")+"\n"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + WriteFile(t, "enabled_plugins", "[rabbitmq_mqtt,rabbitmq_management].\n"),
	}})
	return rabbit
}

// rabbitLauncher finds RabbitMQ's own start script. On Debian the one on PATH is a link to a wrapper
// that runs the system's node, and RabbitMQ's is beside that wrapper.
func rabbitLauncher() string {
	const name = "rabbitmq-server"
	onPath, _ := exec.LookPath(name)
	linked, err := filepath.EvalSymlinks(onPath)
	if onPath == "" || err != nil {
		return name
	}
	return filepath.Join(filepath.Dir(linked), name)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

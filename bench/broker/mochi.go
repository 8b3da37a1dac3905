package broker

import (
	"log/slog"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"

	"github.com/tickstorm/tickstorm/bench/internal/embedded"
	"github.com/tickstorm/tickstorm/bench/internal/mqttwire"
	"github.com/tickstorm/tickstorm/bench/internal/tcpserver"
)

// Mochi drops what does not fit a client's queue, and allocates the whole queue on connecting. So
// the first clients get a deep one, and a crowd gets what queueBudget leaves.
const (
	deepestQueue    = 65536
	shallowestQueue = 1024
	queueBudget     = 64 * deepestQueue
)

const connectTimeout = 30 * time.Second

// mochiHost feeds connections to mochi itself, since mochi's listeners can deadlock on closing.
// It is also mochi's only hook.
type mochiHost struct {
	mochi.HookBase
	server   *mochi.Server
	received counter
	clients  atomic.Int32
	sizing   sync.Mutex // held from setting a client's queue size until mochi has used it

	// fanOut is read-locked while a message is passed to subscribers, and locked while a session
	// moves to a new connection. Mochi alone would lose, repeat or reorder what arrives meanwhile.
	fanOut   sync.RWMutex
	arrivals atomic.Int64
}

func startMochi(address string) (embedded.Server, error) {
	capabilities := mochi.NewDefaultServerCapabilities()
	capabilities.MaximumInflight = math.MaxUint16
	capabilities.MaximumPacketSize = mqttwire.MaxPacketBytes
	capabilities.Compatibilities.NoInheritedPropertiesOnAck = true
	host := &mochiHost{server: mochi.New(&mochi.Options{
		Capabilities:             capabilities,
		ClientNetReadBufferSize:  8 << 10,
		ClientNetWriteBufferSize: 32 << 10,
		Logger:                   slog.New(slog.DiscardHandler),
		SysTopicResendInterval:   math.MaxInt32, // each refresh of $SYS stops the world
	})}
	if err := host.server.AddHook(host, nil); err != nil {
		return embedded.Server{}, err
	}
	if err := host.server.Serve(); err != nil {
		return embedded.Server{}, err
	}
	listener, err := tcpserver.Listen(address, host.serve)
	if err != nil {
		host.server.Close()
		return embedded.Server{}, err
	}
	return embedded.Server{Address: listener.Address(), Counts: host.received.load, Stop: func() {
		listener.Close()
		host.server.Close()
	}}, nil
}

func (h *mochiHost) serve(socket net.Conn) {
	crowd := h.clients.Add(1)
	defer h.clients.Add(-1)
	_ = socket.SetReadDeadline(time.Now().Add(connectTimeout))
	h.sizing.Lock()
	conn := newMochiConn(socket, h.sizing.Unlock)
	defer conn.finish()
	h.server.Options.Capabilities.MaximumClientWritesPending = min(max(queueBudget/crowd, shallowestQueue), deepestQueue)
	_ = h.server.EstablishConnection("tcp", conn) // the client is told what went wrong
}

// Package websocket is a client for RFC 6455, without extensions. Unlike a general library it
// hands over every frame that one read brought, and writes a whole batch in one call.
package websocket

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const (
	acceptSuffix     = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
	maxResponseBytes = 1 << 20
)

// StatusError is the HTTP status of a server that did not switch protocols.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Open turns a stream into a WebSocket, and closes it on failure. It adds to the header. The
// context bounds the handshake only.
func Open(ctx context.Context, stream net.Conn, target *url.URL, header http.Header, subprotocol string) (*Conn, error) {
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	early, err := shakeHands(stream, target, header, subprotocol)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	c := &Conn{Conn: stream}
	c.buffer.Unread = early
	return c, nil
}

// shakeHands returns whatever came behind the response.
func shakeHands(stream net.Conn, target *url.URL, header http.Header, subprotocol string) (early []byte, err error) {
	var nonce [16]byte
	rand.Read(nonce[:])
	key := base64.StdEncoding.EncodeToString(nonce[:])
	header.Set("Connection", "Upgrade")
	header.Set("Upgrade", "websocket")
	header.Set("Sec-WebSocket-Version", "13")
	header.Set("Sec-WebSocket-Key", key)
	if subprotocol != "" {
		header.Set("Sec-WebSocket-Protocol", subprotocol)
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: header}
	if err := request.Write(stream); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(stream, maxResponseBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // closing would wait for the rest of a refusal
	if err != nil {
		return nil, err
	}
	accept, chosen := sha1.Sum([]byte(key+acceptSuffix)), response.Header.Get("Sec-WebSocket-Protocol")
	switch got := response.Header; {
	case response.StatusCode != http.StatusSwitchingProtocols:
		return nil, StatusError(response.StatusCode)
	case !hasToken(got, "Upgrade", "websocket"), !hasToken(got, "Connection", "upgrade"):
		return nil, errors.New("the server switched to something other than WebSocket")
	case got.Get("Sec-WebSocket-Accept") != base64.StdEncoding.EncodeToString(accept[:]):
		return nil, errors.New("the server's Sec-WebSocket-Accept is wrong")
	case got.Get("Sec-WebSocket-Extensions") != "", chosen != "" && !strings.EqualFold(chosen, subprotocol):
		return nil, errors.New("the server chose a WebSocket extension or subprotocol that was not offered")
	}
	return reader.Peek(reader.Buffered())
}

func hasToken(header http.Header, name, token string) bool {
	for each := range strings.SplitSeq(strings.Join(header.Values(name), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(each), token) {
			return true
		}
	}
	return false
}

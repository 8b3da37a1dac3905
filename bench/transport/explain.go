package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// ErrExhausted is wrapped by errors that come from a limit of the generator's machine, and so say
// nothing about the broker.
var ErrExhausted = errors.New("the generator reached its own limit")

// ErrClosed is what a publisher's methods return after Close.
var ErrClosed = net.ErrClosed

// Refusedf makes an error that wraps ErrRefused, without adding to its words.
func Refusedf(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...)}
}

type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, ErrRefused} }

// Explain words the failure of a step, such as "publish to topic odds". It gives nil for nil. The
// refusal function returns the service's answer if trying again would meet the same one, and else nil.
func Explain(service, step string, err error, refusal func(error) error) error {
	if err == nil {
		return nil
	}
	if answer := refusal(err); answer != nil {
		return Refusedf("%s refused to %s: %w", service, step, answer)
	}
	return fmt.Errorf("cannot %s: %w", step, err)
}

func explainDial(err error, address string, source net.Addr) error {
	dns, unresolved := errors.AsType[*net.DNSError](err)
	call, fromSystem := errors.AsType[*os.SyscallError](err)
	switch {
	case errors.Is(err, errnoProcessFiles), errors.Is(err, syscall.ENFILE):
		return fmt.Errorf("%w of open files%s: raise it with ulimit -n, or use fewer connections", ErrExhausted, openFileLimit())
	case errors.Is(err, errnoAddressUnavailable) && fromSystem && call.Syscall == "bind":
		return Refusedf("source address %s does not belong to this machine", source.(*net.TCPAddr).IP)
	case errors.Is(err, errnoAddressUnavailable), errors.Is(err, errnoAddressInUse):
		return fmt.Errorf("%w of local ports towards %s: add source addresses, widen the port range, or use fewer connections", ErrExhausted, address)
	case errors.Is(err, errnoConnectionRefused):
		return fmt.Errorf("nothing is listening at %s (start the broker, or check the host and port): %w", address, errnoConnectionRefused)
	case unresolved:
		return fmt.Errorf("cannot find the host of %s: %w", address, dns)
	}
	return fmt.Errorf("cannot reach %s: %w", address, err)
}

// explainTLS returns nil for an error that did not come from TLS.
func explainTLS(err error, address string) error {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return Refusedf("%s does not speak TLS: use the plain scheme, or the broker's TLS port", address)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return Refusedf("the certificate of %s is signed by an unknown authority: give its CA file", address)
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Refusedf("the certificate of %s is not valid: %w", address, invalid.Err)
	}
	// The type of a received alert is not exported, but crypto/tls gives it an operation of its own.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return Refusedf("%s refused the TLS connection (%w): check that you give a client certificate which it trusts", address, alert.Err)
	}
	return nil
}

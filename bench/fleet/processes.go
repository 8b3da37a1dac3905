package fleet

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"

	"github.com/tickstorm/tickstorm/bench/internal/lifeline"
	"github.com/tickstorm/tickstorm/bench/internal/monitor"
	"github.com/tickstorm/tickstorm/results"
)

// LifelineVariable is set for a local worker, which is to stop when its standard input ends.
// That happens however its parent does.
const LifelineVariable = "TICKSTORM_FLEET_LIFELINE"

// processes runs the workers on this machine.
type processes struct {
	command  []string
	orders   *orders
	children []child
}

type child struct {
	*lifeline.Child
	pipe   *os.File
	output io.Reader
}

func (p *processes) start(ctx context.Context) error {
	if len(p.command) == 0 {
		return errors.New("a local fleet needs the command that starts a worker")
	}
	if err := monitor.CheckTemporaryFolder(); err != nil {
		return err
	}
	if err := p.spawn(0, "127.0.0.1:0"); err != nil {
		return err
	}
	lead := &p.children[0]
	starting, cancel := context.WithTimeout(ctx, p.orders.StartTimeout)
	defer cancel()
	defer context.AfterFunc(starting, func() { _ = lead.pipe.Close() })()
	buffered := bufio.NewReader(lead.pipe)
	first, _ := buffered.ReadBytes('\n')
	lead.output = io.MultiReader(bytes.NewReader(first), buffered)
	var announced line
	_ = json.Unmarshal(first, &announced) // anything but an address is read again by follow, and explained
	for index := 1; index < p.orders.Workers && announced.Listening != ""; index++ {
		if err := p.spawn(index, announced.Listening); err != nil {
			return err
		}
	}
	return nil
}

func (p *processes) spawn(index int, lead string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer writer.Close()
	command := exec.Command(p.command[0], p.command[1:]...)
	command.Stdout, command.Stderr = writer, writer
	command.Env = append(os.Environ(),
		ordersVariable+"="+p.orders.public(), tokenVariable+"="+p.orders.token, credentialsVariable+"="+p.orders.secret(),
		leadVariable+"="+lead, hostVariable+"=127.0.0.1", indexVariable+"="+strconv.Itoa(index), LifelineVariable+"=stdin")
	started, err := lifeline.Start(command)
	if err != nil {
		return errors.Join(err, reader.Close())
	}
	p.children = append(p.children, child{started, reader, reader})
	return nil
}

func (p *processes) follow(ctx context.Context, index int, read func(io.Reader) bool) error {
	c := p.children[index]
	defer context.AfterFunc(ctx, func() { _ = c.pipe.Close() })()
	read(c.output)
	return ctx.Err()
}

func (p *processes) interrupt() {
	for _, c := range p.children {
		c.Release()
	}
}

func (p *processes) remove() *results.Leftover {
	var started []*lifeline.Child
	for _, c := range p.children {
		started = append(started, c.Child)
		defer c.pipe.Close()
	}
	lifeline.Stop(started...)
	return nil
}

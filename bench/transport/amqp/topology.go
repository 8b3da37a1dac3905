package amqp

import (
	"context"
	"fmt"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/tickstorm/tickstorm/bench/transport"
)

// queueExpiry lets the broker remove the queues of a run that was killed.
const queueExpiry = time.Hour

// administer does one job on a connection of its own.
func (b *broker) administer(ctx context.Context, job func(*connection) error) error {
	admin, err := b.connect(ctx, transport.Client{ID: "tickstorm-admin", Login: b.config.Login}, nil, job)
	if err == nil {
		admin.close()
	}
	return err
}

// ensureExchange creates the run's exchange, unless another of its workers has.
func (b *broker) ensureExchange(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.existing || b.exchangeReady {
		return nil
	}
	err := b.administer(ctx, func(admin *connection) error {
		return explain(admin.createIfMissing(&b.ownedExchanges, b.exchange,
			func() error { return b.findExchange(admin) },
			func() error { return admin.ExchangeDeclare(b.exchange, "topic", true, false, false, false, nil) },
		), "create exchange "+b.exchange)
	})
	b.exchangeReady = err == nil
	return err
}

func (b *broker) findExchange(c *connection) error {
	return c.ExchangeDeclarePassive(b.exchange, "topic", true, false, false, false, nil)
}

// createIfMissing looks first, because declaring does not say whether it created anything.
func (c *connection) createIfMissing(owned *transport.Owned, name string, find, create func() error) error {
	if err := find(); !hasCode(err, amqp091.NotFound) {
		return err
	}
	if err := c.openChannel(); err != nil {
		return err
	}
	owned.Add(name)
	err := create()
	if refusal(err) != nil {
		owned.Forget(name)
	}
	return err
}

// prepareQueue creates and binds a subscriber's queue. One that is neither shared nor persistent
// starts empty, and goes when its subscriber does.
func (b *broker) prepareQueue(admin *connection, queue string, subscription transport.Subscription) error {
	fleeting := subscription.Share == "" && !subscription.Persistent
	create := func() error {
		_, err := admin.QueueDeclare(queue, true, fleeting && b.queueType == "classic", false, false,
			amqp091.Table{amqp091.QueueTypeArg: b.queueType, amqp091.QueueTTLArg: queueExpiry.Milliseconds()})
		return err
	}
	if fleeting {
		if _, err := admin.QueueDelete(queue, false, false, false); err != nil {
			return explain(err, "create queue "+queue)
		}
	}
	find := func() error {
		_, err := admin.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	}
	if err := admin.createIfMissing(&b.ownedQueues, queue, find, create); err != nil {
		return explain(err, "create queue "+queue)
	}
	return b.rebind(admin, queue, filterChange{add: subscription.Filters})
}

type filterChange struct{ add, remove []string }

func (b *broker) rebind(c *connection, queue string, change filterChange) error {
	for _, filter := range change.add {
		key := b.bindingKey(filter)
		if err := checkKey(key); err != nil {
			return err
		}
		if err := c.QueueBind(queue, key, b.exchange, false, nil); err != nil {
			return explain(err, "subscribe to "+filter)
		}
	}
	for _, filter := range change.remove {
		if err := c.QueueUnbind(queue, b.bindingKey(filter), b.exchange, nil); err != nil {
			return explain(err, "unsubscribe from "+filter)
		}
	}
	return nil
}

func (b *broker) bindingKey(filter string) string {
	return transport.DottedFilter(b.config.TopicPrefix+filter, "#")
}

func (b *broker) Close(ctx context.Context) error {
	exchanges, queues := b.ownedExchanges.Take(), b.ownedQueues.Take()
	if len(exchanges)+len(queues) == 0 {
		return nil
	}
	err := b.administer(ctx, func(admin *connection) error {
		for _, queue := range queues {
			if _, err := admin.QueueDelete(queue, false, false, false); err != nil {
				return err
			}
		}
		for _, exchange := range exchanges {
			if err := admin.ExchangeDelete(exchange, false, false); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot remove the exchange and queues named %s*: %w", b.config.RunName(namePunctuation), err)
	}
	return nil
}

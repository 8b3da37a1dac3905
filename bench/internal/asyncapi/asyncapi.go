// Package asyncapi describes a run's servers, channels and messages as an AsyncAPI 3.0 document.
package asyncapi

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/tickstorm/tickstorm/bench/transport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

const contentType = "application/asyncapi+json"

// futureRunID stands in for the id of a run that has not started. Transports leave its letters
// alone when they make names, and the document shows it as the parameter {runId}.
const futureRunID = "futurerunid"

// run is what a document describes.
type run struct {
	Scenario, Region string
	// Publish and Subscribe describe the two sides, which are usually the same.
	Publish, Subscribe transport.Description
	// EmbeddedPortUnknown says that the target is an embedded broker that has not started.
	EmbeddedPortUnknown bool
}

// families are OpenBook's three kinds of topic.
var families = []struct{ name, topic string }{
	{"fixtures", openbook.Root + "{publisherId}/{sport}/fixture/{fixtureId}/{object}/{action}"},
	{"entities", openbook.Root + "{publisherId}/{sport}/{object}/{id}/{action}"},
	{"publishers", openbook.Root + "{publisherId}/publisher/{action}"},
}

var parameterDescriptions = map[string]string{
	"publisherId": "The publisher's id.",
	"sport":       "The sport, such as soccer.",
	"fixtureId":   "The fixture's id.",
	"object":      "What the message is about, such as odds or league.",
	"id":          "The entity's id.",
	"action":      "What the message does, such as snapshot or change.",
	"runId":       "The run's id, chosen when it starts.",
	"subscriber":  "The subscriber that the queue belongs to.",
}

var parameterSyntax = regexp.MustCompile(`\{([A-Za-z0-9_-]+)\}`)

type object = map[string]any

type reference struct {
	Ref string `json:"$ref"`
}

type channel struct {
	Address    string               `json:"address"`
	Servers    []reference          `json:"servers"`
	Parameters object               `json:"parameters,omitempty"`
	Messages   map[string]reference `json:"messages"`
	Bindings   object               `json:"bindings,omitempty"`
}

type builder struct {
	run                           run
	servers, operations, messages object
	channels                      map[string]*channel
}

// document writes a run's document. It holds no credentials, since a Description has none.
func document(run run) ([]byte, error) {
	b := builder{run, object{}, object{}, object{}, map[string]*channel{}}
	target, err := b.server(run.Publish)
	if err != nil {
		return nil, err
	}
	source, err := b.server(run.Subscribe)
	if err != nil {
		return nil, err
	}
	sourceName := "target"
	if source["host"] != target["host"] || source["protocol"] != target["protocol"] {
		sourceName = "subscribeTo"
	}
	if run.EmbeddedPortUnknown {
		target["host"] = target["host"].(string) + ":{port}"
		target["variables"] = object{"port": object{"description": "The embedded broker takes a free port when the run starts."}}
	}
	b.servers[sourceName] = source
	b.servers["target"] = target
	b.addChannels("target", "", run.Publish)
	b.addChannels(sourceName, "delivered-", run.Subscribe)
	text, err := json.MarshalIndent(struct {
		AsyncAPI           string              `json:"asyncapi"`
		Info               object              `json:"info"`
		DefaultContentType string              `json:"defaultContentType"`
		Servers            object              `json:"servers"`
		Channels           map[string]*channel `json:"channels"`
		Operations         object              `json:"operations"`
		Components         object              `json:"components"`
	}{
		"3.0.0",
		object{"title": "tickstorm " + run.Scenario, "version": openbook.Version, "description": "A simulated OpenBook odds feed."},
		transport.ContentType, b.servers, b.channels, b.operations,
		object{"messages": b.messages, "schemas": object{"envelope": envelopeSchema()}},
	}, "", "  ")
	return []byte(strings.ReplaceAll(string(text), futureRunID, "{runId}") + "\n"), err
}

func (b *builder) server(side transport.Description) (object, error) {
	address, err := url.Parse(side.URL)
	if err != nil {
		return nil, err
	}
	server := object{"host": address.Host, "protocol": side.Protocol, "x-guarantee": side.Guarantee}
	// Where the path is the channel's address, it does not belong to the server too.
	if path := address.EscapedPath(); len(path) > 1 && !strings.Contains(side.Address(families[0].topic), path) {
		server["pathname"] = path
	}
	if address.Scheme == "ws" || address.Scheme == "wss" {
		server["description"] = "MQTT over WebSocket."
	}
	if side.ProtocolVersion != "" {
		server["protocolVersion"] = side.ProtocolVersion
	}
	if len(side.Settings) > 0 {
		server["x-settings"] = side.Settings
	}
	if b.run.Region != "" {
		server["x-region"] = b.run.Region
	}
	return server, nil
}

// addChannels adds a side's addresses. Where one address takes every topic, its channel is "feed".
func (b *builder) addChannels(serverName, namePrefix string, side transport.Description) {
	server := reference{"#/servers/" + serverName}
	single := side.Address(families[0].topic) == side.Address(families[1].topic)
	for _, family := range families {
		name, address := namePrefix+family.name, side.Address(family.topic)
		if single {
			name = namePrefix + "feed"
		}
		found := b.channelAt(address)
		if found == nil {
			found = b.addChannel(name, address, side)
		}
		if !slices.Contains(found.Servers, server) {
			found.Servers = append(found.Servers, server)
		}
	}
}

func (b *builder) channelAt(address string) *channel {
	for _, known := range b.channels {
		if known.Address == address {
			return known
		}
	}
	return nil
}

func (b *builder) addChannel(name, address string, side transport.Description) *channel {
	message := b.addMessage(side)
	added := &channel{Address: address, Parameters: object{}, Messages: map[string]reference{"envelope": message}, Bindings: side.ChannelBinding}
	for _, match := range parameterSyntax.FindAllStringSubmatch(strings.ReplaceAll(address, futureRunID, "{runId}"), -1) {
		added.Parameters[match[1]] = object{"description": parameterDescriptions[match[1]]}
	}
	operation := object{"action": "send", "channel": reference{"#/channels/" + name}}
	if side.OperationBinding != nil {
		operation["bindings"] = side.OperationBinding
	}
	b.channels[name], b.operations["send-"+name] = added, operation
	return added
}

func (b *builder) addMessage(side transport.Description) reference {
	name, message := "envelope", object{"title": "OpenBook change envelope", "payload": reference{"#/components/schemas/envelope"}}
	if len(side.HeaderNames) > 0 {
		headers := object{}
		for _, header := range side.HeaderNames {
			headers[header] = object{"type": "string"}
		}
		name, message["headers"] = "envelope-with-"+side.Name+"-headers", object{"type": "object", "properties": headers}
	}
	b.messages[name] = message
	return reference{"#/components/messages/" + name}
}

// envelopeSchema comes from the type that messages are encoded from, so the two cannot drift apart.
func envelopeSchema() *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
	schema := reflector.Reflect(openbook.Envelope[object]{})
	schema.Version = "" // AsyncAPI has a dialect of its own
	return schema
}

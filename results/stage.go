package results

// Stage names a timed span of a message's journey.
type Stage string

// The stages.
const (
	SendLag     Stage = "sendLag"
	Encode      Stage = "encode"
	Transit     Stage = "transport"
	ReceiveWait Stage = "receiveWait"
	Apply       Stage = "apply"
	MergePatch  Stage = "mergePatch"
	EndToEnd    Stage = "endToEnd"
	Staleness   Stage = "staleness"
	Ack         Stage = "ack"
	Recovery    Stage = "recovery"
	Connect     Stage = "connect"
)

// StageOrder lists every stage in the order that reports show them.
var StageOrder = []Stage{EndToEnd, Staleness, SendLag, Encode, Transit, ReceiveWait, Apply, MergePatch, Ack, Recovery, Connect}

// Stages holds a latency distribution for each stage that has samples.
type Stages map[Stage]Latency

// Latency is one stage's distribution in nanoseconds. In JSON it is count, the percentiles that
// have enough samples, maxNs, and the histogram that they were read from.
type Latency struct {
	Histogram
}

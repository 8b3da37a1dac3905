package results

import (
	"fmt"
	"time"
)

// Culprit is the side that gave way.
type Culprit string

// The culprits. The broker stands for everything between publisher and subscriber.
const (
	ByBroker    Culprit = "broker"
	ByGenerator Culprit = "generator"
)

// Fault is an event that decides the verdict by itself: the broker's fails the run, and the
// generator's invalidates it. Whoever sees one records the facts, and Judge adds By and Reason.
type Fault struct {
	Kind   FaultKind `json:"kind,omitempty"` // empty in format 1, which has only By and Reason
	Detail string    `json:"detail,omitempty"`
	Group  string    `json:"group,omitempty"`
	Worker int       `json:"worker,omitempty"`
	Count  int64     `json:"count,omitempty"`
	WaitNs int64     `json:"waitNs,omitempty"`
	AtNs   int64     `json:"atNs,omitempty"` // from the start of the window, if it is known

	By     Culprit `json:"by"`
	Reason string  `json:"reason"`
}

// FaultKind says what happened. Each constant's comment names the facts that go with it.
type FaultKind string

// The kinds of fault.
const (
	Interrupted       FaultKind = "interrupted"       // Detail, unless the user did it
	ConnectionFailed  FaultKind = "connectionFailed"  // for good; Detail
	OwnLimitReached   FaultKind = "ownLimitReached"   // such as open files; Detail
	BrokerGone        FaultKind = "brokerGone"        // Detail, WaitNs
	BrokerSilent      FaultKind = "brokerSilent"      // WaitNs
	PublishersCutOff  FaultKind = "publishersCutOff"  // for a while; Detail, WaitNs
	StillArriving     FaultKind = "stillArriving"     // WaitNs after the window
	StillJoining      FaultKind = "stillJoining"      // WaitNs after the window
	StillCatchingUp   FaultKind = "stillCatchingUp"   // WaitNs after the window
	PullSideFailed    FaultKind = "pullSideFailed"    // Group, Detail
	FeedStopped       FaultKind = "feedStopped"       // a replay; Detail
	SeriesLost        FaultKind = "seriesLost"        // Detail
	SurplusDeliveries FaultKind = "surplusDeliveries" // Group, Count
	FollowedTooLate   FaultKind = "followedTooLate"   // Group

	FleetBroken      FaultKind = "fleetBroken"      // Detail
	WorkerAbsent     FaultKind = "workerAbsent"     // Worker, WaitNs
	WorkerSilent     FaultKind = "workerSilent"     // Worker, WaitNs
	WorkerLost       FaultKind = "workerLost"       // Worker, Detail
	WorkerUnreadable FaultKind = "workerUnreadable" // Worker, Detail
	PartMissing      FaultKind = "partMissing"      // Detail

	TrialNotStarted   FaultKind = "trialNotStarted"   // Detail
	TrialOverOwnLimit FaultKind = "trialOverOwnLimit" // Detail
	SearchInterrupted FaultKind = "searchInterrupted"
	SearchBrokeOff    FaultKind = "searchBrokeOff" // Detail
)

// judged gives the fault with its culprit and its sentence.
func (f Fault) judged() Fault {
	say := func(by Culprit, format string, args ...any) { f.By, f.Reason = by, fmt.Sprintf(format, args...) }
	wait := time.Duration(f.WaitNs).Round(time.Millisecond)
	const lookAtWorker = "Look at its pod or process."
	switch f.Kind {
	case Interrupted:
		how := "interrupted"
		if f.Detail != "" {
			how = "stopped (" + f.Detail + ")"
		}
		say(ByGenerator, "The run was %s, so these figures cover only a part of it.", how)
	case ConnectionFailed:
		say(ByBroker, "The run was stopped: %s.", f.Detail)
	case OwnLimitReached, PullSideFailed:
		say(ByGenerator, "The run was stopped: %s.", f.Detail)
	case BrokerGone:
		say(ByBroker, "The run was stopped: the broker went away (%s) and was not back within %s.", f.Detail, wait)
	case BrokerSilent:
		say(ByBroker, "The broker went silent: its connections stayed open, but for %s it took, confirmed and delivered nothing. Check whether it or the network froze.", wait)
	case PublishersCutOff:
		say(ByBroker, "The publishers were without the broker for %s (%s). Look in the broker's log for the cause.", wait, f.Detail)
	case StillArriving:
		say(ByBroker, "Messages were still arriving %s after the window, and the rest count as lost. Lower the load.", wait)
	case StillJoining:
		say(ByGenerator, "Subscribers were still joining %s after the window. Use fewer of them, or more workers.", wait)
	case StillCatchingUp:
		say(ByGenerator, "Subscribers were still catching up %s after the window. Use fewer of them, or more workers.", wait)
	case FeedStopped:
		say(ByGenerator, "The replay stopped early: %s.", f.Detail)
	case SeriesLost:
		say(ByGenerator, "The per-second histograms could not be kept (%s). Make room in the temporary folder.", f.Detail)
	case SurplusDeliveries:
		say(ByGenerator, "A subscriber of group %q received %d more messages than were meant for it. Check that nothing on the path replays old messages or ignores filters.", f.Group, f.Count)
	case FollowedTooLate:
		say(ByGenerator, "A follower in group %q fell a whole fixture behind and subscribed too late to the next, so its loss may not be the broker's. Use more fixtures, a lower speed or rate, or filters.", f.Group)
	case FleetBroken:
		say(ByGenerator, "The fleet fell apart: %s. Loss cannot be counted exactly.", f.Detail)
	case WorkerAbsent:
		say(ByGenerator, "Worker %d did not arrive within %s. %s", f.Worker, wait, lookAtWorker)
	case WorkerSilent:
		say(ByGenerator, "Worker %d died: nothing was heard from it for %s. %s", f.Worker, wait, lookAtWorker)
	case WorkerLost:
		say(ByGenerator, "Worker %d was lost: %s.", f.Worker, f.Detail)
	case WorkerUnreadable:
		say(ByGenerator, "Worker %d handed in a result that cannot be read (%s). %s", f.Worker, f.Detail, lookAtWorker)
	case PartMissing:
		say(ByGenerator, "A part of the run is missing, from %s.", f.Detail)
	case TrialNotStarted:
		say(ByBroker, "The trial could not start: %s.", f.Detail)
	case TrialOverOwnLimit:
		say(ByGenerator, "The trial could not start: %s.", f.Detail)
	case SearchInterrupted:
		say(ByGenerator, "The search was interrupted before it confirmed an answer.")
	case SearchBrokeOff:
		say(ByGenerator, "The search broke off before it confirmed an answer: %s.", f.Detail)
	}
	return f
}

// Leftover is something that a run created and could not remove. It does not touch the verdict.
type Leftover struct {
	Name  string `json:"name"` // its name, or a part of it
	Cause string `json:"cause"`
}

// String is the note for it.
func (l Leftover) String() string {
	return fmt.Sprintf("What the run created could not be removed (%s). Look for names that contain %s.", l.Cause, l.Name)
}

// Why a book was not checked, for Book.Unchecked.
const (
	NoSubscribers      = "there are no subscribers"
	SharedSubscription = "a shared subscription gives no member the whole book"
	PartialFixtures    = "the filter leaves out part of each fixture"
	NoDigests          = "the recording has no independent state to compare with"
	FeedUnfinished     = "the feed was stopped before its last digests"
)

package synth

import (
	"container/heap"
	"errors"
	"io"

	"github.com/tickstorm/tickstorm/scenarios"
)

// WriteLines writes fresh feeds to their ends as lines of JSON, merged by due time and dated from
// Options.Start. With topics, each line starts with its topic and a space. An unpaced feed would
// never end, so it is timed by its matches instead.
func WriteLines(w io.Writer, feeds []*Feed, topics bool) error {
	const writeBytes = 64 << 10
	var waiting byDue
	for _, f := range feeds {
		if f.pace == scenarios.Unpaced {
			f.setPace(scenarios.ByMatches)
		}
		if f.Next() != nil {
			waiting = append(waiting, f)
		}
	}
	heap.Init(&waiting)
	lines := make([]byte, 0, 2*writeBytes)
	for len(waiting) > 0 {
		f := waiting[0]
		if topics {
			lines = append(append(lines, f.message.Topic...), ' ')
		}
		lines = append(f.Append(lines, f.start.UnixNano()+int64(f.message.Due)), '\n')
		if f.Next() == nil {
			heap.Pop(&waiting)
		} else {
			heap.Fix(&waiting, 0)
		}
		if len(lines) >= writeBytes || len(waiting) == 0 {
			if _, err := w.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	var err error
	for _, f := range feeds {
		err = errors.Join(err, f.Err())
	}
	return err
}

// byDue is a heap of feeds by their current messages.
type byDue []*Feed

func (h byDue) Len() int      { return len(h) }
func (h byDue) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byDue) Push(f any)   { *h = append(*h, f.(*Feed)) }

func (h *byDue) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (h byDue) Less(i, j int) bool {
	a, b := &h[i].message, &h[j].message
	if a.Due != b.Due {
		return a.Due < b.Due
	}
	if a.Phase != b.Phase {
		return a.Phase < b.Phase
	}
	return h[i].Publisher() < h[j].Publisher()
}

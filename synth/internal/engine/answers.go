package engine

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tickstorm/tickstorm/synth/openbook"
)

// WriteBook implements source.Source.
func (e *Engine) WriteBook(w io.Writer) error {
	var line []byte
	for _, f := range e.fixtures {
		line = append(e.json.Append(line[:0], f.finalState()), '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) finalState() *openbook.FinalState {
	state := &openbook.FinalState{
		Publisher: f.engine.router.Publisher(), Fixture: f.id, EventStatus: string(f.eventStatus),
		Digest: fmt.Sprintf("%016x", f.digest), Score: f.wholeScore(),
		Markets: []openbook.Market{}, Grades: []openbook.Grade{},
	}
	for i := range f.offers {
		for bookmaker := range f.engine.bookmakers {
			q := f.quote(i, bookmaker)
			if q.status().exists() {
				state.Markets = append(state.Markets, *f.marketDocument(q))
			}
			if q.gradings() > 0 {
				state.Grades = append(state.Grades, *f.gradeDocument(q))
			}
		}
	}
	slices.SortFunc(state.Markets, func(a, b openbook.Market) int { return a.Compare(&b.MarketID) })
	slices.SortFunc(state.Grades, func(a, b openbook.Grade) int { return cmp.Compare(a.GradeID, b.GradeID) })
	return state
}

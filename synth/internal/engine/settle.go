package engine

import (
	"strconv"

	"github.com/tickstorm/tickstorm/synth/internal/sport"
	"github.com/tickstorm/tickstorm/synth/openbook"
)

// settle has a bookmaker grade its markets on segments that are down, and after a correction grade
// again those whose results have changed.
func (f *fixture) settle(bookmaker int) {
	duties := &f.duties[bookmaker]
	if !duties.grade && !duties.regrade {
		return
	}
	for i := range f.offers {
		q := f.quote(i, bookmaker)
		if q.status().exists() && f.state.Segments[q.family().Segment] == sport.Down && (q.gradings() == 0 || duties.regrade) {
			f.grade(q)
		}
	}
	duties.grade, duties.regrade = false, false
}

func (f *fixture) grade(q quote) {
	var results [sport.MaxRows]sport.Result
	differs, cancelled := q.gradings() == 0, true
	for i := range q.rows {
		bet := q.rows[i].bet
		results[i] = bet.Grade(f.match, q.line())
		differs = differs || results[i] != q.cells()[1+i].result()
		if cancelled {
			_, settled := f.match.Final(bet.Quantity)
			cancelled = !settled
		}
	}
	if !differs {
		return
	}
	f.flush()
	if cancelled && q.status() != void {
		f.void(q, "not played")
	}
	if q.gradings() > 0 {
		old := f.gradeDocument(q)
		f.digest -= gradeCells(old)
		f.send(gradeDelete, &openbook.Grade{GradeID: old.GradeID})
	}
	*q.head() += 1 << gradingsShift
	for i := range q.rows {
		q.cells()[1+i] = q.cells()[1+i].withResult(results[i])
	}
	grade := f.gradeDocument(q)
	f.digest += gradeCells(grade)
	f.send(gradeCreate, grade).cite = &f.shown.sequence
}

// gradeDocument is a quote's latest grade, without its basedOn.
func (f *fixture) gradeDocument(q quote) *openbook.Grade {
	grade := &openbook.Grade{
		GradeID: f.gradeID(q, q.gradings()), Fixture: f.id, MarketID: &q.market().id,
		Outcomes: make([]openbook.GradedRow, len(q.rows)),
	}
	if q.gradings() > 1 {
		grade.Supersedes = f.gradeID(q, q.gradings()-1)
	}
	for i, c := range q.cells()[1:] {
		grade.Outcomes[i] = openbook.GradedRow{Row: *q.rows[i].name, Result: c.result().String()}
	}
	return grade
}

func (f *fixture) gradeID(q quote, grading int) string {
	id := append(make([]byte, 0, 64), f.id...)
	id = strconv.AppendInt(append(id, "-g"...), int64(f.number(q)), 10)
	return string(strconv.AppendInt(append(id, '-'), int64(grading), 10))
}

func gradeCells(grade *openbook.Grade) (sum uint64) {
	for i := range grade.Outcomes {
		sum += openbook.FactCell(grade.GradeID, strconv.Itoa(i), grade.Outcomes[i].Result)
	}
	return sum
}

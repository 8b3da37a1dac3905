package report

import (
	_ "embed"
	"html/template"
	"io"
	"regexp"
	"sync"

	"github.com/tickstorm/tickstorm/results/report/internal/chart"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// pageTemplate is parsed on first use, so that commands without a page do not pay for it.
var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"plain": Printable, "typeset": typeset, "sentence": sentence,
		"tone":  func(cell string) string { return tones[cell] },
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"svg": func(c chart.Chart) (template.HTML, error) {
			svg, err := c.SVG()
			return template.HTML(svg), err // the SVG writer escapes its text
		},
	}).Parse(pageSource))
})

// tones colours the words in a table that a reader looks for.
var tones = map[string]string{
	"pass": "pass", "met": "pass", "better": "pass",
	"fail": "fail", "MISSED": "fail", "diverged": "fail", "worse": "fail",
	"invalid": "invalid", "too few samples": "invalid", "undecided": "invalid",
}

var asciiMicroseconds = regexp.MustCompile(`(\d) us\b`)

// typeset is Printable for a page, which can show the micro sign.
func typeset(text string) string {
	return asciiMicroseconds.ReplaceAllString(Printable(text), "$1 µs")
}

func writeHTML(w io.Writer, d document) error { return pageTemplate().Execute(w, d) }

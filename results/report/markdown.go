package report

import (
	"bytes"
	"fmt"
	"strings"
)

var markdownEscaper = strings.NewReplacer(
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "&#64;",
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`,
)

// Markdown makes text from a user or a broker safe to show in Markdown, table cells included.
func Markdown(text string) string { return markdownEscaper.Replace(Printable(text)) }

func writeMarkdown(out *bytes.Buffer, d document) {
	fmt.Fprintf(out, "## %s\n", Markdown(join(": ", strings.ToUpper(string(d.Verdict)), d.Title)))
	if d.Headline != "" {
		fmt.Fprintf(out, "\n%s\n", Markdown(sentence(d.Headline)))
	}
	out.WriteString(when(len(d.Reasons) > 0, "\n"))
	for _, reason := range d.Reasons {
		fmt.Fprintf(out, "- %s\n", Markdown(reason))
	}
	for _, s := range d.Sections {
		fmt.Fprintf(out, "\n### %s\n", Markdown(s.Title))
		out.WriteString(when(len(s.Facts) > 0, "\n"))
		for _, f := range s.Facts {
			fmt.Fprintf(out, "- **%s:** %s\n", Markdown(f.Label), Markdown(f.Text))
		}
		if s.Table != nil {
			writeMarkdownTable(out, s.Table)
		}
		if s.Note != "" {
			fmt.Fprintf(out, "\n%s\n", Markdown(s.Note))
		}
		if s.Command != "" {
			// Unlike a fence, an indent cannot be closed by what it holds.
			fmt.Fprintf(out, "\n    %s\n", Printable(s.Command))
		}
	}
}

func writeMarkdownTable(out *bytes.Buffer, t *table) {
	rule := make([]string, len(t.Header))
	for column := range rule {
		rule[column] = "---" + when(t.AlignsRight(column), ":")
	}
	out.WriteByte('\n')
	for _, row := range append([][]string{t.Header, rule}, t.Rows...) {
		for _, cell := range row {
			fmt.Fprintf(out, "| %s ", Markdown(cell))
		}
		out.WriteString("|\n")
	}
}

// sentence makes a headline, which starts with an ASCII word, stand by itself.
func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.ToUpper(clause[:1]) + clause[1:] + "."
}

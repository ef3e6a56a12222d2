package config

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// A document is one file being read.
type document struct {
	name     string
	dir      string // absolute
	lines    []string
	pinned   map[string][]byte
	problems *Errors
	// merged holds the entries of each mapping read so far, so that merge keys cannot multiply the work or loop.
	merged map[*yaml.Node][]pair
}

var (
	lineBreak     = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]") // as YAML counts lines
	syntaxMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	leadingTag    = regexp.MustCompile(`^(&\S+\s+)?!`)
)

// slips are the usual causes of a syntax error, which the parser's own messages do not name.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^[^#]*\u00a0"), "the line has a no-break space: retype its spaces"},
	{regexp.MustCompile("^ *```"), "remove the Markdown fence (```)"},
	{regexp.MustCompile(`^[^#]*[\[{][^"'#]*\$\{`), `inside brackets or braces, put quotes around "${NAME}"`},
	{
		regexp.MustCompile(`^(\s*|[^#]*([-:]\s+|[\[,]\s*))([!@%]|\*[^\w-]|\*$)`),
		`put quotes around a value that starts with !, *, @ or %, as in "!vault" and "*.email"`,
	},
}

// open parses a file as YAML and gives its top value.
func (p *Errors) open(file File) (value, bool) {
	doc := &document{name: file.Name, pinned: file.Pinned, problems: p, merged: map[*yaml.Node][]pair{}}
	text, _, decodeErr := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Data)
	dir, dirErr := filepath.Abs(filepath.Dir(file.Name))
	if err := errors.Join(decodeErr, dirErr); err != nil {
		doc.fail(1, err.Error())
		return value{}, false
	}
	doc.dir, doc.lines = dir, lineBreak.Split(string(text), -1)

	before := len(*p)
	root := doc.parse(text)
	doc.refuseTags(root)
	return value{doc: doc, node: root}, len(*p) == before
}

func (d *document) fail(line int, message string) {
	*d.problems = append(*d.problems, Problem{File: d.name, Line: line, Message: message})
}

// parse gives the root of the file's one document. A stray --- with nothing after it does no harm.
func (d *document) parse(text []byte) *yaml.Node {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.failSyntax(err)
			return root
		case isNull(next.Content[0]):
		case isNull(root):
			root = next.Content[0]
		default:
			d.fail(next.Line, "a second YAML document starts here: remove the --- line, or move the rest to another file")
			return root
		}
	}
}

// failSyntax reports the parser's error, and what most likely caused it.
func (d *document) failSyntax(err error) {
	line, message := 0, err.Error()
	if parts := syntaxMessage.FindStringSubmatch(message); parts != nil {
		line, _ = strconv.Atoi(parts[1]) // some messages have no line
		message = parts[2]
	}
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		// The name is not repeated, since it may be a secret that begins with a star.
		at := slices.IndexFunc(d.lines, func(text string) bool { return strings.Contains(text, "*"+anchor[1]) })
		d.fail(at+1, "this *alias has no &anchor above it; if it is meant as text, put quotes around it")
		return
	}
	if strings.Contains(message, "UTF-8") || strings.Contains(message, "control characters") {
		d.fail(1, "this is not UTF-8 text ("+message+"): save it as UTF-8")
		return
	}
	line = max(line, 1)
	// The parser often names a line next to the fault.
	for _, at := range []int{line, line + 1, line - 1} {
		for _, slip := range slips {
			if at >= 1 && at <= len(d.lines) && slip.pattern.MatchString(d.lines[at-1]) {
				d.fail(at, "this is not valid YAML: "+slip.advice)
				return
			}
		}
	}
	d.fail(line, "this is not valid YAML: "+message)
}

// refuseTags finds an unquoted !name, which YAML takes for a tag and which would turn an exclusion into nothing or into a grant.
// It looks at the text because the parser keeps no trace of a lone !.
func (d *document) refuseTags(root *yaml.Node) {
	var line []rune
	lineNumber := 0
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if node.Line != lineNumber && node.Line <= len(d.lines) {
			lineNumber, line = node.Line, []rune(d.lines[node.Line-1])
		}
		start := min(max(node.Column-1, 0), len(line))
		text := string(line[start:min(start+len(node.Anchor)+8, len(line))])
		if node.Style&yaml.TaggedStyle != 0 || node.Kind == yaml.ScalarNode && leadingTag.MatchString(text) {
			d.fail(node.Line, `put quotes around a value that starts with !, as in "!vault"`)
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(root)
}

package policy

import (
	"fmt"
	"path"
	"strings"
)

// An Access says who may use one of the server's own functions or tables.
type Access uint8

// The kinds of access.
const (
	Denied Access = iota
	Harmless
	// CatalogOnly needs the role key catalog: true.
	CatalogOnly
)

var accessByHeading = map[string]Access{"[denied]": Denied, "[harmless]": Harmless, "[catalog]": CatalogOnly}

// Builtins is an allow-list of a server's own functions or tables.
type Builtins struct {
	groups map[string]builtinGroup
	// patterns are the names that hold a *, in the order written.
	patterns []string
}

type builtinGroup struct {
	access Access
	about  string
}

// MustParseBuiltins reads a list that is compiled into the program, and panics if it is malformed.
//
// A line that starts with [harmless], [catalog] or [denied] opens a group, and goes on to say what the group does.
// The lines below it hold names. In a denied group, * stands for any run of characters; a name written out
// comes before any pattern. A line that starts with # is a comment.
func MustParseBuiltins(list string) *Builtins {
	b := &Builtins{groups: map[string]builtinGroup{}}
	var group builtinGroup
	for line := range strings.Lines(list) {
		switch line[0] {
		case '#':
		case '[':
			heading, about, _ := strings.Cut(strings.TrimSpace(line), " ")
			access, known := accessByHeading[heading]
			if !known {
				panic(fmt.Sprintf("list of built-ins: unknown heading %s", heading))
			}
			group = builtinGroup{access, about}
		default:
			for name := range strings.FieldsSeq(line) {
				b.add(name, group)
			}
		}
	}
	return b
}

func (b *Builtins) add(name string, group builtinGroup) {
	if _, listed := b.groups[name]; listed {
		panic(fmt.Sprintf("list of built-ins: %s is listed twice", name))
	}
	if strings.Contains(name, "*") {
		if group.access != Denied {
			panic(fmt.Sprintf("list of built-ins: the pattern %s would allow names that nobody has checked", name))
		}
		b.patterns = append(b.patterns, name)
	}
	b.groups[name] = group
}

// Access says who may use a name. One that is not listed is denied.
func (b *Builtins) Access(name string) Access {
	return b.groups[name].access
}

// About says what a name's group does, as in "reads the server's files". It is empty for a name that is not listed.
func (b *Builtins) About(name string) string {
	if group, listed := b.groups[name]; listed {
		return group.about
	}
	for _, pattern := range b.patterns {
		if matched, _ := path.Match(pattern, name); matched {
			return b.groups[pattern].about
		}
	}
	return ""
}

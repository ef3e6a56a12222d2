package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A change is an edit of another program's JSON file, worked out but not yet written.
type change struct {
	path          string
	before, after []byte
}

const byteOrderMark = "\uFEFF"

func prepareChange(path string, edit func(*settings) error) (*change, error) {
	before, err := readIfPresent(path)
	if err != nil {
		return nil, err
	}
	text := bytes.TrimPrefix(before, []byte(byteOrderMark))
	mark := before[:len(before)-len(text)]
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	s := &settings{newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		s.newline = "\r\n"
	}
	if s.root, err = hujson.Parse(slices.Clone(text)); err == nil {
		err = edit(s)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot edit %s, so it is left as it is: %w", path, err)
	}
	return &change{path: path, before: before, after: slices.Concat(mark, s.root.Pack())}, nil
}

func (c *change) isEmpty() bool { return bytes.Equal(c.before, c.after) }

func (c *change) apply() error {
	now, err := readIfPresent(c.path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, c.before) {
		return fmt.Errorf("%s changed in the meantime, so it is left as it is: run this again", c.path)
	}
	return replaceFile(c.path, c.after)
}

func readIfPresent(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// settings is JSON, perhaps with comments, that keeps every byte which an edit does not touch.
type settings struct {
	root    hujson.Value
	newline string
}

// set puts value at a path of member names, and reports whether it replaced one.
func (s *settings) set(path []string, value any) (replaced bool, err error) {
	target, err := s.reach(path)
	if err != nil {
		return false, err
	}
	parsed, err := hujson.Parse([]byte(strings.ReplaceAll(indentJSON(value, indent(len(path))), "\n", s.newline)))
	replaced = !isNull(target)
	target.Value = parsed.Value
	return replaced, err
}

// addToList appends the items that the list at path lacks, and gives them.
func (s *settings) addToList(path, items []string) (added []string, err error) {
	target, err := s.reach(path)
	if err != nil {
		return nil, err
	}
	if isNull(target) {
		target.Value = &hujson.Array{}
	}
	list, ok := target.Value.(*hujson.Array)
	if !ok {
		return nil, fmt.Errorf("%s is not a list", strings.Join(path, "."))
	}
	for _, item := range items {
		if !slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return isText(v, item) }) {
			list.Elements = append(list.Elements, hujson.Value{BeforeExtra: s.openLine(&list.AfterExtra, len(path)), Value: hujson.String(item)})
			added = append(added, item)
		}
	}
	return added, nil
}

// reach finds the value at a path of member names. It adds those that are missing, the last as null.
func (s *settings) reach(path []string) (*hujson.Value, error) {
	value := &s.root
	for depth, name := range path {
		if isNull(value) {
			value.Value = &hujson.Object{}
		}
		object, ok := value.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%q belongs in an object, and something else is there", name)
		}
		at := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return isText(m.Name, name) })
		if at < 0 {
			at = len(object.Members)
			object.Members = append(object.Members, hujson.ObjectMember{
				Name:  hujson.Value{BeforeExtra: s.openLine(&object.AfterExtra, depth), Value: hujson.String(name)},
				Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
			})
		}
		value = &object.Members[at].Value
	}
	return value, nil
}

// openLine makes room for a last item in an object or list, and gives what goes before that item.
// A comment before the closing bracket stays with the item that it followed.
func (s *settings) openLine(beforeClosing *hujson.Extra, depth int) hujson.Extra {
	comment := strings.TrimRight(string(*beforeClosing), " \t\r\n")
	*beforeClosing = hujson.Extra(s.newline + indent(depth))
	return hujson.Extra(comment + s.newline + indent(depth+1))
}

func indent(depth int) string { return strings.Repeat("  ", depth) }

func isNull(value *hujson.Value) bool { return value.Value.Kind() == 'n' }

func isText(value hujson.Value, text string) bool {
	literal, ok := value.Value.(hujson.Literal)
	return ok && literal.Kind() == '"' && literal.String() == text
}

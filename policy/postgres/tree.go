package postgres

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sqlward/sqlward/policy"
)

// parse gives the same tree as pg.Parse, sooner: that goes through protobuf, whose C side
// looks at each of the 270 kinds of node several times for every node. A field that the tree has no place for is an error.
func parse(sql string) (*pg.ParseResult, error) {
	text, err := pg.ParseToJSON(sql)
	if err != nil {
		return nil, err
	}
	return readTree(text)
}

func readTree(text string) (*pg.ParseResult, error) {
	tree, r := &pg.ParseResult{}, treeReader{rest: text}
	r.message(reflect.ValueOf(tree), resultLayout())
	return tree, r.err
}

// A layout gives the fields of one kind of message, by their names in JSON.
type layout map[string]*field

type field struct {
	index int
	// choice is the type that wraps the value, in a field that holds one of several.
	choice reflect.Type
	// layout is that of the messages in it, and enum the numbers of its constants. It is made on first use.
	layout func() layout
	enum   protoreflect.EnumValueDescriptors
}

var (
	resultLayout = sync.OnceValue(func() layout { return layoutOf(&pg.ParseResult{}) })
	layouts      sync.Map
)

func layoutOf(message proto.Message) layout {
	if known, ok := layouts.Load(reflect.TypeOf(message)); ok {
		return known.(layout)
	}
	sample := message.ProtoReflect().New()
	value, described, fields := reflect.ValueOf(sample.Interface()).Elem(), sample.Descriptor().Fields(), layout{}
	for i := range described.Len() {
		d, f := described.Get(i), &field{}
		if oneof := d.ContainingOneof(); oneof != nil {
			sample.Set(d, sample.NewField(d))
			f.index = fieldTagged(value.Type(), "protobuf_oneof", string(oneof.Name()))
			f.choice = value.Field(f.index).Elem().Type().Elem()
		} else {
			f.index = fieldTagged(value.Type(), "json", string(d.Name())+",omitempty")
		}
		if d.Enum() != nil {
			f.enum = d.Enum().Values()
		}
		if d.Message() != nil {
			f.layout = sync.OnceValue(func() layout { return layoutOf(messageIn(sample, d)) })
		}
		fields[d.JSONName()] = f
	}
	layouts.Store(reflect.TypeOf(message), fields)
	return fields
}

func fieldTagged(message reflect.Type, key, tag string) int {
	i := 0
	for message.Field(i).Tag.Get(key) != tag {
		i++
	}
	return i
}

func messageIn(parent protoreflect.Message, d protoreflect.FieldDescriptor) proto.Message {
	if d.IsList() {
		return parent.NewField(d).List().NewElement().Message().Interface()
	}
	return parent.NewField(d).Message().Interface()
}

// A treeReader reads the parser's JSON, which has no white space. After an error nothing is left to read.
type treeReader struct {
	rest string
	err  error
}

func (r *treeReader) fail(what string) {
	if r.err == nil {
		r.rest, r.err = "", fmt.Errorf("the parser's tree has %.60q, which sqlward does not know", what)
	}
}

// more passes over the comma before a member of an object or array, or over its closing bracket.
func (r *treeReader) more(closing byte) bool {
	r.rest = strings.TrimPrefix(r.rest, ",")
	if r.rest == "" {
		r.fail("no end")
		return false
	}
	if r.rest[0] != closing {
		return true
	}
	r.rest = r.rest[1:]
	return false
}

func (r *treeReader) expect(token string) {
	var found bool
	if r.rest, found = strings.CutPrefix(r.rest, token); !found {
		r.fail(r.rest)
	}
}

func (r *treeReader) message(pointer reflect.Value, fields layout) {
	for r.expect("{"); r.more('}'); {
		name := r.text()
		f := fields[name]
		switch r.expect(":"); {
		case f == nil:
			r.fail(name)
		case f.choice == nil:
			r.value(pointer.Elem().Field(f.index), f)
		default:
			choice := reflect.New(f.choice)
			r.value(choice.Elem().Field(0), f)
			r.choose(pointer, choice)
		}
	}
}

// choose does without reflection, which would check the interface's methods each time.
func (r *treeReader) choose(message, choice reflect.Value) {
	switch m := message.Interface().(type) {
	case *pg.Node:
		assign(&m.Node, choice)
	case *pg.A_Const:
		assign(&m.Val, choice)
	default:
		r.fail(choice.Type().String())
	}
}

func assign[T any](to *T, value reflect.Value) { *to = value.Interface().(T) }

func (r *treeReader) value(to reflect.Value, f *field) {
	switch kind := to.Kind(); {
	case kind == reflect.Pointer:
		message := reflect.New(to.Type().Elem())
		to.Set(message)
		r.message(message, f.layout())
	case kind == reflect.Slice:
		r.expect("[")
		for n := 0; r.more(']'); n++ {
			to.Grow(1)
			to.SetLen(n + 1)
			r.value(to.Index(n), f)
		}
	case kind == reflect.String:
		to.SetString(strings.Clone(r.text())) // a verdict may keep it, and must not keep all the JSON
	case f.enum != nil:
		name := r.text()
		if constant := f.enum.ByName(protoreflect.Name(name)); constant != nil {
			to.SetInt(int64(constant.Number()))
		} else {
			r.fail(name)
		}
	default:
		r.scalar(to)
	}
}

func (r *treeReader) scalar(to reflect.Value) {
	word := r.rest[:max(strings.IndexAny(r.rest, ",}]"), 0)]
	r.rest = r.rest[len(word):]
	if to.Kind() == reflect.Bool {
		to.SetBool(word == "true")
		return
	}
	switch number, err := strconv.ParseInt(word, 10, 64); {
	case err == nil && to.CanInt():
		to.SetInt(number)
	case err == nil && to.CanUint():
		to.SetUint(uint64(number))
	default:
		r.fail(word)
	}
}

func (r *treeReader) text() string {
	quoted := r.rest
	r.expect(`"`)
	text, rest, _ := strings.Cut(r.rest, `"`)
	if strings.IndexByte(text, '\\') < 0 {
		r.rest = rest
		return text
	}
	end, _ := policy.SkipQuoted(quoted, 0, true)
	var unescaped string
	if r.rest = quoted[end:]; json.Unmarshal([]byte(quoted[:end]), &unescaped) != nil {
		r.fail(quoted)
	}
	return unescaped
}

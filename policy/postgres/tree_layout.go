package postgres

import (
	"reflect"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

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

var layouts sync.Map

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

// finish reads the fields that are left of any kind of message, and its closing bracket.
func (r *treeReader) finish(message proto.Message) {
	if !r.take('}') {
		r.fields(reflect.ValueOf(message), layoutOf(message))
	}
}

func (r *treeReader) fields(pointer reflect.Value, fields layout) {
	for r.more('}') {
		name := r.key()
		switch f := fields[name]; {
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
	case to.Type() == reflect.TypeFor[*pg.Node]():
		to.Set(reflect.ValueOf(r.node()))
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		r.expect('{')
		r.fields(to, f.layout())
	case kind == reflect.Slice:
		r.expect('[')
		for n := 0; r.more(']'); n++ {
			to.Grow(1)
			to.SetLen(n + 1)
			r.value(to.Index(n), f)
		}
	case kind == reflect.String:
		to.SetString(r.ownText())
	case kind == reflect.Bool:
		to.SetBool(r.word() == "true")
	case f.enum != nil:
		name := r.text()
		if constant := f.enum.ByName(protoreflect.Name(name)); constant != nil {
			to.SetInt(int64(constant.Number()))
		} else {
			r.fail(name)
		}
	case to.CanInt():
		to.SetInt(r.number())
	case to.CanUint():
		to.SetUint(uint64(r.number()))
	default:
		r.fail(r.word())
	}
}

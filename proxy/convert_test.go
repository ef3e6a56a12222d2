package proxy

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/wire"
)

// stringConstants gives a package's constants of some types, by name.
func stringConstants(t *testing.T, dir string, types ...string) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	constants := map[string]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, _ := node.(*ast.ValueSpec)
			if spec == nil || len(spec.Values) != 1 {
				continue
			}
			typ, _ := spec.Type.(*ast.Ident)
			if value, ok := spec.Values[0].(*ast.BasicLit); ok && typ != nil && slices.Contains(types, typ.Name) {
				constants[spec.Names[0].Name] = value.Value
			}
		}
	}
	return constants
}

func TestWireAndPolicyAgreeOnTheirConstants(t *testing.T) {
	inWire, inPolicy := stringConstants(t, "../wire", "Op", "Object"), stringConstants(t, "../policy", "Op", "Object")
	delete(inPolicy, "OpNone")
	if len(inWire) == 0 || len(inWire) != len(inPolicy) {
		t.Errorf("wire has %v, and policy has %v", inWire, inPolicy)
	}
	for name, value := range inPolicy {
		if inWire[name] != value {
			t.Errorf("%s is %s in policy and %s in wire", name, value, inWire[name])
		}
	}
	for class, same := range map[wire.Class]policy.Class{
		wire.ClassOther: policy.ClassOther, wire.ClassText: policy.ClassText, wire.ClassUUID: policy.ClassUUID, wire.ClassInt8: policy.ClassInt8,
		wire.ClassInt16: policy.ClassInt16, wire.ClassInt24: policy.ClassInt24, wire.ClassInt32: policy.ClassInt32, wire.ClassInt64: policy.ClassInt64,
	} {
		if policy.Class(class) != same {
			t.Errorf("class %d of wire is %d in policy", class, same)
		}
	}
}

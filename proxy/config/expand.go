package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Literal escapes text so that, as a value in a config file, nothing in it is expanded.
func Literal(text string) string {
	return strings.ReplaceAll(text, "${", "$${")
}

// Includes lists the paths of the files that the file's ${file:PATH} values read.
func (f File) Includes() []string {
	var paths []string
	var visit func(value)
	visit = func(v value) {
		for _, found := range reference.FindAllString(v.node.Value, -1) {
			if path, isFile := strings.CutPrefix(found, "${file:"); isFile {
				paths = append(paths, v.resolve(strings.TrimSpace(strings.TrimSuffix(path, "}"))))
			}
		}
		for _, child := range v.node.Content {
			visit(value{doc: v.doc, node: child})
		}
	}
	if root, ok := new(Errors).open(f); ok {
		visit(root)
	}
	return paths
}

// expand replaces ${NAME} and ${file:PATH}, once: what they bring in is never read as YAML or expanded again.
func (v value) expand(text string) (string, bool) {
	before := len(*v.doc.problems)
	expanded := reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$${" {
			return "${"
		}
		inner, closed := strings.CutSuffix(found[len("${"):], "}")
		if path, isFile := strings.CutPrefix(inner, "file:"); closed && isFile {
			return v.fileText(path)
		}
		if !closed || !variableName.MatchString(inner) {
			v.fail("write ${NAME} for a variable, ${file:PATH} for a file's text, or $${ for a plain ${")
			return ""
		}
		text, set := os.LookupEnv(inner)
		if !set {
			v.fail("the environment variable %s is not set", inner)
		}
		return text
	})
	return expanded, len(*v.doc.problems) == before
}

func (v value) fileText(path string) string {
	data, err := v.doc.include(v.resolve(strings.TrimSpace(path)))
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		v.fail("%s", printable(err.Error()))
	}
	return strings.TrimRight(string(data), "\r\n")
}

func (d *document) include(path string) ([]byte, error) {
	if data, ok := d.pinned[path]; ok {
		return data, nil
	}
	return os.ReadFile(path)
}

// resolve makes a path absolute, starting from the config file's folder or, after ~/, from the user's home.
func (v value) resolve(path string) string {
	if rest, underHome := strings.CutPrefix(path, "~/"); underHome {
		home, err := os.UserHomeDir()
		if err != nil {
			v.fail("cannot expand ~: %v", err)
		}
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(v.doc.dir, path)
}

package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// A Suite is a file of statements with the verdicts that they should get.
type Suite struct {
	File   string  `json:"file"`
	Failed int     `json:"failed"`
	Cases  []*Case `json:"cases"`
}

// A Case is one statement of a suite, with what became of it.
type Case struct {
	Line   int     `json:"line"`
	SQL    string  `json:"sql"`
	Expect string  `json:"expect"`
	Result *Result `json:"result"`
	// Failure is empty if it passed.
	Failure string `json:"failure,omitempty"`

	session Session
	// masked names all the masked columns. It is nil if the file does not say.
	masked *[]string
}

// An entry is a case as the file has it.
type entry struct {
	Session `yaml:",inline"`
	SQL     string               `yaml:"sql"`
	Expect  string               `yaml:"expect"`
	Masked  *[]string            `yaml:"masked"`
	Unknown map[string]yaml.Node `yaml:",inline"`
}

var (
	entryKeys = []string{"sql", "expect", "masked", "role", "connection", "database", "search_path", "query_only"}

	expectations = []string{
		string(policy.Allow), string(policy.Ask), string(policy.Deny),
		string(policy.Unparsable), string(policy.MultiStatement), string(policy.StatementDenied), string(policy.WriteDenied),
		string(policy.ApprovalRequired), string(policy.TableDenied), string(policy.FunctionDenied), string(policy.SettingDenied),
		string(policy.SensitiveUse), string(policy.NotShared), string(policy.UnknownName),
	}

	errNotAList = errors.New("expected a list of cases, each with the keys sql and expect")
)

// File judges the statements of a file. The session holds for those that name no other.
func (c *Checker) File(ctx context.Context, path string, session Session) (*Suite, error) {
	suite, err := readSuite(path, session)
	if err != nil {
		return nil, err
	}
	for _, one := range suite.Cases {
		if one.Result, err = c.Statement(ctx, one.session, one.SQL); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, one.Line, err)
		}
		if one.Failure = one.failure(); one.Failure != "" {
			suite.Failed++
		}
	}
	return suite, nil
}

func (c *Case) failure() string {
	r := c.Result
	// A database that is down, or a statement with a typo, must not pass for a policy that holds.
	incidental := r.Code == string(policy.NotShared) || r.Code == string(policy.Unparsable)
	if c.Expect != r.Code && (c.Expect != string(r.Verdict) || incidental) {
		return strings.TrimSuffix(fmt.Sprintf("expected %s, got %s: %s", c.Expect, r.Code, r.Reason), ": ")
	}
	var masked []string
	for _, column := range r.Columns {
		if column.Mask != "" {
			masked = append(masked, column.Name)
		}
	}
	if c.masked != nil && !slices.Equal(slices.Sorted(slices.Values(masked)), slices.Sorted(slices.Values(*c.masked))) {
		return fmt.Sprintf("expected the masked columns [%s], got [%s]", strings.Join(*c.masked, ", "), strings.Join(masked, ", "))
	}
	return ""
}

func readSuite(path string, session Session) (*Suite, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the statements: %w", err)
	}
	suite := &Suite{File: path}
	var problems []error
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w; use plain spaces (no tabs or no-break ones) and no Markdown fence, and put SQL that has a colon, # or quote under `sql: |`", path, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.SequenceNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("%s:%d: %w", path, root.Line, errNotAList)
		}
		for _, node := range root.Content {
			one, err := readCase(node, session)
			if err != nil {
				problems = append(problems, fmt.Errorf("%s:%d: %w", path, node.Line, err))
			}
			suite.Cases = append(suite.Cases, one)
		}
	}
	if len(suite.Cases) == 0 {
		return nil, fmt.Errorf("%s is empty: %w", path, errNotAList)
	}
	return suite, errors.Join(problems...)
}

func readCase(node *yaml.Node, session Session) (*Case, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errNotAList
	}
	e := entry{Session: session}
	if err := node.Decode(&e); err != nil {
		return nil, err
	}
	expect := strings.ToLower(strings.TrimSpace(e.Expect))
	switch unknown := slices.Sorted(maps.Keys(e.Unknown)); {
	case len(unknown) > 0:
		return nil, fmt.Errorf("unknown key %q; %s", unknown[0], config.Suggest(unknown[0], entryKeys))
	case strings.TrimSpace(e.SQL) == "":
		return nil, errors.New("the case has no sql")
	case expect == string(policy.FullScan):
		return nil, errors.New("only a plan can tell full_scan, and check runs nothing; expect allow")
	case !slices.Contains(expectations, expect):
		return nil, fmt.Errorf("cannot expect %q; %s", e.Expect, config.Suggest(cmp.Or(expect, "?"), expectations))
	}
	return &Case{Line: node.Line, SQL: e.SQL, Expect: expect, session: e.Session, masked: e.Masked}, nil
}

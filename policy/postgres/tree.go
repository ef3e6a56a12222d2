package postgres

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/lexical"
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
	r := &treeReader{json: text}
	r.expect('{')
	tree := &pg.ParseResult{Version: r.intField("version")}
	if r.has("stmts") {
		for r.expect('['); r.more(']'); {
			r.expect('{')
			statement := &pg.RawStmt{Stmt: r.nodeField("stmt")}
			r.finish(statement)
			tree.Stmts = append(tree.Stmts, statement)
		}
	}
	r.finish(tree)
	return tree, r.err
}

// A treeReader reads the parser's JSON, which has no white space. After an error nothing is left to read.
type treeReader struct {
	json string
	at   int
	err  error
}

func (r *treeReader) fail(what string) {
	if r.at = len(r.json); r.err == nil {
		r.err = fmt.Errorf("the parser's tree has %.60q, which sqlward does not know", what)
	}
}

func (r *treeReader) take(c byte) bool {
	found := lexical.ByteAt(r.json, r.at) == c
	if found {
		r.at++
	}
	return found
}

func (r *treeReader) expect(c byte) {
	if !r.take(c) {
		r.fail(r.json[r.at:])
	}
}

// more passes over the comma before a member of an object or array, or over its closing bracket.
func (r *treeReader) more(closing byte) bool {
	if r.take(','); r.at == len(r.json) {
		r.fail("no end")
		return false
	}
	return !r.take(closing)
}

// key reads the name of a member, and its colon.
func (r *treeReader) key() string {
	name := r.text()
	r.expect(':')
	return name
}

// has passes over the key of the next member, if that is the one named.
func (r *treeReader) has(name string) bool {
	r.take(',')
	end := r.at + len(name) + len(`"":`)
	found := end <= len(r.json) && r.json[end-1] == ':' && r.json[r.at+1:end-2] == name
	if found {
		r.at = end
	}
	return found
}

// word reads a value without quotes.
func (r *treeReader) word() string {
	start := r.at
	r.take('-')
	r.at = lexical.SkipWord(r.json, r.at)
	return r.json[start:r.at]
}

func (r *treeReader) number() int64 {
	word := r.word()
	number, err := strconv.Atoi(word)
	if err != nil {
		r.fail(word)
	}
	return int64(number)
}

// ownText is text, for a string that a verdict may keep without keeping all the JSON.
func (r *treeReader) ownText() string { return strings.Clone(r.text()) }

func (r *treeReader) text() string {
	start := r.at
	r.expect('"')
	for at := r.at; at < len(r.json) && r.json[at] != '\\'; at++ {
		if r.json[at] == '"' {
			r.at = at + 1
			return r.json[start+1 : at]
		}
	}
	if r.err != nil {
		return ""
	}
	var unescaped string
	if r.at, _ = lexical.SkipQuoted(r.json, start, true); json.Unmarshal([]byte(r.json[start:r.at]), &unescaped) != nil {
		r.fail(r.json[start:])
	}
	return unescaped
}

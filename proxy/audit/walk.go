package audit

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// mostFindings are reported for one chain. Past that, the rest says nothing new.
const mostFindings = 20

// A walk follows one chain through its files, and goes on after damage.
type walk struct {
	chain string
	ends
	signer *signer
	result *Verification

	file, line int
	// last is the number of the line before, and previous its MAC. That is empty after an unreadable line.
	last     int64
	previous []byte
	// edited says that the line before failed, which may be because its MAC was changed.
	edited  bool
	highest int64
	// gaps are the runs of numbers that were skipped, less those that have turned up since.
	gaps    []gap
	damages int
}

type gap struct {
	from, to int64
	where    string
}

func newWalk(key []byte, chain string, e ends, result *Verification) *walk {
	e.head.chain = chain
	first := e.first()
	return &walk{chain: chain, ends: e, signer: newSigner(key), result: result, last: first.N, highest: first.N, previous: []byte(first.MAC)}
}

func (w *walk) through(ctx context.Context, dir string, files []int) error {
	before := w.result.Records
	var read []int
	for _, w.file = range files {
		if w.line = 0; w.file <= w.start.file {
			w.note(fileName(w.chain, w.file), "it has expired, and is not checked")
			continue
		}
		rest, err := eachLine(ctx, filepath.Join(dir, fileName(w.chain, w.file)), w.visit)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		w.visitRest(rest)
		if read = append(read, w.file); w.line > 0 {
			w.result.Files++
		}
	}
	if w.result.Records > before {
		w.result.Chains++
	}
	w.finish(read, w.result.Records > before)
	return nil
}

func (w *walk) here() string { return fmt.Sprintf("%s:%d", fileName(w.chain, w.file), w.line) }

func (w *walk) note(where, format string, args ...any) {
	w.result.Findings = append(w.result.Findings, Finding{Where: where, What: fmt.Sprintf(format, args...)})
}

func (w *walk) damage(where, format string, args ...any) {
	if w.damages++; w.damages <= mostFindings {
		w.result.Findings = append(w.result.Findings, Finding{where, fmt.Sprintf(format, args...), true})
	} else if w.damages == mostFindings+1 {
		w.result.Findings = append(w.result.Findings, Finding{w.chain, "there is more damage, which is not listed", true})
	}
}

func (w *walk) visit(text []byte) {
	w.line++
	w.result.Records++
	line, ok := splitLine(text)
	if !ok {
		w.damage(w.here(), "the line was edited or added: it does not end in a number and a MAC")
		w.previous = w.previous[:0]
		return
	}
	// Only a line that comes straight after its predecessor can be checked. Any other is damage already.
	fails := line.n == w.last+1 && !hmac.Equal(w.signer.sign(w.previous, line.signed), line.mac)
	switch {
	case line.n <= w.highest:
		w.visitEarlier(line.n)
	case line.n > w.highest+1 && len(w.previous) > 0 && len(w.gaps) < mostFindings:
		w.gaps = append(w.gaps, gap{w.highest + 1, line.n - 1, w.here()})
	case fails && !w.edited && len(w.previous) > 0:
		w.damage(w.here(), "record %d was edited", line.n)
	case line.n == w.head.N && string(line.mac) != w.head.MAC && !fails:
		w.damage(w.here(), "record %d is not the one that was anchored: the chain was rewritten", line.n)
	case line.n == w.head.N && w.file != w.head.file:
		w.damage(w.here(), "record %d was written to %s: the file was renamed, or the line moved", line.n, fileName(w.chain, w.head.file))
	case w.head.closed && line.n == w.head.N+1:
		w.damage(w.here(), "records were added after the process had stopped")
	}
	w.edited = fails && !w.edited
	w.last, w.highest, w.previous = line.n, max(w.highest, line.n), append(w.previous[:0], line.mac...)
}

// visitEarlier takes a record that comes after a later one. A run of them is reported once.
func (w *walk) visitEarlier(n int64) {
	what := "record %d is repeated"
	if i := slices.IndexFunc(w.gaps, func(g gap) bool { return g.from <= n && n <= g.to }); i >= 0 {
		g := w.gaps[i]
		parts := slices.DeleteFunc([]gap{{g.from, n - 1, g.where}, {n + 1, g.to, g.where}}, func(g gap) bool { return g.from > g.to })
		if len(w.gaps) < 2*mostFindings {
			w.gaps = slices.Replace(w.gaps, i, i+1, parts...)
		}
		what = "record %d is out of order"
	}
	if n != w.last+1 {
		w.damage(w.here(), what, n)
	}
}

// visitRest takes what follows a file's last line end. Whole JSON there is a record to other readers, so it must hold.
func (w *walk) visitRest(rest []byte) {
	if json.Valid(rest) {
		w.visit(append(rest, '\n'))
	} else if len(rest) > 0 {
		w.line++
		w.note(w.here(), "the last line is incomplete, as when a crash tears it or it is still being written")
	}
}

func (w *walk) finish(files []int, hasRecords bool) {
	if w.head.side != head {
		if hasRecords {
			w.damage(w.chain, "the state store has no anchor for it: the anchor was removed, or the files are from elsewhere")
		}
		return
	}
	for _, g := range w.gaps {
		w.damage(g.where, "%s missing before this line", recordsAre(g.from, g.to))
	}
	if len(w.gaps) > 0 || w.highest < w.head.N {
		for number := w.start.file + 1; number <= max(w.head.file, w.file) && w.damages <= mostFindings; number++ {
			if !slices.Contains(files, number) {
				w.damage(fileName(w.chain, number), "the file is missing")
			}
		}
	}
	switch {
	case w.highest < w.head.N:
		w.damage(w.chain, "its end was cut: %s missing", recordsAre(w.highest+1, w.head.N))
	case !w.head.closed && w.highest > w.head.N:
		w.note(w.chain, "its process is running or was killed, and %s not anchored: a cut there would not show", recordsAre(w.head.N+1, w.highest))
	}
	if w.start.N > 0 && hasRecords {
		w.note(w.chain, "%s past retention, and removed", recordsAre(1, w.start.N))
	}
}

func recordsAre(from, to int64) string {
	if from == to {
		return fmt.Sprintf("record %d is", from)
	}
	return fmt.Sprintf("records %d to %d are", from, to)
}

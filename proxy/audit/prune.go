package audit

import (
	"context"
	"crypto/hmac"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// prune removes the files whose records are all older than cutoff. That is at least a day ago, and a process
// starts a new file each day, so none of them is still being written.
func (l *Ledger) prune(ctx context.Context, dir string, cutoff time.Time) error {
	anchors, err := l.load(ctx)
	if err != nil {
		return err
	}
	found, err := listFolder(dir)
	for chain, e := range anchors {
		if e.head.side == head && !e.head.forged && !e.start.forged {
			err = errors.Join(err, l.pruneChain(ctx, dir, e, found.chains[chain], cutoff))
		}
	}
	return err
}

func (l *Ledger) pruneChain(ctx context.Context, dir string, e ends, files []int, cutoff time.Time) error {
	chain := e.head.chain
	from, err := l.lastExpired(ctx, dir, e, files, cutoff)
	// The anchor moves first, so that a crash in between leaves files over and none missing.
	if err == nil && from != e.start {
		err = l.save(ctx, from)
	}
	if err != nil {
		return err
	}
	for _, number := range files {
		if number > from.file {
			return nil
		}
		if err := os.Remove(filepath.Join(dir, fileName(chain, number))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if e.head.closed && from.link == e.head.link {
		return l.forget(ctx, chain)
	}
	return nil
}

// lastExpired finds the last file that ends in a true record from before cutoff. It goes by the time in that record,
// since anyone who could set a file's own time back could otherwise have sqlward remove the file for them.
func (l *Ledger) lastExpired(ctx context.Context, dir string, e ends, files []int, cutoff time.Time) (anchor, error) {
	chain, from := e.head.chain, e.start
	signer, previous := newSigner(l.key), []byte(e.first().MAC)
	for _, number := range files {
		if number <= e.start.file {
			continue
		}
		path := filepath.Join(dir, fileName(chain, number))
		if info, err := os.Stat(path); err != nil || !info.ModTime().Before(cutoff) {
			break
		}
		var last []byte
		_, err := eachLine(ctx, path, func(text []byte) {
			if line, ok := splitLine(text); ok {
				if last = last[:0]; hmac.Equal(signer.sign(previous, line.signed), line.mac) {
					last = append(last, text...)
				}
				previous = append(previous[:0], line.mac...)
			}
		})
		if err != nil {
			return from, err
		}
		if record, err := Decode(last); err == nil && record.Time.Before(cutoff) {
			line, _ := splitLine(last)
			from = anchor{chain: chain, side: start, link: line.link(), file: number}
		}
	}
	return from, nil
}

// first is the link that the oldest record kept must follow.
func (e ends) first() link {
	if e.start.side == start {
		return e.start.link
	}
	return firstLink(e.head.chain)
}

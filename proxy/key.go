package proxy

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const pseudonymKeySize = 32

// loadPseudonymKey reads the key that keeps pseudonyms the same from run to run, and makes it on the first.
func loadPseudonymKey(stateDir string) ([]byte, error) {
	path := filepath.Join(stateDir, "pseudonym.key")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKey(path); err == nil {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use state_dir: %w", err)
	}
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != pseudonymKeySize {
		return nil, fmt.Errorf("%s does not hold %d hex digits; restore it, or delete it to start with new pseudonyms", path, 2*pseudonymKeySize)
	}
	return key, nil
}

// createKey links a finished file into place, so that processes which start together all get the same key.
func createKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".pseudonym-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	key := make([]byte, pseudonymKeySize)
	_, _ = rand.Read(key) // never fails
	_, err = fmt.Fprintf(draft, "%x\n", key)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err = os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

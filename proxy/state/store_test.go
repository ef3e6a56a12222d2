package state_test

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
	"github.com/sqlward/sqlward/test/testdb"
)

func onBothStores(t *testing.T, test func(*testing.T, *config.Config)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, &config.Config{StateDir: filepath.Join(t.TempDir(), "odd ?#% name")}) })
	t.Run("postgres", func(t *testing.T) {
		test(t, &config.Config{StateDir: t.TempDir(), State: config.Secret(testdb.Get(t, testdb.Postgres18).Empty(t).URL())})
	})
}

func TestStoresOpenedTogetherShareOneKey(t *testing.T) {
	onBothStores(t, func(t *testing.T, cfg *config.Config) {
		keys := make([][]byte, 8)
		var opening sync.WaitGroup
		for i := range keys {
			opening.Go(func() {
				store, err := state.Open(t.Context(), cfg)
				if err == nil {
					defer store.Close()
					keys[i], err = store.Secret(t.Context(), "test")
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		opening.Wait()
		for _, key := range keys {
			if len(key) != 32 || !bytes.Equal(key, keys[0]) {
				t.Errorf("got the keys %x and %x", keys[0], key)
			}
		}
	})
}

func TestANewerStoreIsRefused(t *testing.T) {
	onBothStores(t, func(t *testing.T, cfg *config.Config) {
		store, err := state.Open(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		if _, err := store.ExecContext(t.Context(), "INSERT INTO sqlward_migrations VALUES ('999_future.sql')"); err != nil {
			t.Fatal(err)
		}
		if _, err := state.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "newer sqlward") {
			t.Errorf("got %v", err)
		}
	})
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	store, err := state.Open(t.Context(), &config.Config{StateDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	seen := 0
	err = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if seen++; err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return err
	})
	if err != nil || seen != 4 {
		t.Errorf("saw %d entries, %v; want the folder, the database and its two journal files", seen, err)
	}
}

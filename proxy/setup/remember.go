package setup

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
)

// rememberedFor is how long after its last start a URL's config is kept.
const rememberedFor = 30 * 24 * time.Hour

func rememberedDir() (string, error) {
	dir, err := config.DefaultStateDir()
	return filepath.Join(dir, "urls"), err
}

// remember keeps the config of a bare URL where a person's commands find it. Only its owner can read it.
// A narrowed one never replaces another, under which proposals may be waiting.
func remember(url, text string, access Access) error {
	dir, err := rememberedDir()
	if err != nil {
		return err
	}
	path := filepath.Join(dir, fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(url)), extension))
	if _, err := os.Stat(path); err == nil && access.narrows() {
		return os.Chtimes(path, time.Time{}, time.Now())
	}
	return replaceFile(path, []byte(text))
}

// remembered gives the configs of bare URLs, the latest first, and forgets those that have gone unused.
func remembered(log hclog.Logger) (configs []*config.Config) {
	dir, err := rememberedDir()
	if err != nil {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(dir), "*"+extension) // the pattern is valid
	var files []fs.FileInfo
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if time.Since(file.ModTime()) > rememberedFor {
			_ = os.Remove(path) // the next command tries again
		} else if cfg, err := config.Load(path); err != nil {
			log.Warn("leaving out a URL that `sqlward mcp` served", "error", err)
		} else {
			configs = append(configs, cfg)
		}
	}
	return configs
}

// ForPerson gives the configs that a person's command acts on, and at least one: the one that the flags
// name, or else the user's own and those of the URLs that `sqlward mcp` has served with no file.
func ForPerson(source Source, log hclog.Logger) ([]*config.Config, error) {
	var others []*config.Config
	if source == (Source{}) {
		others = remembered(log)
	}
	files, err := source.files(log)
	if err != nil && len(others) > 0 {
		log.Debug("going on without a config file", "reason", err)
		return others, nil
	} else if err != nil {
		return nil, err
	}
	own, err := config.Combine(files...)
	if err != nil {
		return nil, err
	}
	return append([]*config.Config{own}, others...), nil
}

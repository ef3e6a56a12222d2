// Package setup gets a person from a database URL to a working agent: it writes a config, finds it again,
// and enters sqlward in an MCP client's settings.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
)

const (
	defaultProfile = "sqlward"
	extension      = ".yaml"
	workspaceFile  = "sqlward.yaml"
)

// A Source says where the config is, as the command line does. With Config, that file is all of it.
// Otherwise it is the user's file, or one of their profiles, plus the workspace's file if that is trusted.
type Source struct {
	Config  string
	Profile string
	// Workspace is a folder. Empty means the current one.
	Workspace string
}

// Load finds the config and checks it.
func (s Source) Load(log hclog.Logger) (*config.Config, error) {
	files, err := s.files(log)
	if err != nil {
		return nil, err
	}
	return config.Combine(files...)
}

func (s Source) files(log hclog.Logger) ([]config.File, error) {
	if s.Config != "" {
		file, err := config.ReadFile(s.Config)
		return []config.File{file}, err
	}
	files, err := s.userFiles()
	if err != nil {
		return nil, err
	}
	path, err := s.workspacePath()
	if err != nil {
		return nil, err
	}
	if len(files) > 0 && files[0].Name == path {
		return files, nil // The workspace is the user's own config folder.
	}
	workspace, err := readTrusted(path)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case err == nil:
		return append(files, workspace), nil
	case len(files) == 0 && absent:
		return nil, s.errNoConfig()
	case len(files) == 0:
		return nil, err
	case !absent:
		log.Warn("leaving out the workspace's config", "reason", err)
	}
	return files, nil
}

// userFiles gives the user's file, or none if they have none and named no profile.
func (s Source) userFiles() ([]config.File, error) {
	path, err := s.userPath()
	if err != nil {
		return nil, err
	}
	file, err := config.ReadFile(path)
	switch {
	case err == nil:
		return []config.File{file}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case s.Profile != "":
		return nil, fmt.Errorf("no profile is named %q in %s; %s", s.Profile, filepath.Dir(path), config.Suggest(s.Profile, Profiles()))
	}
	return nil, nil
}

// userHas reports whether the user's file names a connection. Loading reports what is wrong with that file.
func (s Source) userHas(connection string) bool {
	path, _ := s.userPath()
	cfg, err := config.Load(path)
	return err == nil && cfg.Connection(connection) != nil
}

func (s Source) userPath() (string, error) {
	if strings.ContainsAny(s.Profile, `/\`) {
		return "", errors.New("--profile takes a name; for a path, use --config")
	}
	dir, err := config.UserDir()
	return filepath.Join(dir, cmp.Or(s.Profile, defaultProfile)+extension), err
}

// workspacePath resolves links in the folder's path, so that a workspace is the same one however it is reached.
func (s Source) workspacePath() (string, error) {
	dir, err := filepath.Abs(s.Workspace)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the workspace: %w", err)
	}
	return filepath.Join(dir, workspaceFile), nil
}

func (s Source) readWorkspace() (config.File, error) {
	path, err := s.workspacePath()
	if err != nil {
		return config.File{}, err
	}
	return config.ReadFile(path)
}

func (s Source) errNoConfig() error {
	if profiles := Profiles(); len(profiles) > 0 {
		return fmt.Errorf("choose a config with --profile: %s", strings.Join(profiles, ", "))
	}
	path, _ := s.userPath() // userFiles has reported any error
	return fmt.Errorf("there is no config at %s or in the workspace: run `sqlward init URL` to write one, or name one with --config", path)
}

// Profiles lists the names of the user's config files.
func Profiles() []string {
	dir, err := config.UserDir()
	if err != nil {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(dir), "*"+extension) // the pattern is valid
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, extension)
	}
	return names
}

// flags gives the arguments with which another process, started anywhere, finds the same config.
func (s Source) flags() ([]string, error) {
	if s.Config != "" {
		path, err := filepath.Abs(s.Config)
		return []string{"--config", path}, err
	}
	var flags []string
	if s.Profile != "" {
		flags = append(flags, "--profile", s.Profile)
	}
	if file, err := s.readWorkspace(); err == nil && (s.Workspace != "" || checkTrusted(file) == nil) {
		flags = append(flags, "--workspace", filepath.Dir(file.Name))
	}
	return flags, nil
}

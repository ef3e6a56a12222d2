package setup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sqlward/sqlward/proxy/config"
)

// Trust lets the workspace's file count, as it is now, and says what it grants.
func (s Source) Trust(out io.Writer) error {
	workspace, err := s.readWorkspace()
	if err != nil {
		return err
	}
	files, err := s.userFiles()
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f config.File) bool { return f.Name == workspace.Name })
	cfg, err := config.Combine(append(files, workspace)...)
	if err != nil {
		return err
	}
	if err := recordTrust(workspace); err != nil {
		return err
	}
	fmt.Fprintf(out, "Trusted %s until it changes. With it, sqlward has:\n", workspace.Name)
	for _, connection := range cfg.Connections {
		fmt.Fprintf(out, "  %s (%s), with %s\n", connection.Name, connection.Engine, counted(len(connection.Sensitive), "sensitive rule"))
		if connection.RunsCommand() {
			fmt.Fprintln(out, "    runs a password_command: keep any script that it calls outside the workspace")
		}
		for _, role := range cfg.Roles {
			if grant := role.On(connection.Name); grant != nil {
				fmt.Fprintf(out, "    role %s: %s\n", role.Name, grant.Mode)
			}
		}
	}
	return nil
}

func recordTrust(file config.File) error {
	record, err := trustRecord(file.Name)
	if err != nil {
		return err
	}
	return replaceFile(record, []byte(fingerprint(file)))
}

// readTrusted pins what the file includes from its workspace, so that the text which is checked is the text which is used.
func readTrusted(path string) (config.File, error) {
	file, err := config.ReadFile(path)
	if err != nil {
		return file, err
	}
	file.Pinned = map[string][]byte{}
	for _, included := range ownIncludes(file) {
		file.Pinned[included], _ = os.ReadFile(included) // one that is missing counts as empty
	}
	return file, checkTrusted(file)
}

func checkTrusted(file config.File) error {
	record, err := trustRecord(file.Name)
	if err != nil {
		return err
	}
	switch trusted, err := os.ReadFile(record); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not trusted, since an agent could have written it: read it, then run `sqlward trust` in its folder", file.Name)
	case err != nil:
		return err
	case string(trusted) != fingerprint(file):
		return fmt.Errorf("%s has changed since it was trusted: read it, then run `sqlward trust` in its folder", file.Name)
	}
	return nil
}

// trustRecord is the file that holds the fingerprint of the workspace's file at path.
func trustRecord(path string) (string, error) {
	dir, err := workspaceDir(path)
	return filepath.Join(dir, "trusted"), err
}

// workspaceDir is the folder for what belongs to a workspace's file but must be out of its agent's reach.
func workspaceDir(path string) (string, error) {
	dir, err := config.UserDir()
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(dir, "workspaces", hex.EncodeToString(sum[:12])), err
}

// fingerprint covers the file and those in the workspace that it includes, which an agent could change just as well.
func fingerprint(file config.File) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", file.Data)
	for _, path := range ownIncludes(file) {
		data, pinned := file.Pinned[path]
		if !pinned {
			data, _ = os.ReadFile(path) // one that is missing counts as empty
		}
		fmt.Fprintf(hash, "%q", data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func ownIncludes(file config.File) []string {
	return slices.DeleteFunc(file.Includes(), func(path string) bool { return !isWithin(filepath.Dir(file.Name), path) })
}

func isWithin(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A source is a package manager, and how to get one package from it into a cache folder or the system.
type source struct {
	manager string
	formula string // gets the manager itself from Homebrew
	install func(ctx context.Context, dir string) error
}

func (p Package) sources() []source {
	var sources []source
	if p.Conda != nil {
		sources = append(sources, source{"micromamba", "micromamba", p.fromConda})
	}
	if p.Apt != nil && os.Geteuid() == 0 {
		sources = append(sources, source{"apt-get", "", p.fromApt})
	} else if p.Apt != nil {
		sources = append(sources, source{"apt-get", "", p.unpackFromApt})
	}
	if p.Brew != "" {
		sources = append(sources, source{"brew", "", p.fromBrew})
	}
	if p.Maven != "" {
		sources = append(sources, source{"mvn", "maven", p.fromMaven})
	}
	return sources
}

func (s source) try(ctx context.Context, name, dir string) error {
	if !onPath(s.manager) {
		if s.formula == "" || !onPath("brew") {
			return errors.New("not on PATH")
		}
		fmt.Fprintf(os.Stderr, "Installing %s with brew\n", s.formula)
		if err := brewInstall(ctx, s.formula); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "Installing %s with %s\n", name, s.manager)
	if err := os.RemoveAll(dir); err != nil { // an unsuitable copy
		return err
	}
	if err := s.install(ctx, dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir)) // half an install could pass for a whole one next time
	}
	return nil
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (p Package) fromConda(ctx context.Context, dir string) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	_, err := Output(exec.CommandContext(ctx, "micromamba", append(args, p.Conda...)...))
	return err
}

func (p Package) fromBrew(ctx context.Context, _ string) error {
	return brewInstall(ctx, p.Brew)
}

func brewInstall(ctx context.Context, formula string) error {
	return runAlone(exec.CommandContext(ctx, "brew", "install", formula))
}

func (p Package) fromMaven(ctx context.Context, dir string) error {
	_, err := Output(exec.CommandContext(ctx, "mvn", "--batch-mode", "dependency:copy", "-Dartifact="+p.Maven,
		"-Dmdep.stripVersion=true", "-DoutputDirectory="+filepath.Join(dir, "bin")))
	return err
}

// runAlone runs a system package manager. Servers and test packages start side by side, and a second run would fail, not wait.
func runAlone(cmd *exec.Cmd) error {
	_, unlock, err := lockCache("system")
	if err != nil {
		return err
	}
	defer unlock()
	_, err = Output(cmd)
	return err
}

func (p Package) fromApt(ctx context.Context, _ string) error {
	// One unreachable repository fails the update, while the install may still work.
	updateErr := runAlone(aptGet(ctx, []string{"update"}))
	if err := runAlone(aptGet(ctx, []string{"install", "--yes"}, p.Apt...)); err != nil {
		return errors.Join(updateErr, err)
	}
	return nil
}

var plannedInstall = regexp.MustCompile(`(?m)^Inst (\S+)`)

// unpackFromApt needs no root: it unpacks the packages, and whichever of their dependencies the system lacks, into dir.
func (p Package) unpackFromApt(ctx context.Context, dir string) error {
	plan, err := Output(aptGet(ctx, []string{"install", "--simulate", "--reinstall"}, p.Apt...))
	if err != nil {
		return err
	}
	var names []string
	for _, match := range plannedInstall.FindAllStringSubmatch(plan, -1) {
		names = append(names, match[1])
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	download := aptGet(ctx, []string{"download"}, names...)
	download.Dir = dir
	if _, err := Output(download); err != nil {
		return err
	}
	archives, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if _, err := Output(exec.CommandContext(ctx, "dpkg", "--extract", filepath.Join(dir, archive.Name()), dir)); err != nil {
			return err
		}
	}
	return nil
}

// unpackedEnv lets programs unpacked into dir find the libraries unpacked with them.
func unpackedEnv(dir string) []string {
	libraries, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*-linux-*"))
	env := []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	if plugins, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*/libmariadb3/plugin")); plugins != nil {
		env = append(env, "MARIADB_PLUGIN_DIR="+plugins[0])
	}
	return env
}

func aptGet(ctx context.Context, action []string, packages ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "apt-get", "-o", "DPkg::Lock::Timeout=300", "-o", "APT::Install-Recommends=false")
	cmd.Args = append(append(cmd.Args, action...), packages...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	return cmd
}

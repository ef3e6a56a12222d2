package harness

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
)

// Options describe one run of `sqlward serve`.
type Options struct {
	// Config is the YAML file. ${STATE_DIR} in it becomes a new folder, and each ${…_ADDR} a free loopback address.
	Config string
	// Upstream replaces ${UPSTREAM_URL}.
	Upstream string
	// Vars replace other ${…} names, or override those above. A name not known here is left for sqlward to expand.
	Vars map[string]string
	// Env adds NAME=value pairs to sqlward's environment.
	Env []string
	// Flags are added to the command.
	Flags []string
}

// A Proxy is a running `sqlward serve`.
type Proxy struct {
	*child.Process

	ConfigFile string // with the names replaced, so that sqlward's other commands can read it
	StateDir   string
	WireAddr   string            // ${WIRE_ADDR}
	MCPAddr    string            // ${MCP_ADDR}
	Vars       map[string]string // every name that was replaced

	dir     *child.Dir
	command *exec.Cmd
	addrs   []string
}

var addrName = regexp.MustCompile(`\$\{(\w+_ADDR)\}`)

// Launch starts the sqlward binary at an absolute path, and waits until every ${…_ADDR} accepts connections.
func Launch(ctx context.Context, binary string, options Options) (*Proxy, error) {
	dir, err := child.NewDir()
	if err != nil {
		return nil, err
	}
	p := &Proxy{dir: dir}
	if err := p.launch(ctx, binary, options); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Proxy) launch(ctx context.Context, binary string, options Options) (err error) {
	if p.addrs, err = p.configure(ctx, options); err != nil {
		return err
	}
	p.command = exec.CommandContext(ctx, binary, append([]string{"serve", "--config", p.ConfigFile}, options.Flags...)...)
	p.command.Env = append(os.Environ(), options.Env...)
	return p.start(ctx)
}

// Kill ends sqlward with SIGKILL.
func (p *Proxy) Kill() {
	_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have ended already
	<-p.Ended()
}

// Restart follows Kill or Stop, with the same config and state.
func (p *Proxy) Restart(ctx context.Context) error {
	if output := p.Output(); crash.MatchString(output) {
		return errors.New("sqlward raced or panicked:\n" + output)
	}
	return p.start(ctx)
}

func (p *Proxy) start(ctx context.Context) (err error) {
	if p.Process, err = p.dir.Start(p.command, syscall.SIGTERM); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, addr := range p.addrs {
		if err := p.AwaitPort(ctx, addr); err != nil {
			return err
		}
	}
	return nil
}

// configure writes the configuration file and returns the addresses that it names.
func (p *Proxy) configure(ctx context.Context, options Options) (addrs []string, err error) {
	p.Vars = map[string]string{"STATE_DIR": p.dir.Join("state"), "UPSTREAM_URL": options.Upstream}
	maps.Copy(p.Vars, options.Vars)
	for _, match := range addrName.FindAllStringSubmatch(options.Config, -1) {
		name := match[1]
		if p.Vars[name] == "" {
			if p.Vars[name], err = child.FreeAddr(ctx); err != nil {
				return nil, err
			}
		}
		addrs = append(addrs, p.Vars[name])
	}
	p.StateDir, p.WireAddr, p.MCPAddr = p.Vars["STATE_DIR"], p.Vars["WIRE_ADDR"], p.Vars["MCP_ADDR"]

	var replacements []string
	for name, value := range p.Vars {
		replacements = append(replacements, "${"+name+"}", value)
	}
	const file = "sqlward.yaml"
	p.ConfigFile = p.dir.Join(file)
	return addrs, p.dir.WriteFile(file, strings.NewReplacer(replacements...).Replace(options.Config))
}

// Close stops sqlward, if it still runs, and removes its files. Stop is what reports an unclean exit.
func (p *Proxy) Close() error {
	if p.Process != nil {
		_ = p.Stop()
	}
	return p.dir.Remove()
}

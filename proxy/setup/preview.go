package setup

import (
	"context"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/hashicorp/go-hclog"
)

// A Preview is what Connect would do, for a person to read or to do by hand.
type Preview struct {
	// Text is a command to run, or JSON to merge into the client's settings.
	Text      string
	IsCommand bool
	// File holds those settings, where that is known.
	File string
	// DenyRules keep an agent with a shell from sqlward's files and commands. They go in File.
	DenyRules []string
}

// Preview changes nothing.
func (c Connect) Preview(ctx context.Context, log hclog.Logger) (p Preview, err error) {
	cfg, role, err := ForAgent(ctx, c.Agent, log)
	if err != nil {
		return p, err
	}
	entry, err := c.entry(role)
	if err != nil {
		return p, err
	}
	if c.Client == claudeCode {
		p.Text, p.IsCommand = shellescape.QuoteCommand(c.claudeCommand(entry)), true
		if p.DenyRules, err = c.denyRules(cfg); err == nil {
			p.File, err = claudeSettingsPath()
		}
		return p, err
	}
	section := usualSection
	if client, inFile := fileClients[c.Client]; inFile {
		p.File, err = client.base()
		p.File, section = filepath.Join(p.File, client.path), client.section
	}
	p.Text = c.settingsText(section, entry)
	return p, err
}

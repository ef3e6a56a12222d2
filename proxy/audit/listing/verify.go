package listing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/state"
)

// Verify checks a log against a config's key and anchors, prints what it finds, and fails if that is damage.
func Verify(ctx context.Context, out io.Writer, cfg *config.Config, scope audit.Scope) error {
	// Opening the store would create it, and a mistyped state_dir would then pass as an empty log.
	if _, err := os.Stat(cfg.StateDir); errors.Is(err, fs.ErrNotExist) && cfg.State == "" {
		return errNoLog(audit.Dir(cfg))
	}
	store, err := state.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer store.Close()
	ledger, err := audit.OpenLedger(ctx, cfg, store)
	if err != nil {
		return err
	}
	v, err := ledger.Verify(ctx, scope)
	if err != nil {
		return err
	}
	for _, finding := range v.Findings {
		label := "note"
		if finding.Damage {
			label = "DAMAGE"
		}
		fmt.Fprintf(out, "%s: %s: %s\n", label, OneLine(finding.Where), finding.What)
	}
	if v.Elsewhere > 0 {
		fmt.Fprintf(out, "note: chains of other replicas are not in this folder, and were not checked: %d\n", v.Elsewhere)
	}
	if !v.Intact() {
		return fmt.Errorf("the audit log in %s does not verify", scope.Dir)
	}
	_, err = fmt.Fprintf(out, "intact: %s (records: %d, files: %d, chains: %d)\n", scope.Dir, v.Records, v.Files, v.Chains)
	return err
}

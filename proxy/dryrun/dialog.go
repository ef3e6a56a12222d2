package dryrun

import (
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// mostAskedRows is how many rows of a table fit in a client's dialog.
const mostAskedRows = 20

const (
	notForTheAgent = "The dry run is not shown here: the statement writes a sensitive column or one tied to it, so its effect could tell the agent a secret.\n" +
		"See it in sqlward's console or with `sqlward proposals dry-run`. An approval here commits it unseen.\n"
	hiddenChanges = "Stored code also changes tables that the role cannot read. sqlward's console and `sqlward proposals dry-run` name them."
)

// ForDialog is the text of a dry run for the agent's own client, which reads it before anyone has approved anything.
// So it must tell no more than the role could learn alone. It changes d.
func ForDialog(d *proposal.DryRun, verdict *policy.Verdict) string {
	if verdict.TestsSecrets {
		return notForTheAgent
	}
	if readable := slices.DeleteFunc(d.Tables, func(t proposal.Table) bool { return t.Hidden }); len(readable) < len(d.Tables) {
		d.Tables, d.Notes = readable, []string{hiddenChanges}
	}
	for _, table := range d.Tables {
		for _, row := range table.Rows {
			for i := range row.Old {
				row.Old[i].Changed = row.Old[i].Changed && !table.Columns[i].Masked()
			}
		}
	}
	return d.Text(mostAskedRows)
}

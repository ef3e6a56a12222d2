package review

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/proposal"
)

const statementWidth = 70

// List prints the proposals of some servers, as a table or as a JSON array.
func List(ctx context.Context, out io.Writer, servers []*proxy.Server, asJSON bool) error {
	all, listed := []*proposal.Proposal{}, map[string]bool{}
	for _, server := range servers {
		proposals, err := server.Proposals(ctx)
		if err != nil {
			return err
		}
		for _, p := range proposals {
			if listed[p.ID] {
				continue
			}
			if p.Status == proposal.Running {
				if p, err = server.Proposal(ctx, p.ID); err != nil { // its process may have died
					return err
				}
				p.Params = nil
			}
			all, listed[p.ID] = append(all, p), true
		}
	}
	if asJSON {
		return printJSON(out, all)
	}
	return printTable(out, all)
}

func printTable(out io.Writer, all []*proposal.Proposal) error {
	if len(all) == 0 {
		_, err := fmt.Fprintln(out, "There are no proposals.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATUS\tPROPOSED\tROLE\tCONNECTION\tSTATEMENT")
	for _, p := range all {
		statement := []rune(proposal.VisibleLine(strings.Join(strings.Fields(p.SQL), " ")))
		if len(statement) > statementWidth {
			statement = append(statement[:statementWidth-1], '…')
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", p.ID, p.Status, p.Created.Local().Format(time.DateTime), p.Role, p.Connection, string(statement))
	}
	return table.Flush()
}

// printJSON escapes all but plain ASCII, so that the output is exact and yet can't act on a terminal.
func printJSON(out io.Writer, all []*proposal.Proposal) error {
	encoded, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	var ascii []byte
	for _, c := range string(encoded) {
		if c <= '~' {
			ascii = append(ascii, byte(c))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	_, err = out.Write(append(ascii, '\n'))
	return err
}

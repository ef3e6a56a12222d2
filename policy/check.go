package policy

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/form"
)

// CheckFields reports whether the server's description of a statement's rows agrees with its verdict.
// If it does not, the catalog is out of date and no row may be sent.
func (j *Judge) CheckFields(v *Verdict, fields []Field) bool {
	if !v.Unchecked && len(fields) != len(v.Outputs) {
		return false
	}
	for i, field := range fields {
		var output Output
		if !v.Unchecked {
			output = v.Outputs[i]
		}
		if !j.agrees(output, field) {
			return false
		}
	}
	return true
}

func (j *Judge) agrees(output Output, field Field) bool {
	var at origin
	switch {
	case field.TableID != 0:
		if at.relation = j.schema.byID[field.TableID]; at.relation == nil {
			return false
		}
		if field.Position <= 0 {
			// The whole row is number 0, and system columns are below that.
			return output.origin.relation == nil && (field.Position < 0 || !hasSecret(j.columns(at.relation)))
		}
		at.column = slices.IndexFunc(at.relation.Columns, func(c Column) bool { return c.Position == field.Position })
		if output.origin.relation != nil && output.origin != at {
			return false
		}
	case field.Schema != "" && field.Table != "":
		// Through a view or subquery, MySQL gives a mixture of aliases and real names.
		return !output.direct || j.schema.find(form.Name{Schema: field.Schema, Name: field.Table}, nil) == output.origin.relation &&
			j.schema.sameColumn(output.origin.name(), field.Column)
	default:
		return true
	}
	if at.column < 0 {
		return false
	}
	// The binder lifts a system column's mask where it has proved the rows harmless.
	proved := at.relation.System && output.origin == at
	return output.Mask != "" || proved || j.columns(at.relation)[at.column].secret == nil
}

// CheckScans refuses a plan that reads more rows of one table than the role allows.
func (j *Judge) CheckScans(scans []Scan) *Refusal {
	limit := j.role.Limits.ScanRows
	read := map[form.Name]float64{}
	for _, scan := range scans {
		name := form.Name{Schema: scan.Schema, Name: scan.Table}
		table := j.schema.find(name, j.defaultPath)
		named := table
		for ; table != nil; table = table.PartitionOf {
			name = form.Name{Schema: table.Schema, Name: table.Name}
			if j.granted[table] {
				named = table
			}
		}
		if named != nil && named.System {
			continue
		}
		if read[name] += scan.Rows; limit > 0 && read[name] > float64(limit) {
			return j.fullScan(named)
		}
	}
	return nil
}

func (j *Judge) fullScan(table *Relation) *Refusal {
	limit := j.role.Limits.ScanRows
	if !j.granted[table] {
		return Refuse(FullScan, "this would read more than %d rows of a table beneath those it names (limits: scan_rows); add a narrower filter", limit)
	}
	var indexed []string
	for _, index := range table.Indexes {
		first := j.schema.columnIndex(table, index.Keys[0])
		if !index.Partial && !slices.Contains(indexed, index.Keys[0]) && (first < 0 || j.MaskOf(table, first) == "") {
			indexed = append(indexed, index.Keys[0])
		}
	}
	advice := "it has no index to filter on, so read a part of it with LIMIT or TABLESAMPLE"
	if len(indexed) > 0 {
		advice = "filter on a narrow range of an indexed column: " + strings.Join(indexed, ", ")
	}
	return Refuse(FullScan, "this would read more than %d rows of %s (limits: scan_rows); %s", limit, j.shortName(table), advice)
}

// CheckSetting judges a start-up parameter as it would the same SET.
func (j *Judge) CheckSetting(name, value string) *Refusal {
	return j.assign(Assignment{Name: name, Value: value}).Refusal
}

func (j *Judge) assign(assignment Assignment) SettingChange {
	change := j.schema.resolver.Setting(j.role, assignment)
	for _, schema := range change.Schemas {
		if !j.maySearch(schema) {
			return SettingChange{Refusal: j.noGrantIn(schema, SettingDenied)}
		}
	}
	if change.IgnoresKeys && j.isReferredToFromHidden() {
		return SettingChange{Refusal: Refuse(SettingDenied,
			"%s must stay on, since a table that is sensitive or not granted refers to one that is granted; change the tables in the order of their keys", assignment.Name)}
	}
	return change
}

func (j *Judge) isReferredToFromHidden() bool {
	for table := range j.granted {
		if slices.ContainsFunc(j.schema.referringTables(table), j.hides) {
			return true
		}
	}
	return false
}

func (j *Judge) noGrantIn(schema string, code Code) *Refusal {
	return Refuse(code, "role %s has no grant in %q, so names cannot be looked up there", j.role.Name, schema)
}

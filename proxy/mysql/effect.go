package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/engine"
)

// The server does not say which rows a statement changed. So those that it could change are locked and read before it,
// and read again after it (watch.go).

func (w *writer) Try(context.Context) (*engine.Effect, error) {
	if !w.script.ChangesRows() {
		return nil, engine.NoDryRun("MySQL and MariaDB commit DDL as it runs, so it could not be rolled back")
	}
	if err := w.own("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", engine.OrderSetting); err != nil {
		return nil, err
	}
	if err := w.own("START TRANSACTION", engine.OrderBegin); err != nil {
		return nil, err
	}
	if err := w.checkPlan(); err != nil {
		return nil, err
	}
	target := dialect.ReadTarget(w.script.SQL)
	watches, err := w.watchTargets(target)
	if err != nil {
		return nil, err
	}
	direct := len(watches)
	if watches, err = w.watchCascades(watches); err != nil {
		return nil, err
	}
	effect := &engine.Effect{}
	if effect.Notes, err = w.triggerNotes(watches[:direct]); err != nil {
		return nil, err
	}
	affected, err := w.runChange(*w.script.Statement.Order())
	if err != nil {
		return nil, err
	}
	for i, watch := range watches {
		found := engine.TableEffect{Table: watch.table, Old: watch.before}
		if found.New, err = watch.after(); err != nil {
			return nil, err
		}
		// A condition such as rand() < 0.5 chooses other rows each time.
		if i < direct && watch.partial && uint64(len(found.Changes())) != affected {
			return nil, engine.NoDryRun("the statement ran and was rolled back, but sqlward could not find all the rows that it changed in " + watch.table.QualifiedName())
		}
		effect.Tables = append(effect.Tables, found)
	}
	return effect, nil
}

// targets gives the tables that the statement could write by name.
func (w *writer) targets(target dialect.Target) (tables []*policy.Relation, err error) {
	wanted := cmp.Or(target.Table.Schema, w.script.SearchPath) + "." + target.Table.Name
	for _, relation := range w.script.Catalog.Relations {
		name := relation.QualifiedName()
		isTarget := target.Table.Name == "" || name == wanted || w.script.Catalog.CaseBlind && strings.EqualFold(name, wanted)
		switch {
		case !isTarget || !slices.Contains(w.script.Verdict.Tables, name):
		case relation.IsView():
			return nil, engine.NoDryRun("it may write through the view " + name + ", and sqlward can't tell which rows of its tables change")
		case relation.NoRollback:
			return nil, engine.NoDryRun("the storage engine of " + name + " has no transactions, so the change could not be rolled back")
		default:
			tables = append(tables, relation)
		}
	}
	if len(tables) == 0 {
		return nil, engine.NoDryRun("sqlward can't tell which table it changes")
	}
	return tables, nil
}

// triggerNotes names the tables' triggers. It refuses the dry run if stored code might write where no rollback reaches.
func (w *writer) triggerNotes(watches []watch) (notes []string, err error) {
	schemas := []string{w.script.SearchPath}
	for _, watch := range watches {
		triggers, err := w.read(fmt.Sprintf("SELECT trigger_name FROM information_schema.triggers WHERE event_object_schema = %s AND event_object_table = %s ORDER BY 1",
			textLiteral([]byte(watch.table.Schema)), textLiteral([]byte(watch.table.Name))))
		if err != nil {
			return nil, err
		}
		for _, trigger := range triggers {
			notes = append(notes, fmt.Sprintf("The trigger %s on %s can run; what it changes in other tables is not shown or compared.", trigger[0], watch.table.QualifiedName()))
		}
		schemas = append(schemas, watch.table.Schema)
	}
	if len(notes) == 0 && !w.script.Verdict.RunsUserCode {
		return nil, nil
	}
	return notes, w.checkCodeRollsBack(schemas)
}

// reachableCode gives the triggers and routines of some databases, and of every other that they or the statement name.
func (w *writer) reachableCode(schemas []string) (string, error) {
	var code strings.Builder
	unread := slices.Clone(w.script.Catalog.Schemas)
	for {
		named := strings.ToLower(w.script.SQL) + "\n" + code.String()
		next := slices.IndexFunc(unread, func(schema string) bool {
			return slices.Contains(schemas, schema) || mentions(named, strings.ToLower(schema))
		})
		if next < 0 {
			return code.String(), nil
		}
		bodies, err := w.read(fmt.Sprintf("SELECT concat(action_statement) FROM information_schema.triggers WHERE trigger_schema = %s "+
			"UNION ALL SELECT concat(routine_definition) FROM information_schema.routines WHERE routine_schema = %[1]s", textLiteral([]byte(unread[next]))))
		if err != nil {
			return "", err
		}
		for _, body := range bodies {
			code.WriteString(strings.ToLower(string(body[0])) + "\n")
		}
		unread = slices.Delete(unread, next, next+1)
	}
}

func (w *writer) checkCodeRollsBack(schemas []string) error {
	code, err := w.reachableCode(schemas)
	if err != nil {
		return err
	}
	for _, table := range w.script.Catalog.Relations {
		if table.NoRollback && !table.System && mentions(code, strings.ToLower(table.Name)) {
			return engine.NoDryRun("a trigger or function may write to " + table.QualifiedName() + ", whose storage engine has no transactions")
		}
	}
	return nil
}

// mentions reports whether a name stands in code as a whole word.
func mentions(code, name string) bool {
	for at := 0; ; at++ {
		next := strings.Index(code[at:], name)
		if next < 0 {
			return false
		}
		if at += next; (at == 0 || !lexical.IsWordByte(code[at-1])) && !lexical.IsWordByte(lexical.ByteAt(code, at+len(name))) {
			return true
		}
	}
}

package doctor

import (
	"maps"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

func TestOnlyALinkAcrossTheNetworkNeedsTLS(t *testing.T) {
	for link, want := range map[engine.Link]Severity{
		{}:                                Serious,
		{Encrypted: true}:                 Warning,
		{Encrypted: true, Verified: true}: "",
		{Local: true}:                     "",
		{Local: true, Encrypted: true}:    "",
	} {
		if topic, weak := linkTopic(link); weak != (want != "") || weak && topic.Severity != want {
			t.Errorf("%+v gives %v, %s; want %q", link, weak, topic.Severity, want)
		}
	}
}

func TestABodyNeedsRightsOnTheTablesThatItNames(t *testing.T) {
	catalog := &policy.Catalog{SearchPath: []string{"public"}, Relations: []*policy.Relation{
		{Schema: "public", Name: "orders"}, {Schema: "public", Name: "Log"}, {Schema: "hr", Name: "orders"},
	}}
	const read = engine.Read
	for text, want := range map[string]map[string]engine.Rights{
		"SELECT id, orders FROM x WHERE orders > 1 -- FROM orders": {},
		`SELECT 1 FROM ONLY hr.orders o, "Log"`:                    {"hr.orders": read, "public.Log": read},
		"SELECT 1 FROM (public.orders JOIN log ON true)":           {"public.orders": read, "public.Log": read},
		"INSERT INTO log VALUES (1); UPDATE `orders` SET n = 1":    {"public.Log": read | engine.Insert, "public.orders": read | engine.Update},
		"INSERT INTO log VALUES (1) ON CONFLICT (a) DO UPDATE":     {"public.Log": read | engine.Insert | engine.Update},
		"EXECUTE 'DELETE FROM orders USING hr.orders'":             {"public.orders": read | engine.Delete, "hr.orders": read},
	} {
		got := map[string]engine.Rights{}
		for table, rights := range newCode(catalog, nil).read(&engine.Routine{Schema: "public", Body: text}).tables {
			got[table.QualifiedName()] = rights
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

package engine

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/sqlward/sqlward/policy"
)

// An Examiner says what the upstream account could do without the proxy, and what it should be given instead.
type Examiner interface {
	// Examine takes the catalog that the same session has loaded.
	Examine(ctx context.Context, catalog *policy.Catalog) (*Examination, error)
	// Grants gives the lines of SQL that meet the needs for an account, and no more.
	Grants(ctx context.Context, account string, needs *Needs) ([]string, error)
}

// Rights are a set of things that may be done to a relation.
type Rights uint8

// The rights.
const (
	Read Rights = 1 << iota
	Insert
	Update
	Delete
	// Drop includes emptying it.
	Drop
	Alter
	// See is knowing its definition and none of its rows.
	See
	// Watch is knowing its triggers.
	Watch

	ChangeRows = Insert | Update | Delete
)

// An Examination is what a server says about the upstream account, and about code that the catalog does not show.
type Examination struct {
	Account   string
	Superuser bool
	// FileAccess names its privileges that reach the server's files or programs, and Powers those over the server itself.
	FileAccess, Powers []string
	Holds              map[*policy.Relation]Rights
	Link               Link

	// Invoked views read their tables with the account's rights. Barriers apply their own conditions before a client's.
	Invoked, Barriers map[*policy.Relation]bool
	// HasBarriers says that the server can make a view a barrier.
	HasBarriers bool
	// PlansNeedRead says that the server explains a view only to an account that may read every table beneath it.
	PlansNeedRead bool
	Routines      []*Routine
}

// A Link is how the proxy reaches the server.
type Link struct {
	// Local says that it does not leave the machine.
	Local     bool
	Encrypted bool
	// Verified says that the server's certificate is checked, so that nobody between could read or strip the encryption.
	Verified bool
}

// LinkOf describes an open connection that was made with a TLS config, which may be nil.
func LinkOf(conn net.Conn, config *tls.Config) Link {
	remote, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	_, encrypted := conn.(*tls.Conn)
	return Link{
		Local: !isTCP || remote.IP.IsLoopback(), Encrypted: encrypted,
		Verified: encrypted && config != nil && (!config.InsecureSkipVerify || config.VerifyPeerCertificate != nil || config.VerifyConnection != nil),
	}
}

// A Routine is a user's function, procedure, trigger or rule.
type Routine struct {
	Schema, Name string
	// Table is the one whose changes run it, for a trigger or rule.
	Table *policy.Relation
	// Body is empty if it is compiled, or hidden from the account.
	Body string
	// Definer says that it runs with its owner's rights.
	Definer bool
}

// Needs are what a config has the upstream account do in one catalog.
type Needs struct {
	Catalog *policy.Catalog
	Tables  map[*policy.Relation]Rights
	// Schemas gives the rights on every relation of a schema, present and future.
	Schemas map[string]Rights
	// Creates holds the schemas in which a role may make tables and views.
	Creates map[string]bool
	// Each of Functions stands for all the functions of that name.
	Functions map[Name]bool
}

// Beyond gives the rights that a relation needs and its whole schema does not.
func (n *Needs) Beyond(relation *policy.Relation) Rights {
	return n.Tables[relation] &^ n.Schemas[relation.Schema]
}

// A Privilege is a server's name for a right.
type Privilege struct {
	Right Rights
	Name  string
}

// Names lists the privileges that have any of the rights.
func (r Rights) Names(privileges []Privilege) []string {
	var names []string
	for _, p := range privileges {
		if r&p.Right != 0 {
			names = append(names, p.Name)
		}
	}
	return names
}

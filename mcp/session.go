package mcp

import (
	"context"
	"strconv"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// applicationName is how the front's sessions are known to the server.
const applicationName = "sqlward-mcp"

// A client speaks one engine's wire protocol, as any driver would.
type client interface {
	// run sends one statement, and gives its rows to sink until sink wants no more.
	// It returns the number of rows that a write changed. The client is still usable only after nil or a *serverError.
	run(s statement, sink rowSink) (int64, error)
	// quit says goodbye.
	quit()
}

// A dialect is what differs between the engines.
type dialect struct {
	login func(ctx context.Context, wire roleapi.Wire, l login) (client, error)
	// placeholder writes the nth parameter, counting from 1.
	placeholder func(n int) string
	// plan asks for the plan of the call's statement.
	plan      func(ctx context.Context, c *call) (plan, error)
	nameQuote string
	// keepsCase says that an unquoted name may have capital letters.
	keepsCase bool
}

func dialectOf(engine roleapi.Engine) dialect {
	if engine == roleapi.MySQL {
		return dialect{login: loginMySQL, placeholder: func(int) string { return "?" }, plan: planMySQL, nameQuote: "`", keepsCase: true}
	}
	return dialect{login: loginPostgres, placeholder: func(n int) string { return "$" + strconv.Itoa(n) }, plan: planPostgres, nameQuote: `"`}
}

// A login is who logs in, and where.
type login struct {
	role, secret string
	target
}

type statement struct {
	sql    string
	params []param
	// typeName names the PostgreSQL type of a parameter of kindList.
	typeName func(id uint32) string
}

package mcp

import (
	"sync"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// derived is what takes a pass over every column of a schema. Each part is worked out when it is first needed.
type derived struct {
	version       string
	searchIndex   func() *searchIndex
	relationships func() []relationship
}

// A derivedCache keeps what was derived from each database until its schema changes.
type derivedCache struct {
	mu         sync.Mutex
	byDatabase map[roleapi.Location]*derived
}

func (c *derivedCache) of(connection, database string, schema *roleapi.Schema) *derived {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := roleapi.Location{Connection: connection, Database: database}
	if known := c.byDatabase[key]; known == nil || known.version != schema.Version {
		c.byDatabase[key] = &derived{
			version:       schema.Version,
			searchIndex:   sync.OnceValue(func() *searchIndex { return newSearchIndex(schema) }),
			relationships: sync.OnceValue(func() []relationship { return relationshipsIn(schema) }),
		}
	}
	return c.byDatabase[key]
}

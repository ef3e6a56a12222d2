package mcp

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// pageBytes keeps a page of a listing to some 8,000 tokens, which every client takes whole.
const pageBytes = 28 << 10

// paging tells an agent where a listing goes on. It is empty if one page holds everything.
type paging struct {
	Total      int `json:"total,omitzero"`
	NextOffset int `json:"next_offset,omitzero"`
}

// page encodes items from offset on, until the page is full. It always takes one, if there is one.
func page[Item, Entry any](items []Item, offset uint32, show func(Item) Entry) ([]jsontext.Value, paging, error) {
	var entries []jsontext.Value
	size := 0
	for i := int(offset); i < len(items); i++ {
		entry, err := roleapi.Encode(show(items[i]))
		if err != nil {
			return nil, paging{}, err
		}
		if size += len(entry); size > pageBytes && len(entries) > 0 {
			return entries, paging{Total: len(items), NextOffset: i}, nil
		}
		entries = append(entries, entry)
	}
	if offset > 0 {
		return entries, paging{Total: len(items)}, nil
	}
	return entries, paging{}, nil
}

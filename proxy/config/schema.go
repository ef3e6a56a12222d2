package config

import _ "embed"

// JSONSchema describes the config file to editors.
//
//go:embed schema.json
var JSONSchema string

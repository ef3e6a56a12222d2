package config

import (
	"fmt"
	"io"
)

// A Secret is text that fmt, loggers and encoders print as [hidden]. Convert it to a string to use it.
type Secret string

const hidden = "[hidden]"

func (Secret) String() string { return hidden }

// Format hides the secret under every verb.
func (Secret) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, hidden) }

// MarshalText hides the secret in JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

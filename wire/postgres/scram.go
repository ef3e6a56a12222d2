package postgres

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/sqlward/sqlward/wire"
)

const (
	scramMechanism  = "SCRAM-SHA-256"
	scramIterations = 4096
	maxSASLSize     = 2048
)

// saltSeed gives every user name a steady salt, so that an unknown one looks like any other.
var saltSeed = rand.Text()

// verifiers keeps the keys derived from each user's secret, which take a millisecond to make.
type verifiers struct {
	mu     sync.Mutex
	byUser map[string]verifier
}

type verifier struct {
	secret string
	keys   scram.StoredCredentials
}

// authenticate runs SCRAM, and tells the gate of a failure.
func (v *verifiers) authenticate(client *wire.Stream, gate wire.Gate, login wire.Login) error {
	send(client, &pgproto3.AuthenticationSASL{AuthMechanisms: []string{scramMechanism}})
	first, err := readSASL(client)
	if err != nil {
		return err // psql hangs up here to ask for the password, which is no failed login
	}
	secret, known := gate.Secret(login.User)
	if err = v.prove(client, first, login.User, secret, known); err == nil {
		return nil
	}
	reason := "unknown role"
	if known {
		reason = "wrong secret"
	}
	gate.Reject(login, reason)
	return &serverError{"28P01", fmt.Sprintf("password authentication failed for user %q", login.User)}
}

func (v *verifiers) prove(client *wire.Stream, first []byte, user, secret string, known bool) error {
	var initial pgproto3.SASLInitialResponse
	if err := initial.Decode(first); err != nil || initial.AuthMechanism != scramMechanism {
		return violation("invalid SASL mechanism")
	}
	// The name inside SCRAM is empty; the one that counts came in the startup packet.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return v.keys(user, secret, known) })
	if err != nil {
		return err
	}
	conversation := server.NewConversation()
	challenge, err := conversation.Step(string(initial.Data))
	if err != nil {
		return err
	}
	send(client, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	proof, err := readSASL(client)
	if err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof))
	if err != nil || !conversation.Valid() || !known {
		return violation("invalid proof")
	}
	send(client, &pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func (v *verifiers) keys(user, secret string, known bool) (scram.StoredCredentials, error) {
	salt := sha256.Sum256([]byte(saltSeed + user))
	factors := scram.KeyFactors{Salt: string(salt[:16]), Iters: scramIterations}
	if !known {
		return scram.StoredCredentials{KeyFactors: factors, StoredKey: salt[:], ServerKey: salt[:]}, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if cached, ok := v.byUser[user]; ok && cached.secret == secret {
		return cached.keys, nil
	}
	deriver, err := scram.SHA256.NewClient("", secret, "")
	if err != nil {
		// Clients use a password as it is when SASLprep rejects it.
		if deriver, err = scram.SHA256.NewClientUnprepped("", secret, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	keys, err := deriver.GetStoredCredentialsWithError(factors)
	if err != nil {
		return keys, err
	}
	if v.byUser == nil {
		v.byUser = map[string]verifier{}
	}
	v.byUser[user] = verifier{secret, keys}
	return keys, nil
}

func readSASL(client *wire.Stream) ([]byte, error) {
	if err := client.Flush(); err != nil {
		return nil, err
	}
	kind, size, err := peekHeader(client)
	if err != nil {
		return nil, err
	}
	if kind != msgPassword || size > maxSASLSize {
		return nil, violation("expected SASL response")
	}
	message, err := client.Next(size)
	if err != nil {
		return nil, err
	}
	return message[headerSize:], nil
}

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
	boundMechanism  = "SCRAM-SHA-256-PLUS"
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
func (v *verifiers) authenticate(client *wire.Stream, gate wire.Gate, login wire.Login, binding scram.ChannelBinding) error {
	mechanisms := []string{scramMechanism}
	if binding.IsSupported() {
		mechanisms = []string{boundMechanism, scramMechanism}
	}
	send(client, &pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	first, err := readSASL(client)
	if err != nil {
		return err // psql hangs up here to ask for the password, which is no failed login
	}
	secret, known := gate.Secret(login.User)
	// The name inside SCRAM is empty; the one that counts came in the startup packet.
	signature, err := prove(client, first, binding, func(string) (scram.StoredCredentials, error) { return v.keys(login.User, secret, known) })
	proved := err == nil && known
	if refusal := gate.Pace(login.User, proved); refusal != nil {
		return refusal
	}
	if proved {
		send(client, &pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
		return nil
	}
	reason := "unknown role"
	if known {
		reason = "wrong secret"
	}
	gate.Reject(login, reason)
	return &serverError{"28P01", fmt.Sprintf("password authentication failed for user %q", login.User)}
}

// prove challenges the client, and gives the server's signature if its proof is right.
func prove(client *wire.Stream, first []byte, binding scram.ChannelBinding, keys scram.CredentialLookup) (signature string, err error) {
	fields := reader{rest: first}
	mechanism := string(fields.cstring())
	opening, leftOut := fields.cell()
	if !fields.whole() {
		return "", errMalformed
	}
	server, err := scram.SHA256.NewServer(keys)
	if err != nil {
		return "", err
	}
	var conversation *scram.ServerConversation
	switch {
	case mechanism == scramMechanism:
		conversation = server.NewConversationWithChannelBinding(binding) // it fails a client from whom the offer was hidden
	case mechanism == boundMechanism && binding.IsSupported():
		conversation = server.NewConversationWithChannelBindingRequired(binding)
	default:
		return "", violation("invalid SASL mechanism")
	}
	if leftOut { // an empty challenge asks for it
		send(client, &pgproto3.AuthenticationSASLContinue{})
		if opening, err = readSASL(client); err != nil {
			return "", err
		}
	}
	challenge, err := conversation.Step(string(opening))
	if err != nil {
		return "", err
	}
	send(client, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	proof, err := readSASL(client)
	if err != nil {
		return "", err
	}
	if signature, err = conversation.Step(string(proof)); err != nil || !conversation.Valid() {
		return "", violation("invalid proof")
	}
	return signature, nil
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

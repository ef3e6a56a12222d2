// Package certs keeps a TLS certificate in step with its files.
package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// checkEvery bounds how often clients make a Holder look at its files.
const checkEvery = time.Second

// A Holder has the last usable pair that its two files held. It is safe for concurrent use.
type Holder struct {
	certFile, keyFile string
	log               hclog.Logger

	mu              sync.Mutex
	current         *tls.Certificate
	certPEM, keyPEM []byte
	checked         time.Time
	lastProblem     string
}

// Load reads a certificate chain and its key, both in PEM.
func Load(certFile, keyFile string, log hclog.Logger) (*Holder, error) {
	h := &Holder{certFile: certFile, keyFile: keyFile, log: log, checked: time.Now()}
	if err := h.read(); err != nil {
		return nil, err
	}
	return h, nil
}

// Certificate gives the one to show a new client. A nil Holder has none.
func (h *Holder) Certificate() *tls.Certificate {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) >= checkEvery {
		h.checked = time.Now()
		h.refresh()
	}
	return h.current
}

func (h *Holder) refresh() {
	old := h.current
	if err := h.read(); err != nil {
		if err.Error() != h.lastProblem {
			h.log.Error("the certificate was not reloaded, so the old one is still shown", "error", err)
		}
		h.lastProblem = err.Error()
		return
	}
	h.lastProblem = ""
	if h.current != old {
		h.log.Info("reloaded the certificate", "expires", h.current.Leaf.NotAfter)
	}
}

func (h *Holder) read() error {
	certPEM, certErr := os.ReadFile(h.certFile)
	keyPEM, keyErr := os.ReadFile(h.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("cannot read the TLS certificate and key: %w", err)
	}
	if h.current != nil && bytes.Equal(certPEM, h.certPEM) && bytes.Equal(keyPEM, h.keyPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted key: %w", h.certFile, h.keyFile, err)
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		h.log.Warn("the certificate has expired, so clients that check it will refuse it", "file", h.certFile, "expired", pair.Leaf.NotAfter)
	}
	h.current, h.certPEM, h.keyPEM = &pair, certPEM, keyPEM
	return nil
}

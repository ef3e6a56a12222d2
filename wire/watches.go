package wire

import "sync"

// Watches finds the session whose statement another client asks to stop. Its zero value is ready.
type Watches[Key comparable] struct{ byKey sync.Map }

// Add makes a session's watch known by a key.
func (w *Watches[Key]) Add(key Key, watch *Watch) (remove func()) {
	w.byKey.Store(key, watch)
	return func() { w.byKey.CompareAndDelete(key, watch) } // after a restart, the server may have given its number to another
}

// Cancel stops the statement of the session with that key, and reports whether there is such a session.
func (w *Watches[Key]) Cancel(key Key) bool {
	found, _ := w.byKey.Load(key)
	watch, known := found.(*Watch)
	if known {
		watch.Cancel()
	}
	return known
}

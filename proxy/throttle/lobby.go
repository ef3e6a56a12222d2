package throttle

import (
	"slices"
	"sync"
)

// LobbySize is the most connections that may be open without having logged in.
const LobbySize = 1024

// A Lobby holds the connections that have yet to log in. When it is full, the source that has the most of them loses its oldest,
// so that a flood keeps nobody else out. The zero Lobby is ready to use.
type Lobby struct {
	mu sync.Mutex
	// waiting has each source's guests, oldest first.
	waiting map[Source][]*guest
	count   int
}

type guest struct {
	source Source
	evict  func()
}

// Enter admits a connection, which evict closes. Leave may be called more than once.
func (l *Lobby) Enter(source Source, evict func()) (leave func()) {
	g := &guest{source, evict}
	if surplus := l.add(g); surplus != nil {
		surplus.evict()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.remove(g)
	}
}

// Clear evicts everyone.
func (l *Lobby) Clear() {
	l.mu.Lock()
	all := l.waiting
	l.waiting, l.count = nil, 0
	l.mu.Unlock()
	for _, guests := range all {
		for _, g := range guests {
			g.evict()
		}
	}
}

func (l *Lobby) add(g *guest) (surplus *guest) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.count == LobbySize {
		var most []*guest
		for _, guests := range l.waiting {
			if len(guests) > len(most) {
				most = guests
			}
		}
		surplus = most[0]
		l.remove(surplus)
	}
	if l.waiting == nil {
		l.waiting = map[Source][]*guest{}
	}
	l.waiting[g.source] = append(l.waiting[g.source], g)
	l.count++
	return surplus
}

func (l *Lobby) remove(g *guest) {
	guests := l.waiting[g.source]
	at := slices.Index(guests, g)
	if at < 0 {
		return
	}
	l.count--
	if l.waiting[g.source] = slices.Delete(guests, at, at+1); len(guests) == 1 {
		delete(l.waiting, g.source)
	}
}

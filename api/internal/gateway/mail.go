package gateway

// A running call is in one process, but its client's next message may reach any replica. That one leaves the message
// in the store, at an address which both can work out, and the call's process finds it there by polling.

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	// messageLife is how long the store keeps a message that nobody takes.
	messageLife = time.Minute
)

// idPrefix begins the id of a question, a requestState and the name of a stream.
const idPrefix = "toolrack-"

// newID returns an id that nobody can guess, and that says which process made it.
func (g *Gateway) newID() string { return idPrefix + g.process + "-" + rand.Text() }

// wasMadeElsewhere reports whether an id is from the newID of another process.
func (g *Gateway) wasMadeElsewhere(id string) bool {
	rest, ours := strings.CutPrefix(id, idPrefix)
	return ours && !strings.HasPrefix(rest, g.process)
}

// An address is a hash of what a message is about. It is also the key that encrypts the body, and the store has only
// a hash of it. So if it is made from a secret, such as a session's id, what remains in a backup cannot be read.
type address [sha256.Size]byte

func addressOf(parts ...any) address { return sha256.Sum256(fmt.Appendf(nil, "%#v", parts)) }

func (a address) inStore() string {
	hash := sha256.Sum256(a[:])
	return string(hash[:])
}

func (a address) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(a[:]) // neither fails with a key of this size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func (a address) decrypt(sealed [][]byte) (bodies [][]byte) {
	for _, one := range sealed {
		if body, err := a.cipher().Open(nil, nil, one, nil); err == nil {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// mail passes messages between the gateways that share a store. It reads the store only while something waits.
type mail struct {
	gateway *Gateway

	mu       sync.Mutex
	watchers map[string]map[*watcher]bool // by the address in the store
	polling  bool
}

type watcher struct{ arrived func() }

// send leaves a message, whether or not anyone waits for it.
func (m *mail) send(ctx context.Context, to address, body []byte, lasts time.Duration) error {
	_, err := m.add(ctx, to, body, lasts, false)
	return err
}

// deliver leaves a message if a process has opened the address, and reports whether one has.
func (m *mail) deliver(ctx context.Context, to address, body []byte) (open bool, _ error) {
	return m.add(ctx, to, body, messageLife, true)
}

func (m *mail) add(ctx context.Context, to address, body []byte, lasts time.Duration, onlyIfOpen bool) (bool, error) {
	if !m.gateway.storeWorks() {
		return false, errSessionStore
	}
	added, err := m.gateway.store.AddMessage(ctx, to.inStore(), to.cipher().Seal(nil, nil, body, nil), lasts, onlyIfOpen)
	if err != nil {
		return false, errSessionStore
	}
	return added, nil
}

// take removes the oldest few messages at an address, and returns them in order. If the store fails, they stay there.
func (m *mail) take(at address) [][]byte {
	sealed, err := m.gateway.store.TakeMessages(context.Background(), at.inStore())
	if err != nil {
		return nil
	}
	return at.decrypt(sealed)
}

// collect is take for an address that is checked seldom, and is mostly empty.
func (m *mail) collect(at address) [][]byte {
	if !slices.Contains(m.addressesWithMessages(), at.inStore()) {
		return nil
	}
	return m.take(at)
}

func (m *mail) addressesWithMessages() []string {
	addresses, _ := m.gateway.store.AddressesWithMessages(context.Background()) // the store reports its own faults
	return addresses
}

// watch calls arrived at each poll that finds a message at the address. It must not block, and may still be called just after stop.
func (m *mail) watch(at address, arrived func()) (stop func()) {
	key, w := at.inStore(), &watcher{arrived}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watchers[key] == nil {
		m.watchers[key] = map[*watcher]bool{}
	}
	m.watchers[key][w] = true
	if !m.polling {
		m.polling = true
		time.AfterFunc(pollInterval, m.poll)
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if delete(m.watchers[key], w); len(m.watchers[key]) == 0 {
			delete(m.watchers, key)
		}
	}
}

// listen is watch for one recipient, which takes the messages.
func (m *mail) listen(at address, receive func(body []byte)) (stop func()) {
	return m.watch(at, func() {
		for _, body := range m.take(at) {
			receive(body)
		}
	})
}

// open is listen for messages that are sent with deliver. Each of those that is accepted reaches receive, at the latest
// during closeMailbox. lasts is for the case that this process dies. While the store fails, nothing is opened.
func (m *mail) open(ctx context.Context, at address, lasts time.Duration, receive func(body []byte)) (closeMailbox func()) {
	if !m.gateway.storeWorks() || m.gateway.store.OpenMailbox(ctx, at.inStore(), lasts) != nil {
		return func() {}
	}
	stop := m.listen(at, receive)
	return sync.OnceFunc(func() {
		if stop(); !m.gateway.storeWorks() {
			return
		}
		if sealed, err := m.gateway.store.CloseMailbox(ctx, at.inStore()); err == nil {
			for _, body := range at.decrypt(sealed) {
				receive(body)
			}
		}
	})
}

// mark opens an address only so that deliver reports it as open. Nothing reads its messages.
func (m *mail) mark(ctx context.Context, at address, lasts time.Duration) (unmark func()) {
	if m.gateway.storeWorks() {
		_ = m.gateway.store.OpenMailbox(ctx, at.inStore(), lasts) // the store reports its own faults
	}
	return func() {
		if m.gateway.storeWorks() {
			_, _ = m.gateway.store.CloseMailbox(ctx, at.inStore())
		}
	}
}

func (m *mail) poll() {
	m.mu.Lock()
	m.polling = len(m.watchers) > 0
	goOn := m.polling
	m.mu.Unlock()
	if !goOn {
		return
	}
	for _, key := range m.addressesWithMessages() {
		m.mu.Lock()
		watchers := maps.Clone(m.watchers[key])
		m.mu.Unlock()
		for w := range watchers {
			w.arrived()
		}
	}
	time.AfterFunc(pollInterval, m.poll)
}

package store

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The kinds of row in the settings table.
const (
	serverSetting       textValue = "server"
	switchSetting       textValue = "switch"
	trustSetting        textValue = "trust"
	approvalSetting     textValue = "approval"
	revokedSetting      textValue = "revoked"
	loginSetting        textValue = "login"
	instructionsSetting textValue = "instructions"
	accountSetting      textValue = "account"
	alsoApprovedSetting textValue = "also-approved"
)

// Settings is what admins and callers have changed at run time.
type Settings struct {
	Servers    map[string][]byte            // name -> entry; sealed at rest
	Unreadable []string                     // servers that this key cannot unseal, sorted
	Switches   map[string]bool              // by full tool name
	Approvals  map[string]map[string]string // server -> full tool name -> digest; a server is present once trusted
	Revoked    map[string]bool              // by token id
	Logins     map[string]int64             // server -> a number that changes with each MarkLogin

	// These may be nil.
	Definitions  map[string]Definition         // by full tool name: those behind Approvals, as far as they are known
	Instructions map[string]string             // server -> its approved instructions, which may be ""
	Accounts     map[string]map[string]Account // server -> caller -> account; sealed at rest
	// AlsoApproved has further digests, where callers of one server are offered different definitions.
	AlsoApproved map[string]map[string][]string // server -> full tool name, or "" for its instructions -> digests
}

// setting names a row. Either server or name may be empty.
type setting struct {
	kind         textValue
	server, name string
}

func (k setting) id() []byte { return rowID(string(k.kind), k.server, k.name) }

const insertSettingSQL = "INSERT INTO settings (id, kind, server, name, value) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) "

// add leaves a row that exists alone. Like put and remove, it reports whether anything changed.
func (k setting) add(t *tx, value string) bool {
	return t.exec(insertSettingSQL+"DO NOTHING", k.id(), k.kind, k.server, k.name, value) > 0
}

func (k setting) put(t *tx, value string) bool {
	return t.exec(insertSettingSQL+"DO UPDATE SET value = excluded.value WHERE settings.value <> excluded.value",
		k.id(), k.kind, k.server, k.name, value) > 0
}

func (k setting) remove(t *tx) bool { return t.exec("DELETE FROM settings WHERE id = $1", k.id()) > 0 }

// Settings reads them all, from one snapshot.
func (s *Store) Settings(ctx context.Context) (Settings, error) {
	all := Settings{
		Servers: map[string][]byte{}, Switches: map[string]bool{}, Approvals: map[string]map[string]string{},
		Revoked: map[string]bool{}, Logins: map[string]int64{},
	}
	approvals := map[setting]string{}
	err := s.db.read(ctx, func(t *tx) {
		var k setting
		var value []byte
		for range t.rows(into(&k.kind, &k.server, &k.name, &value), "SELECT kind, server, name, value FROM settings") {
			switch k.kind {
			case serverSetting:
				if entry, err := s.sealer.unseal(k.id(), value); err == nil {
					all.Servers[k.server] = entry
				} else {
					all.Unreadable = append(all.Unreadable, k.server)
				}
			case switchSetting:
				all.Switches[k.name] = string(value) == "true"
			case trustSetting:
				all.Approvals[k.server] = map[string]string{}
			case approvalSetting:
				approvals[k] = string(value)
			case instructionsSetting:
				if all.Instructions == nil {
					all.Instructions = map[string]string{}
				}
				all.Instructions[k.server] = string(value)
			case accountSetting:
				if plain, err := s.sealer.unseal(k.id(), value); err == nil {
					putNested(&all.Accounts, k, decodeAccount(plain))
				}
			case alsoApprovedSetting:
				putNested(&all.AlsoApproved, k, strings.Fields(string(value)))
			case revokedSetting:
				all.Revoked[k.name] = true
			case loginSetting:
				all.Logins[k.server] = nameKey(string(value))
			}
		}
		if s.db.migrated.Load() {
			all.Definitions = s.approvedDefinitions(t, approvals)
		}
	})
	for k, digest := range approvals {
		if tools := all.Approvals[k.server]; tools != nil {
			tools[k.name] = digest
		}
	}
	slices.Sort(all.Unreadable)
	if err == nil {
		all.Revoked = s.revocations.merge(all.Revoked)
	}
	return all, err
}

func putNested[V any](byServer *map[string]map[string]V, k setting, value V) {
	if *byServer == nil {
		*byServer = map[string]map[string]V{}
	}
	if (*byServer)[k.server] == nil {
		(*byServer)[k.server] = map[string]V{}
	}
	(*byServer)[k.server][k.name] = value
}

// DeleteServer removes a server's entry, if there is one. Its approvals are kept, so that deleting and adding a
// server cannot bypass them.
func (s *Store) DeleteServer(ctx context.Context, name string) error {
	return s.change(ctx, setting{kind: serverSetting, server: name}.remove)
}

// SetSwitch turns a tool on or off; nil returns it to its default.
func (s *Store) SetSwitch(ctx context.Context, tool string, enabled *bool) error {
	k := setting{kind: switchSetting, name: tool}
	if enabled == nil {
		return s.change(ctx, k.remove)
	}
	return s.change(ctx, func(t *tx) bool { return k.put(t, strconv.FormatBool(*enabled)) })
}

// Trust approves a server's first catalogue. For a server that is already trusted, it does nothing.
func (s *Store) Trust(ctx context.Context, server string, digests map[string]string) error {
	return s.change(ctx, func(t *tx) bool {
		if !(setting{kind: trustSetting, server: server}).add(t, "") {
			return false
		}
		var rows [][]any
		for tool, digest := range digests {
			k := setting{approvalSetting, server, tool}
			rows = append(rows, []any{k.id(), k.kind, server, tool, digest})
		}
		t.insert("settings (id, kind, server, name, value)", rows, "")
		return true
	})
}

// Approve accepts one definition of a tool, in place of any other. The server counts as trusted from then on.
func (s *Store) Approve(ctx context.Context, server, tool, digest string) error {
	return s.change(ctx, func(t *tx) bool {
		setting{kind: trustSetting, server: server}.add(t, "")
		approval := setting{approvalSetting, server, tool}
		dropReplacedDefinition(t, approval, digest)
		return approval.put(t, digest)
	})
}

// SetAlsoApproved replaces one entry of [Settings.AlsoApproved].
func (s *Store) SetAlsoApproved(ctx context.Context, server, tool string, digests []string) error {
	k := setting{alsoApprovedSetting, server, tool}
	if len(digests) == 0 {
		return s.change(ctx, k.remove)
	}
	return s.change(ctx, func(t *tx) bool { return k.put(t, strings.Join(digests, " ")) })
}

// TrustInstructions approves a server's first instructions. If some are approved already, it does nothing.
func (s *Store) TrustInstructions(ctx context.Context, server, text string) error {
	return s.change(ctx, func(t *tx) bool { return setting{kind: instructionsSetting, server: server}.add(t, text) })
}

// ApproveInstructions accepts a server's instructions, in place of any others.
func (s *Store) ApproveInstructions(ctx context.Context, server, text string) error {
	return s.change(ctx, func(t *tx) bool { return setting{kind: instructionsSetting, server: server}.put(t, text) })
}

// MarkLogin tells every process that a server's credentials have changed.
func (s *Store) MarkLogin(ctx context.Context, server string) error {
	return s.change(ctx, func(t *tx) bool { return setting{kind: loginSetting, server: server}.put(t, rand.Text()) })
}

// change runs edit in a transaction. If edit changed anything, it increments the revision that other processes poll.
func (s *Store) change(ctx context.Context, edit func(*tx) (changed bool)) error {
	changed := false
	err := s.db.write(ctx, func(t *tx) {
		if changed = edit(t); changed {
			t.exec("UPDATE settings_revision SET revision = revision + 1")
		}
	})
	if err == nil && changed {
		signal(s.changed)
	}
	return err
}

// Changed returns a channel that receives when any process changes Settings, and when Fault changes. Signals are
// merged if nobody is receiving. The channel is never closed.
func (s *Store) Changed() <-chan struct{} { return s.changed }

func (s *Store) revision(ctx context.Context) (revision int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err = s.db.checkedRead(func() error {
		return unavailable(s.db.reader.QueryRowContext(ctx, "SELECT revision FROM settings_revision").Scan(&revision))
	})
	return revision, s.db.failed(err)
}

// watch polls the settings revision, and signals Changed. After a PostgreSQL outage, polling also opens a new
// connection, which retakes the lock that shows this process to be alive.
func (s *Store) watch(ctx context.Context, seen int64) {
	const unknown = -1
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if _, added := s.revocations.readFiles(); added {
			signal(s.changed)
		}
		if revision, err := s.revision(ctx); err != nil {
			seen = unknown
		} else if revision != seen {
			seen = revision
			signal(s.changed)
		}
	}
}

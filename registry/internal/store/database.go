package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	writeTimeout = 3 * time.Second
	readTimeout  = 5 * time.Second
	lockTimeout  = time.Minute
	lockInterval = 10 * time.Millisecond
)

// backend is all that differs between the databases.
type backend interface {
	// tryLock takes a lock that is shared by all processes and released if its holder dies. unlock is nil if another
	// holder has it.
	tryLock(ctx context.Context, name string) (unlock func(), err error)
	// join registers this process as alive. It is called under the start-up lock, after migration.
	join(ctx context.Context) error
	// alive reports whether the owner of calls running since the given time may still finish them.
	alive(ctx context.Context, owner, since int64) (bool, error)
	// writeCalls runs a group in one transaction, in the cheapest way there is, and sets the results.
	writeCalls(group []*callWrite) error
	// flush does background work, such as a checkpoint, that would otherwise delay a later write.
	flush(ctx context.Context)
	leave() error
}

// database has a pool for each kind of work, so that none can starve another.
type database struct {
	backend
	files                   *sqliteFiles // nil for PostgreSQL
	name                    string       // begins a sentence
	dialect                 dialect
	writer, reader, history *sql.DB
	writerSlots             chan struct{} // one for each of writer's connections
	health                  health

	// frozen is set while the database is open for reading alone, because its disk was full at the start.
	frozen       atomic.Bool
	reconnecting sync.RWMutex // read-locked by each read
	migrated     atomic.Bool  // false only while frozen
	defaultLimit atomic.Bool  // whether DefaultMaxBytes applies
}

// openDatabase calls faultChanged, which must not block, whenever the database's fault changes.
func openDatabase(ctx context.Context, opts Options, owner int64, faultChanged func()) (db *database, err error) {
	if opts.URL != "" {
		db, err = openPostgres(opts.URL, owner)
	} else {
		db, err = openSQLite(opts.Dir, owner)
	}
	if err != nil {
		return nil, err
	}
	db.health.changed = faultChanged
	db.writerSlots = make(chan struct{}, db.writer.Stats().MaxOpenConnections)
	db.history.SetConnMaxIdleTime(time.Minute)
	if err = db.start(ctx, true); problemOf(err) == errFull && db.files != nil {
		_ = db.failed(err) // for Fault to report
		err = db.freeze(ctx)
	}
	if err != nil {
		return nil, errors.Join(explain(db.name, err), db.close())
	}
	return db, nil
}

func (db *database) start(ctx context.Context, mayWrite bool) error {
	unlock, err := db.lock(ctx, "start")
	if err != nil {
		return err
	}
	defer unlock()
	if err := whileBusy(func() error { return db.files.prepare(ctx) }); err != nil {
		return unavailable(err)
	}
	if err := whileBusy(func() error { return db.migrate(ctx, mayWrite) }); err != nil {
		return err
	}
	if err := db.join(ctx); err != nil {
		return unavailable(err)
	}
	return unavailable(db.files.hold(ctx))
}

// freeze connects for reading alone. Ordinary connections to SQLite need room on the disk even to read.
func (db *database) freeze(ctx context.Context) error {
	db.frozen.Store(true)
	db.reconnect(true)
	return db.start(ctx, false)
}

// thaw undoes freeze, if the disk has room.
func (db *database) thaw(ctx context.Context) error {
	if err := cmp.Or(db.files.check(), db.files.testRoom()); err != nil {
		return db.failed(unavailable(err))
	}
	err := unavailable(errFull)
	if db.reconnect(false) {
		err = db.start(ctx, true)
	}
	if err != nil {
		return db.failed(cmp.Or(db.freeze(ctx), err))
	}
	db.frozen.Store(false)
	return nil
}

// reconnect closes the connections, so that the next ones open in the given mode. It reports whether it closed them
// all. That matters, because a process's connections share SQLite's index of the log, in the mode of the first one.
func (db *database) reconnect(readOnly bool) (all bool) {
	db.reconnecting.Lock()
	defer db.reconnecting.Unlock()
	db.files.release()
	db.files.readOnly.Store(readOnly)
	open := 0
	for _, pool := range []*sql.DB{db.writer, db.reader, db.history} {
		pool.SetMaxIdleConns(0)
		open += pool.Stats().OpenConnections
		pool.SetMaxIdleConns(pool.Stats().MaxOpenConnections)
	}
	return open == 0
}

func (db *database) close() error {
	_ = db.files.check() // so that a database which has just been replaced does not inherit the old one's log
	db.files.release()
	return errors.Join(db.history.Close(), db.reader.Close(), db.writer.Close(), db.leave())
}

func withMaxConnections(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

func (db *database) lock(ctx context.Context, name string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	for {
		if unlock, err := db.tryLock(ctx, name); unlock != nil || err != nil {
			return unlock, unavailable(err)
		}
		select {
		case <-ctx.Done():
			return nil, unavailable(fmt.Errorf("waiting for a lock: %w", ctx.Err()))
		case <-time.After(lockInterval):
		}
	}
}

// acquireWriter waits for a write connection. Unlike sql.DB's pool, it serves waiters in order of arrival.
func (db *database) acquireWriter() error {
	_, err := db.acquireWriterUnless(nil)
	return err
}

// acquireWriterUnless gives up, with no error, when done is closed. It starts a timer only if it has to wait.
func (db *database) acquireWriterUnless(done <-chan struct{}) (acquired bool, err error) {
	select {
	case db.writerSlots <- struct{}{}:
		return true, nil
	default:
	}
	select {
	case db.writerSlots <- struct{}{}:
		return true, nil
	case <-done:
		return false, nil
	case <-time.After(writeTimeout):
		return false, db.failed(unavailable(errors.New("timed out waiting for other writes")))
	}
}

func (db *database) releaseWriter() { <-db.writerSlots }

// write runs do in a transaction, which the caller's cancellation does not cut short.
func (db *database) write(ctx context.Context, do func(*tx)) error {
	if err := db.acquireWriter(); err != nil {
		return err
	}
	defer db.releaseWriter()
	return db.checkedWrite(func() error { return transact(context.WithoutCancel(ctx), db.writer, nil, writeTimeout, do) })
}

// checkedWrite surrounds every write. It fails if the write went to files that are no longer the store's, and notes
// any failure as the store's fault. The caller holds a writer slot.
func (db *database) checkedWrite(write func() error) error {
	if db.frozen.Load() {
		return db.failed(unavailable(errFull))
	}
	if err := db.files.beforeWrite(); err != nil {
		return db.failed(unavailable(err))
	}
	err := whileBusy(write)
	return db.failed(cmp.Or(unavailable(db.files.afterWrite()), err))
}

// read runs do on one snapshot.
func (db *database) read(ctx context.Context, do func(*tx)) error {
	return db.snapshot(ctx, db.reader, do)
}

// readHistory is read for queries that may take long.
func (db *database) readHistory(ctx context.Context, do func(*tx)) error {
	return db.snapshot(ctx, db.history, do)
}

func (db *database) snapshot(ctx context.Context, pool *sql.DB, do func(*tx)) error {
	return db.checkedRead(func() error {
		return transact(ctx, pool, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, readTimeout, do)
	})
}

// checkedRead surrounds every read. A new connection would open whatever file is at the path now, so it checks first.
func (db *database) checkedRead(read func() error) error {
	db.reconnecting.RLock()
	defer db.reconnecting.RUnlock()
	err := unavailable(db.files.check())
	if err == nil {
		err = read()
	}
	if problemOf(err) == errOther { // one slow query is no fault of the store
		return err
	}
	return db.failed(err)
}

func transact(ctx context.Context, pool *sql.DB, opts *sql.TxOptions, timeout time.Duration, do func(*tx)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	inner, err := pool.BeginTx(ctx, opts)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = inner.Rollback() }() // does nothing after Commit
	t := &tx{ctx: ctx, inner: inner}
	if do(t); t.err == nil {
		t.err = inner.Commit()
	}
	if t.err != nil && ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	return unavailable(t.err)
}

// unavailable wraps a database error in ErrUnavailable. Nil and cancellation are returned unchanged.
func unavailable(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: the database did not answer in time", ErrUnavailable)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// rowID is a primary key of fixed size for names of any size.
func rowID(names ...string) []byte {
	hash := sha256.New()
	for _, name := range names {
		hash.Write(appendText(nil, name))
	}
	return hash.Sum(nil)
}

// nameKey hashes a name to a number, for use in an index or as a lock's key.
func nameKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// fromMicros is the inverse of UnixMicro, for the zero time too.
func fromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

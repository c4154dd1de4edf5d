package damage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Budgets for Check, in bytes on each server.
const (
	// Newest is read in a few seconds, and has the parts that a power cut can have harmed.
	Newest = 1 << 30
	// Everything is no limit.
	Everything = 1 << 62
)

// soundFor is how long parts that a failure has named in vain are not read again.
const soundFor = time.Minute

var (
	// partName matches the name of a part of one of the store's tables.
	partName = regexp.MustCompile(`(?:all|\d{6}|\d{8})_\d+_\d+_\d+(?:_\d+)?`)
	// readFailure matches what ClickHouse adds to a failure of a query, a merge or a mutation that came from reading a part.
	readFailure = regexp.MustCompile(`(?i)while reading|data part|/store/\w{3}/`)
	// corruptCodes are for bytes that are wrong: a checksum, a block's size, its content and its codec.
	corruptCodes = []int32{39, 40, 246, 271, 432}
	// innocentCodes can strike in the middle of a read: a time limit, a merge that gave way, a memory limit and a cancelled query.
	innocentCodes = []int32{159, 236, connection.CodeMemoryLimit, 394, connection.CodeNoSuchPart}
)

// Mender finds and sets aside one store's damaged parts. It is safe for concurrent use.
type Mender struct {
	// OnSetAside, if set before the first use, learns of each part that this mender has dealt with.
	OnSetAside func(*Part)

	db *connection.DB

	// checking is held while parts are checked. It guards the fields below.
	checking     sync.Mutex
	lastDetached time.Time
	// sound has the time at which each list of names was last checked in vain.
	sound map[string]time.Time
}

// Attach returns a mender that works with a login that may write. From now on it deals with that DB's failures, and with those of others on the store.
func Attach(writer *connection.DB, others ...*connection.DB) *Mender {
	m := &Mender{db: writer, sound: map[string]time.Time{}}
	for _, db := range append(others, writer) {
		db.MendWith(m.mend)
	}
	return m
}

// checkingKey marks the context of a check, whose own failures must start no other.
type checkingKey struct{}

// mend is a connection.Mend.
func (m *Mender) mend(ctx context.Context, failure error, began time.Time) bool {
	exception, isException := errors.AsType[*clickhouse.Exception](failure)
	if !isException || ctx.Value(checkingKey{}) != nil || !isSuspect(exception.Code, exception.Message) {
		return false
	}
	ctx, cancel := apart(ctx)
	defer cancel()
	// Whatever keeps this from working, the first failure is the one to report.
	if err := m.suspect(ctx, exception.Message); err != nil {
		return false
	}
	m.checking.Lock()
	defer m.checking.Unlock()
	return m.lastDetached.After(began)
}

// apart returns a context that ends with another, and has none of the settings, tables and ids that its statement was sent with.
func apart(ctx context.Context) (context.Context, context.CancelFunc) {
	clean, cancel := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, cancel)
	return clean, func() {
		stop()
		cancel()
	}
}

func isSuspect(code int32, message string) bool {
	if slices.Contains(corruptCodes, code) {
		return true
	}
	return !slices.Contains(innocentCodes, code) && readFailure.MatchString(message) && partName.MatchString(message)
}

// suspect checks the parts that a failure's message names, or else the newest. The message is no proof, since a query can word its own.
func (m *Mender) suspect(ctx context.Context, message string) error {
	names := partName.FindAllString(message, -1)
	slices.Sort(names)
	names = slices.Compact(names)
	budget := uint64(Everything)
	if len(names) == 0 {
		budget = Newest
	}
	checkErr := m.checkUnlessSound(ctx, names, budget)
	noticeErr := m.Notice(ctx)
	if connection.IsUnreachable(checkErr) {
		return nil // the part may have been on another server
	}
	return errors.Join(checkErr, noticeErr)
}

func (m *Mender) checkUnlessSound(ctx context.Context, names []string, budget uint64) error {
	m.checking.Lock()
	defer m.checking.Unlock()
	maps.DeleteFunc(m.sound, func(_ string, checked time.Time) bool { return time.Since(checked) > soundFor })
	key := fmt.Sprint(names)
	if _, isSound := m.sound[key]; isSound {
		return nil
	}
	before := m.lastDetached
	_, err := m.check(ctx, names, budget)
	if err == nil && m.lastDetached.Equal(before) {
		m.sound[key] = time.Now()
	}
	return err
}

// Check reads parts from the newest on, up to a budget, and sets aside those that are damaged. It returns the bytes that it has left unread.
func (m *Mender) Check(ctx context.Context, budget uint64) (unread uint64, err error) {
	m.checking.Lock()
	unread, checkErr := m.check(ctx, nil, budget)
	m.checking.Unlock()
	noticeErr := m.Notice(ctx)
	withdrawErr := m.db.OnEachNode(ctx, func(server *connection.DB, _ connection.Node) error { return withdrawSound(ctx, server) })
	return unread, errors.Join(checkErr, noticeErr, withdrawErr)
}

// check needs the lock. It reads no table's rows, so it can meet no damage itself.
func (m *Mender) check(ctx context.Context, names []string, budget uint64) (unread uint64, err error) {
	ctx = context.WithValue(ctx, checkingKey{}, true)
	err = m.db.OnEachNode(ctx, func(server *connection.DB, node connection.Node) error {
		parts, err := liveParts(ctx, server, names)
		if err != nil {
			return err
		}
		left := budget
		for _, part := range parts {
			if part.bytes > left {
				unread += part.bytes
				continue
			}
			left -= part.bytes
			if err := m.checkPart(ctx, server, node, part); err != nil {
				return fmt.Errorf("checking %s: %w", part.localTable, err)
			}
		}
		return nil
	})
	return unread, err
}

func (m *Mender) checkPart(ctx context.Context, server *connection.DB, node connection.Node, part *livePart) error {
	damaged, err := part.damagedNames(ctx, server)
	// The check has a replica set its own copy aside and fetch another's. To detach it would take the sound copies too.
	if err != nil || node.Replica != "" && part.localTable != storeName(part.localTable) {
		return err
	}
	for _, name := range damaged {
		detached, err := part.setAside(ctx, server, name)
		if err != nil {
			return err
		}
		if detached {
			m.lastDetached = time.Now()
		}
	}
	return nil
}

// Notice deals with the parts that ClickHouse has set aside by itself, and finishes with any that a check has. It reads no part.
func (m *Mender) Notice(ctx context.Context) error {
	return m.db.OnEachNode(ctx, func(server *connection.DB, node connection.Node) error {
		if err := noteBroken(ctx, server, node); err != nil {
			return err
		}
		parts, err := settle(ctx, m.db, server, found)
		for _, part := range parts {
			if m.OnSetAside != nil {
				m.OnSetAside(part)
			}
		}
		return err
	})
}

// SeesBrokenParts reports whether the login may list the parts that ClickHouse has set aside by itself.
func SeesBrokenParts(ctx context.Context, db *connection.DB) bool {
	var count uint64
	return !connection.HasCode(db.Scan(ctx, "SELECT count() FROM system.detached_parts WHERE 0", &count), connection.CodeAccessDenied)
}

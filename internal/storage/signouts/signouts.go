// Package signouts takes the id of a session of the page that was signed out, and tells every collector on the store so.
package signouts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const (
	// storeTimeout is how long someone who signs out waits for the store.
	storeTimeout = 5 * time.Second
	retryEvery   = time.Second
)

type row struct {
	session string
	until   time.Time
}

var columns = []table.Column[row]{
	table.Text("session", func(r *row) *string { return &r.session }),
	table.Time("until", func(r *row) *time.Time { return &r.until }),
}

// untilBySession is saved as JSON, and so is a stored format.
type untilBySession map[string]time.Time

// List is the sessions that were signed out. It is safe for concurrent use.
// This collector's own are also kept in a file, so that one made while ClickHouse is away outlasts a restart.
type List struct {
	db     *connection.DB
	path   string
	logger *zap.Logger

	mu  sync.Mutex
	own untilBySession
	// unstored are those of them that the store may lack.
	unstored untilBySession

	lately recentAnswers
}

// Open returns the list in a store, with this collector's own part in a file. It does not ask the store yet.
func Open(db *connection.DB, path string, logger *zap.Logger) *List {
	own := untilBySession{}
	if err := datadir.LoadJSON(path, &own); err != nil {
		logger.Warn("Only the sign-outs that ClickHouse has are known", zap.Error(err))
	}
	list := &List{db: db, path: path, logger: logger, own: untilBySession{}}
	maps.Copy(list.own, own)
	list.forgetPast()
	list.unstored = maps.Clone(list.own)
	return list
}

// Add signs a session out, and remembers that until a time. It holds in this process whatever happens.
// An error means that neither the store nor the file has it yet.
func (l *List) Add(ctx context.Context, session string, until time.Time) error {
	saveErr := l.keep(session, until)
	storeErr := l.store(ctx)
	if saveErr != nil && storeErr != nil {
		return errors.Join(saveErr, storeErr)
	}
	if storeErr != nil {
		l.logger.Warn("Other collectors will learn of a sign-out once ClickHouse answers", zap.Error(storeErr))
	}
	return nil
}

// Has reports whether a session was signed out, here or at another collector.
func (l *List) Has(ctx context.Context, session string) (bool, error) {
	if l.isOwn(session) {
		return true, nil
	}
	found, err := l.storedAmong(ctx, []string{session})
	return len(found) > 0, err
}

// HadLately is Has for a session that is asked about again and again. It may miss what another collector has added
// since the clock's last whole second, and so asks the store once a second for all such sessions together.
func (l *List) HadLately(ctx context.Context, session string) (bool, error) {
	if l.isOwn(session) {
		return true, nil
	}
	return l.lately.answer(ctx, session, l.storedAmong)
}

func (l *List) isOwn(session string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.own[session].After(time.Now())
}

// storedAmong returns those of some sessions that the store knows to be signed out.
func (l *List) storedAmong(ctx context.Context, sessions []string) ([]string, error) {
	// This runs each second while a page is open, and any more SQL makes it dearer to plan.
	rows, err := table.Select(ctx, l.db, columns, "sign_outs WHERE session IN "+literal.Strings(sessions))
	if err != nil {
		return nil, fmt.Errorf("reading the sign-outs: %w", err)
	}
	var found []string
	for _, stored := range rows {
		if stored.until.After(time.Now()) {
			found = append(found, stored.session)
		}
	}
	return found, nil
}

// KeepStoring gives the store the sign-outs that it has missed, until ctx ends. With none, it sends no statement.
func (l *List) KeepStoring(ctx context.Context) {
	for {
		_ = l.store(ctx) // Add has logged that the store is away.
		if !clock.Pause(ctx, retryEvery) {
			return
		}
	}
}

func (l *List) keep(session string, until time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forgetPast()
	l.own[session] = until
	l.unstored[session] = until
	return datadir.SaveJSON(l.path, l.own)
}

func (l *List) forgetPast() {
	maps.DeleteFunc(l.own, func(_ string, until time.Time) bool { return until.Before(time.Now()) })
}

func (l *List) store(ctx context.Context) error {
	rows := l.unstoredRows()
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := table.Insert(connection.UsingLastRoom(ctx), l.db, "sign_outs", columns, rows); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stored := range rows {
		delete(l.unstored, stored.session)
	}
	return nil
}

func (l *List) unstoredRows() (rows []*row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for session, until := range l.unstored {
		rows = append(rows, &row{session: session, until: until})
	}
	return rows
}

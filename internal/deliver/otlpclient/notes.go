package otlpclient

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/deliver/spool"
)

const (
	// NotesFile is the file, inside a spool, that holds its Notes.
	NotesFile = "sending.json"
	// lossesKeptFor is how long a kind of loss is remembered after it last happened.
	lossesKeptFor = 24 * time.Hour
	// mostReasons bounds the kinds of loss that quote the collector, whose words may differ each time.
	mostReasons = 10
	// quoteMark comes before any of the collector's own words, in a reason or an error.
	quoteMark = ": "
)

// Notes is how the sending of one spool stands. It is on disk, for the next process that sends, and for doctor.
type Notes struct {
	// Failures has why the last try failed, by "spans" or "log records".
	Failures map[string]Failure `json:"failures,omitempty"`
	// Losses has what the collector will never have, by words that can follow the count.
	Losses map[string]Loss `json:"losses,omitempty"`
	// Fates has the records that are still in the spool and must not be sent again as they are, by their hashes.
	Fates map[uint64]fate `json:"fates,omitempty"`
}

// Failure is why data waits.
type Failure struct {
	Host string `json:"host"`
	Why  string `json:"why"`
	// OfToken means that there is no token, or that it is refused, which waiting does not mend.
	OfToken bool `json:"of_token,omitempty"`
	// Until is the time before which the collector wants no request.
	Until time.Time `json:"until,omitzero"`
}

// Loss is how much was lost for one reason.
type Loss struct {
	Count int64     `json:"count"`
	Last  time.Time `json:"last"`
}

// fate is what has become of a record while others of its batch wait.
type fate int

const (
	// settled records were taken, or refused for good.
	settled fate = iota + 1
	// halved records were too large, and their halves have fates of their own.
	halved
)

// ReadNotes returns the notes in a spool, without the losses of more than a day ago. After an error they are empty.
func ReadNotes(dir string) (Notes, error) {
	var notes Notes
	err := datadir.LoadJSON(filepath.Join(dir, NotesFile), &notes)
	if err != nil {
		notes = Notes{}
	}
	maps.DeleteFunc(notes.Losses, func(_ string, loss Loss) bool { return time.Since(loss.Last) > lossesKeptFor })
	return notes, err
}

// Unquote takes the collector's words out of a spool's notes, since they can quote a record. The counts and the waits stay.
func Unquote(ctx context.Context, dir string) error {
	path := filepath.Join(dir, NotesFile)
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Contains(saved, []byte(quoteMark)) {
		return nil
	}
	resume, err := spool.Pause(ctx, dir)
	if err != nil {
		return err
	}
	defer resume()
	notes, _ := ReadNotes(dir) // Those that cannot be read are emptied.
	notes.unquote()
	return datadir.SaveJSON(path, notes)
}

func (n *Notes) unquote() {
	for signal, failure := range n.Failures {
		failure.Why, _, _ = strings.Cut(failure.Why, quoteMark)
		n.Failures[signal] = failure
	}
	quoting := n.Losses
	n.Losses = nil
	for reason, loss := range quoting {
		what, _, _ := strings.Cut(reason, quoteMark)
		sum := n.Losses[what]
		sum.Count += loss.Count
		if loss.Last.After(sum.Last) {
			sum.Last = loss.Last
		}
		n.Losses = set(n.Losses, what, sum)
	}
}

// set returns the map with one entry set, and makes the map if need be.
func set[Key comparable, Value any](entries map[Key]Value, key Key, value Value) map[Key]Value {
	if entries == nil {
		entries = map[Key]Value{}
	}
	entries[key] = value
	return entries
}

func (n *Notes) mark(outcome fate, records ...[]byte) {
	for _, record := range records {
		n.Fates = set(n.Fates, xxh3.Hash(record), outcome)
	}
}

// unsent returns what remains to be sent of some records.
func (n *Notes) unsent(records [][]byte) (left [][]byte) {
	for _, record := range records {
		switch n.Fates[xxh3.Hash(record)] {
		case settled:
		case halved:
			left = append(left, n.unsent(halve(record))...)
		default:
			left = append(left, record)
		}
	}
	return left
}

// forget drops the fates of records that are leaving the spool.
func (n *Notes) forget(records [][]byte) {
	for _, record := range records {
		hash := xxh3.Hash(record)
		if n.Fates[hash] == halved {
			n.forget(halve(record))
		}
		delete(n.Fates, hash)
	}
}

// lose counts a loss, and returns the reason under which it did: what was lost and, while there is room, the collector's words.
func (n *Notes) lose(what, detail string, count int64) (reason string) {
	reason = what + quoteMark + detail
	if _, known := n.Losses[reason]; detail == "" || !known && len(n.Losses) >= mostReasons {
		reason = what
	}
	n.Losses = set(n.Losses, reason, Loss{Count: n.Losses[reason].Count + count, Last: wallClock()})
	return reason
}

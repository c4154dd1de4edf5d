package web

import (
	"errors"
	"net/http"

	"github.com/toolspan/toolspan/internal/query"
)

type problemData struct {
	*visit
	Problem string
}

// statusError is an error that is answered with a status of its own.
type statusError struct {
	status int
	error
}

// movedTo is the address at which a page is to be asked for instead.
type movedTo string

func (m movedTo) Error() string { return "moved to " + string(m) }

func badRequest(err error) error { return statusError{status: http.StatusBadRequest, error: err} }

// refusal is an error whose message is written for the person at the browser.
func refusal(status int, message string) error {
	return statusError{status: status, error: errors.New(message)}
}

// statusOf takes any error that has no status of its own for a failure of the store.
func statusOf(err error) int {
	if known, found := errors.AsType[statusError](err); found {
		return known.status
	}
	if errors.Is(err, query.ErrNotFound) {
		return http.StatusNotFound
	}
	return http.StatusBadGateway
}

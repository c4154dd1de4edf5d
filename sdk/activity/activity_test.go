package activity_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/sdk/activity"
)

func Example() {
	events := activity.New("lab") // nil, and so silent, unless ACTIVITY_UI_URL is set
	defer events.Close(context.Background())
	events.Publish("code_executed", activity.Fields{"description": "Plotted the yields", "code": "plot(yields)", "success": true})
}

func TestWithNoAddressNothingHappens(t *testing.T) {
	t.Setenv(activity.URLEnv, "")
	events := activity.New("lab")
	events.Publish("x", nil)
	events.Close(t.Context())
	assert.Zero(t, events.Dropped())
}

func TestPublishingNeverWaitsOrFails(t *testing.T) {
	bodies, release := make(chan string, 2000), make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- r.URL.Path + string(body)
		<-release
	}))
	defer receiver.Close()
	t.Setenv(activity.URLEnv, receiver.URL+"/")
	events := activity.New("lab")
	events.Publish("code_executed", activity.Fields{"timestamp": 1, "code": testkit.Token(1), "password": "hunter2"})
	const want = `{"code":"[REDACTED:github-token]","password":"[REDACTED:secret-key]","server":"lab","timestamp":1,"type":"code_executed"}`
	assert.Equal(t, "/events"+want, <-bodies)
	events.Publish("unencodable", activity.Fields{"x": func() {}})
	for range 1500 {
		events.Publish("tick", nil)
	}
	close(release)
	events.Close(t.Context())
	events.Publish("late", nil)
	assert.EqualValues(t, 1502, int(events.Dropped())+len(bodies))
	assert.Greater(t, events.Dropped(), int64(2))
}

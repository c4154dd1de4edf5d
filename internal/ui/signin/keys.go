package signin

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

// maxKeySet is far more than any provider's keys take.
const maxKeySet = 1 << 20

// keyGuard is a transport that fails where a provider answers for its keys with no list of them, as a gateway's JSON error does.
// go-oidc would put that in the place of the keys that it has, and then call every token bad.
type keyGuard struct {
	// address is that of the keys. It must be set before they are first asked for.
	address string
}

func (g *keyGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK || beforeRedirects(request).URL.String() != g.address {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxKeySet))
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	// An empty list is the provider's own word that it has withdrawn them all.
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errors.New("the answer is no set of keys")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func beforeRedirects(request *http.Request) *http.Request {
	for request.Response != nil {
		request = request.Response.Request
	}
	return request
}

package senderauthextension

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

func TestTheSecretIsFoundHoweverItIsSent(t *testing.T) {
	for _, c := range []struct{ name, header, value, want string }{
		{name: "bearer", header: "Authorization", value: "Bearer s3", want: "s3"},
		{name: "gRPC", header: "authorization", value: "bearer s3", want: "s3"},
		{name: "the password in me:s3", header: "Authorization", value: "Basic bWU6czM=", want: "s3"},
		{name: "the user in s3:", header: "Authorization", value: "Basic czM6", want: "s3"},
		{name: "no scheme", header: "Authorization", value: "s3"},
		{name: "another header", header: "Cookie", value: "Bearer s3"},
	} {
		assert.Equal(t, c.want, secretIn(map[string][]string{c.header: {c.value}}), c.name)
	}
}

func TestOnlyAPersonalSenderIsAlsoTheUser(t *testing.T) {
	person := identity{name: "ada", personal: true}
	assert.Equal(t, "ada", person.GetAttribute(mcpspan.Sender))
	assert.Equal(t, "ada", person.GetAttribute(mcpspan.User))

	service := identity{name: "gateway"}
	assert.Equal(t, "gateway", service.GetAttribute(mcpspan.Sender))
	assert.Nil(t, service.GetAttribute(mcpspan.User))
}

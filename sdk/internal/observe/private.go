package observe

import "reflect"

// PrivateField reads a text field that a library does not export, or returns "" if it has moved.
// Neither library says what a server is called, and a stateless one may never see a handshake.
func PrivateField(object any, path ...string) string {
	value := reflect.ValueOf(object)
	for _, name := range path {
		value = reflect.Indirect(value)
		if value.Kind() != reflect.Struct {
			return ""
		}
		value = value.FieldByName(name)
	}
	if value.Kind() != reflect.String {
		return ""
	}
	return value.String()
}

package resp

import "fmt"

// An Error is an error reply. Its text starts with a code, such as ERR.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error. It cuts off huge texts, which would be copied several times on their way to the client.
func Errorf(format string, args ...any) error {
	const maxTextBytes = 64 << 10
	for i, arg := range args {
		switch text := arg.(type) {
		case []byte:
			args[i] = text[:min(len(text), maxTextBytes)]
		case string:
			args[i] = text[:min(len(text), maxTextBytes)]
		}
	}
	return Error(fmt.Sprintf(format, args...))
}

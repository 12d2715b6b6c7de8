package cli

import "fmt"

// unread keeps an input from passing for clean when part of it could not be
// read. The scan goes on, or else anyone could end it by sending one odd packet.
type unread struct {
	env   *env
	name  string
	first error
}

// note warns at once, since a live input may never end.
func (u *unread) note(cause error) {
	if u.first == nil && cause != nil {
		u.first = cause
		u.env.warnf("%v", cause)
	}
}

func (u *unread) err() error {
	if u.first == nil {
		return nil
	}
	return fmt.Errorf("%s: not all of it could be scanned", u.name)
}

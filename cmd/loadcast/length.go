package main

import (
	"errors"
	"reflect"
	"time"

	"loadcast/internal/schema"
)

// length is a flag that takes a duration as the settings do, and so a number of days too.
type length time.Duration

func (*length) Type() string     { return "duration" }
func (l *length) String() string { return time.Duration(*l).String() }

func (l *length) Set(text string) error {
	nanoseconds, ok := schema.ParseNumber(text, reflect.TypeFor[time.Duration]())
	if !ok {
		return errors.New("use a length such as 15m, 6h or 2d")
	}
	*l = length(nanoseconds)
	return nil
}

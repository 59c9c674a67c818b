package main

import (
	"testing"
	"time"
)

func TestAJobsLengthMayBeInDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"2d": 48 * time.Hour, "1h30m": 90 * time.Minute, "2": 0, "soon": 0} {
		var got length
		if err := got.Set(text); time.Duration(got) != want || (err == nil) != (want > 0) {
			t.Errorf("%s gives %v (%v)", text, time.Duration(got), err)
		}
	}
}

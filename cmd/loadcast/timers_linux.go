package main

import (
	"syscall"
	"time"
)

// coarsenTimers lets Linux wake the process's threads up to a millisecond late. While any goroutine runs, Go's monitor
// thread would else wake every 70 µs. In a build with cgo the call does nothing.
func coarsenTimers() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}

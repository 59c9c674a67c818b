//go:build !linux

package main

func coarsenTimers() {}

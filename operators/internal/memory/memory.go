// Package memory asks the processor to bring state into its cache, and does not wait for it. Go has no such operation,
// so it takes a few lines of assembly. Engine.Prefetch, in package operators, gives the measured gain.
package memory

import (
	"reflect"
	"unsafe"
)

// Fetch asks for all of *p. A nil p does no harm.
func Fetch[T any](p *T) { prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// FetchAny is Fetch for a pointer held in an interface. It does nothing with any other value.
func FetchAny(p any) {
	if v := reflect.ValueOf(p); v.Kind() == reflect.Pointer {
		prefetch(v.UnsafePointer(), v.Type().Elem().Size())
	}
}

// FetchSlice asks for the elements of s.
func FetchSlice[T any](s []T) {
	prefetch(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// FetchNext asks for the place of the element that append would add to s.
func FetchNext[T any](s []T) { FetchSlice(s[len(s):min(len(s)+1, cap(s))]) }

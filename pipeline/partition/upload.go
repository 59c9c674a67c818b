package partition

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"time"

	"loadcast/pipeline"
)

const (
	// readyChunks is how far copying runs ahead of the store of its own accord.
	readyChunks = 2
	// Events can push it ahead by queuedChunks, or by one part in queuedParts of the state if that is more. Past that, they
	// wait for the store.
	queuedChunks, queuedParts = 32, 16
)

// upload is a snapshot on its way to the store. The loop copies the state into chunks, and another goroutine sends them.
type upload struct {
	manifest manifest
	cut      time.Time

	// source is nil once it is all copied. filling is the record of chunk number index, not yet sealed.
	source  Streamer
	filling []byte
	index   uint32

	// chunks is closed after the last, and taken says that there is more room in it.
	chunks chan []byte
	taken  chan struct{}
	// done is closed when the other goroutine has ended, with err.
	done chan struct{}
	err  error
}

func newUpload(m manifest, expectedBytes int) *upload {
	room := max(queuedChunks, expectedBytes/queuedParts/chunkBytes)
	return &upload{manifest: m, cut: time.Now(), chunks: make(chan []byte, room), taken: make(chan struct{}, 1), done: make(chan struct{})}
}

// begin cuts the state of the decoder, which may be nil, and of the operator.
func (u *upload) begin(relayed Relayed, source Streamer) {
	u.write(payloadHead(relayed))
	u.source = source
	source.Cut(u.write)
}

// write takes the next bytes of the payload.
func (u *upload) write(b []byte) {
	for len(b) > 0 {
		if u.filling == nil {
			u.filling = chunkHeader(u.manifest.id, u.index)
		}
		n := min(len(b), chunkHeaderBytes+chunkBytes-len(u.filling))
		if u.filling, b = append(u.filling, b[:n]...), b[n:]; len(u.filling) == chunkHeaderBytes+chunkBytes {
			u.queue()
		}
	}
}

func (u *upload) queue() {
	select {
	case u.chunks <- u.filling:
	case <-u.done: // it has failed
	}
	u.filling = nil
	u.index++
}

// copyUntil copies the state as fast as the store takes it, until that is done or has failed, or stop is closed. It copies
// a little even then, so that input without a pause cannot hold a checkpoint up.
func (u *upload) copyUntil(stop <-chan struct{}) {
	for first := u.index; u.source != nil && !isClosed(u.done) && (u.index == first || !isClosed(stop)); {
		if len(u.chunks) < readyChunks {
			u.copyNext()
			continue
		}
		select {
		case <-u.taken:
		case <-u.done:
		case <-stop:
			return
		}
	}
}

func (u *upload) copyNext() {
	if u.source.CopyNext() {
		return
	}
	if u.source = nil; u.filling != nil {
		u.queue()
	}
	close(u.chunks)
}

// send appends the chunks as they come, and then the manifest, which it completes.
func (u *upload) send(ctx context.Context, store Store, reuseChunks bool) (err error) {
	m, sum := &u.manifest, sha256.New()
	for {
		var chunk []byte
		select {
		case chunk = <-u.chunks:
		case <-ctx.Done():
			return ctx.Err()
		}
		if chunk == nil {
			m.SHA256 = hex.EncodeToString(sum.Sum(nil))
			m.at, err = store.Append(ctx, encodeManifest(m))
			return err
		}
		select {
		case u.taken <- struct{}{}:
		default:
		}
		offset, err := store.Append(ctx, seal(chunk))
		if err != nil {
			return err
		}
		if m.Bytes == 0 {
			m.First = offset
		}
		m.Bytes += len(chunk) - chunkHeaderBytes
		if sum.Write(chunk[chunkHeaderBytes:]); reuseChunks {
			spareChunks.Put((*chunkMemory)(chunk[:cap(chunk)]))
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// streamerOf returns the operator, or else a [Streamer] that saves and restores it whole.
func streamerOf(operator pipeline.Operator) Streamer {
	if s, ok := operator.(Streamer); ok {
		return s
	}
	return &wholeCopy{operator: operator}
}

type wholeCopy struct {
	operator pipeline.Operator
	emit     func([]byte)
	rest     []byte
}

func (w *wholeCopy) Cut(emit func([]byte)) { w.emit, w.rest = emit, w.operator.Save(nil) }
func (*wholeCopy) Passes() int             { return 0 }

func (w *wholeCopy) CopyNext() bool {
	n := min(len(w.rest), chunkBytes)
	w.emit(w.rest[:n])
	w.rest = w.rest[n:]
	return len(w.rest) > 0
}

func (w *wholeCopy) RestoreFrom(stream io.Reader) (notes []string, err error) {
	saved, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	return w.operator.Restore(saved)
}

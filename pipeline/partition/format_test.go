package partition

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"loadcast/pipeline"
)

// goldenStore reads a store of format 1: one record a line, in hex. The file was assembled from
// docs/internals/snapshot.md without this package, and must never change.
func goldenStore(t testing.TB) (records [][]byte) {
	text, err := os.ReadFile("testdata/store-v1.hex")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.FieldsSeq(string(text)) {
		record, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func storeOf(records ...[]byte) Store {
	w := newWorld()
	for _, record := range records {
		w.store.append(pipeline.Record{Value: record})
	}
	_, c := w.join(0)
	return c.Store
}

func encodeChunk(id uint64, index uint32, data []byte) []byte {
	return seal(append(chunkHeader(id, index), data...))
}

func digest(payload []byte) string { return fmt.Sprintf("%x", sha256.Sum256(payload)) }

func wholePayload(t *testing.T, store Log, m *manifest) (payload []byte, err error) {
	err = readPayload(t.Context(), store, m, func(r io.Reader) (err error) {
		payload, err = io.ReadAll(r)
		return err
	})
	return payload, err
}

func TestGoldenSnapshot(t *testing.T) {
	golden := goldenStore(t)
	want := manifest{Topic: "events", Partition: 2, Partitions: 4, Next: 1000, Last: fingerprint{999, 0xe3069283}, Series: 1, id: 0x0102030405060708}
	// 0xe3069283 is the published check value of CRC-32C, that of "123456789".
	if got := fingerprintOf(&Entry{pipeline.Record{Key: []byte("1234"), Value: []byte("56789")}, 999}); got != want.Last {
		t.Errorf("fingerprint %v, want %v", got, want.Last)
	}
	relay, operator := &laggingRelay{decoded: 7}, &counter{count: 3, sum: 1.5}
	payload, store, u := operator.Save(payloadHead(relay)), storeOf(), newUpload(want, 0)
	u.begin(relay, streamerOf(operator))
	u.copyUntil(nil)
	if err := u.send(t.Context(), store, false); err != nil {
		t.Fatal(err)
	}
	want = u.manifest
	for i, e := range store.(*fakeLog).log.entries {
		if !bytes.Equal(e.Value, golden[i]) {
			t.Errorf("record %d is\n%x, want\n%x", i, e.Value, golden[i])
		}
	}

	store = storeOf(golden...)
	found, err := listManifests(t.Context(), store, wholeStore, NoCommit)
	if err != nil || len(found) != 1 || *found[0] != want {
		t.Fatalf("read %v, %v, want %+v", found, err, want)
	}
	if got, err := wholePayload(t, store, found[0]); err != nil || !bytes.Equal(got, payload) {
		t.Errorf("read %x, %v, want %x", got, err, payload)
	}
}

func TestChunksAreAssembledByIDAndIndex(t *testing.T) {
	m := &manifest{id: 1, Bytes: 6, SHA256: digest([]byte("abcdef")), at: 6}
	store := storeOf(
		encodeChunk(1, 0, []byte("ab")), encodeChunk(2, 1, []byte("XX")), encodeChunk(1, 1, []byte("cd")),
		encodeChunk(1, 0, []byte("ab")), encodeChunk(1, 2, []byte("ef")), encodeChunk(1, 2, []byte("ef")),
	)
	if got, err := wholePayload(t, store, m); err != nil || string(got) != "abcdef" {
		t.Errorf("got %q, %v", got, err)
	}
}

// FuzzStore seals what it is given, so that the fuzzer gets past the record checksum.
func FuzzStore(f *testing.F) {
	golden := goldenStore(f)
	f.Add(golden[0][:len(golden[0])-crcBytes], golden[1][:len(golden[1])-crcBytes])
	f.Add([]byte(magic+"\x02"), []byte(magic))
	f.Fuzz(func(t *testing.T, chunk, last []byte) {
		store := storeOf(chunk, seal(bytes.Clone(chunk)), seal(bytes.Clone(last)))
		found, err := listManifests(t.Context(), store, wholeStore, NoCommit)
		if err != nil && !errors.Is(err, pipeline.ErrNewerSnapshot) {
			t.Fatal(err)
		}
		for _, m := range found {
			if payload, err := wholePayload(t, store, m); err == nil && digest(payload) != m.SHA256 {
				t.Error("a payload passed with the wrong checksum")
			}
		}
		rest := bytes.NewReader(chunk)
		if decoder, err := readPayloadHead(rest); err == nil && 4+len(decoder)+rest.Len() != len(chunk) {
			t.Error("the parts of a payload do not add up")
		}
	})
}

package partition

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"loadcast/pipeline"
)

// A record of the store is magic, version, type, snapshot id, body and a CRC-32C of all that. Every later version
// must keep the magic, the version and the CRC in place: they tell a newer record from a damaged one.
const (
	magic         = "LCSN"
	formatVersion = 1
	chunkType     = 'C'
	manifestType  = 'M'
	headerBytes   = len(magic) + 2 + 8
	crcBytes      = 4
	// A chunk's body begins with its index.
	chunkHeaderBytes = headerBytes + 4

	// chunkBytes leaves room below Kafka's default message limit of 1 MB.
	chunkBytes = 512 << 10
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged record")
)

// manifest describes one snapshot, and is appended once all of its chunks are durable.
type manifest struct {
	Topic      string `json:"topic"`
	Partition  int    `json:"partition"`
	Partitions int    `json:"partitions"`
	// Next is the first input offset that the state does not include.
	Next int64 `json:"next_offset"`
	// Last identifies the input, so that a topic with the same name and other records is noticed.
	Last   fingerprint `json:"last_record"`
	Series int         `json:"series"`
	// First is the offset of the first chunk in the store.
	First  int64  `json:"first_chunk"`
	Bytes  int    `json:"bytes"`
	SHA256 string `json:"sha256"`

	id uint64
	// at is the manifest's own offset in the store.
	at int64
}

// fingerprint is the offset and checksum of an input record. Its Offset is -1 before the first.
type fingerprint struct {
	Offset int64  `json:"offset"`
	CRC    uint32 `json:"crc32c"`
}

var noRecord = fingerprint{Offset: -1}

func fingerprintOf(e *Entry) fingerprint {
	return fingerprint{e.Offset, crc32.Update(crc32.Checksum(e.Key, castagnoli), castagnoli, e.Value)}
}

// stored is a decoded record: a manifest if that is set, else chunk number index of snapshot id.
type stored struct {
	id       uint64
	index    uint32
	data     []byte
	manifest *manifest
}

// spareChunks holds the memory of chunks that have been stored. Without it each checkpoint would leave as much garbage as
// the state is large.
var spareChunks = sync.Pool{New: func() any { return new(chunkMemory) }}

type chunkMemory = [chunkHeaderBytes + chunkBytes + crcBytes]byte

// chunkHeader returns the start of a chunk's record, with room for the rest.
func chunkHeader(id uint64, index uint32) []byte {
	return binary.BigEndian.AppendUint32(appendHeader(spareChunks.Get().(*chunkMemory)[:0], chunkType, id), index)
}

func encodeManifest(m *manifest) []byte {
	body, _ := json.Marshal(m) // strings and integers cannot fail
	return seal(append(appendHeader(nil, manifestType, m.id), body...))
}

func appendHeader(b []byte, recordType byte, id uint64) []byte {
	return binary.BigEndian.AppendUint64(append(append(b, magic...), formatVersion, recordType), id)
}

func seal(b []byte) []byte { return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)) }

// decodeStored fails with errDamaged or [pipeline.ErrNewerSnapshot]. A chunk's data refers to the entry.
func decodeStored(e *Entry) (stored, error) {
	size := len(e.Value) - crcBytes
	if size <= len(magic) || string(e.Value[:len(magic)]) != magic ||
		crc32.Checksum(e.Value[:size], castagnoli) != binary.BigEndian.Uint32(e.Value[size:]) {
		return stored{}, errDamaged
	}
	b := e.Value[:size]
	version := b[len(magic)]
	if version > formatVersion {
		return stored{}, fmt.Errorf("%w: format %d, and this one reads up to %d", pipeline.ErrNewerSnapshot, version, formatVersion)
	}
	if version < 1 || size < headerBytes {
		return stored{}, errDamaged
	}
	id, body := binary.BigEndian.Uint64(b[len(magic)+2:]), b[headerBytes:]
	switch recordType := b[len(magic)+1]; {
	case recordType == chunkType && len(body) >= 4:
		return stored{id: id, index: binary.BigEndian.Uint32(body), data: body[4:]}, nil
	case recordType == manifestType:
		m := &manifest{id: id, at: e.Offset}
		if json.Unmarshal(body, m) == nil && m.Next >= 0 && m.Bytes >= 0 && m.First >= 0 && m.First < m.at {
			return stored{id: id, manifest: m}, nil
		}
	}
	return stored{}, errDamaged
}

// payloadHead returns what the chunks carry before the operator's state: the length of the decoder's state, and that state.
func payloadHead(relayed Relayed) []byte {
	b := make([]byte, 4)
	if relayed != nil {
		b = relayed.Save(b)
	}
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

// readPayloadHead returns the decoder's state.
func readPayloadHead(payload io.Reader) ([]byte, error) {
	var length uint32
	var decoder bytes.Buffer
	err := binary.Read(payload, binary.BigEndian, &length)
	if err == nil {
		_, err = io.CopyN(&decoder, payload, int64(length))
	}
	if err != nil {
		return nil, fmt.Errorf("read the decoder's state: %w", err)
	}
	return decoder.Bytes(), nil
}

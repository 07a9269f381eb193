package memory

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// Key is a salted hash, so that nobody can choose keys that share a chain.
type Key [16]byte

// A record is its key, the link to the one before it in its chain, its ledger, its value's size, its value and a checksum.
const (
	linkAt       = len(Key{})
	ledgerAt     = linkAt + 8
	sizeAt       = ledgerAt + 4
	valueAt      = sizeAt + 2
	checksumSize = 4
	// MaxValueSize lets any record be read with one call. The largest row that a history stores takes about 250 bytes.
	MaxValueSize  = 384
	maxRecordSize = valueAt + MaxValueSize + checksumSize
)

const (
	// filterBitsPerChain sizes the filter, which answers for most absent keys without reading the disk.
	filterBitsPerChain = 16
	flushSize          = 256 << 10
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("a log of the index's memory is damaged")
)

// Log is a file of records in the order of their ledgers, which only grows. Records whose keys begin alike are
// chained from the newest to the oldest. Only the chains' heads are held in memory, so its size there is fixed.
//
// After an error it finds nothing, and Store.Err reports the error.
type Log struct {
	file *os.File
	// seed begins each checksum. It comes from the store's salt, so that no record from before or after a Clear passes for sound.
	seed uint32
	// written is the bytes in the file, and pending those that follow them.
	written int64
	pending []byte
	// synced is the bytes that are known to be on the disk.
	synced int64
	// heads has a link to each chain's newest record. A link is an offset plus one, or zero for none.
	heads  []int64
	filter []uint64
	err    error
}

func openLog(path string, chains int, seed uint32) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, err
	}
	return &Log{file: file, seed: seed, heads: make([]int64, chains), filter: make([]uint64, chains*filterBitsPerChain/64)}, nil
}

// load takes in the first so many bytes of the file, up to the last record of a ledger.
func (l *Log) load(size int64, last uint32) error {
	in := bufio.NewReaderSize(io.NewSectionReader(l.file, 0, size), flushSize)
	for l.written < size {
		rest, err := in.Peek(maxRecordSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		record, ok := l.firstRecord(rest)
		if !ok {
			return errDamaged
		}
		if order.Uint32(record[ledgerAt:]) > last {
			break
		}
		l.index(Key(record), l.written)
		l.written += int64(len(record))
		_, _ = in.Discard(len(record)) // It has these bytes already.
	}
	l.synced = l.written
	return nil
}

// firstRecord returns the sound record that some bytes begin with.
func (l *Log) firstRecord(data []byte) (record []byte, ok bool) {
	if len(data) < valueAt {
		return nil, false
	}
	end := valueAt + int(order.Uint16(data[sizeAt:]))
	if len(data) < end+checksumSize || order.Uint32(data[end:]) != crc32.Update(l.seed, castagnoli, data[:end]) {
		return nil, false
	}
	return data[:end+checksumSize], true
}

func (l *Log) head(key Key) *int64 { return &l.heads[int(order.Uint32(key[:]))&(len(l.heads)-1)] }

func (l *Log) filterBit(key Key) (word *uint64, bit uint64) {
	return &l.filter[int(order.Uint32(key[4:]))&(len(l.filter)-1)], 1 << (key[8] % 64)
}

func (l *Log) index(key Key, offset int64) {
	*l.head(key) = offset + 1
	word, bit := l.filterBit(key)
	*word |= bit
}

// Put adds a record. Its ledger must not be before the last one's.
func (l *Log) Put(key Key, ledger uint32, value []byte) {
	if len(value) > MaxValueSize {
		l.err = cmp.Or(l.err, errors.New("a value is too large for the index's memory"))
	}
	if l.err != nil {
		return
	}
	start := len(l.pending)
	l.pending = append(l.pending, key[:]...)
	l.pending = order.AppendUint64(l.pending, uint64(*l.head(key)))
	l.pending = order.AppendUint32(l.pending, ledger)
	l.pending = order.AppendUint16(l.pending, uint16(len(value)))
	l.pending = append(l.pending, value...)
	l.pending = order.AppendUint32(l.pending, crc32.Update(l.seed, castagnoli, l.pending[start:]))
	l.index(key, l.written+int64(start))
	if len(l.pending) >= flushSize {
		l.flush()
	}
}

// MayHave is false for most keys that have no record, and costs next to nothing.
func (l *Log) MayHave(key Key) bool {
	word, bit := l.filterBit(key)
	return *word&bit != 0
}

// Each passes on a key's records from the newest on, for as long as take returns true.
// A value is valid only during its call.
func (l *Log) Each(key Key, take func(ledger uint32, value []byte) (more bool)) {
	if !l.MayHave(key) {
		return
	}
	buffer := make([]byte, maxRecordSize)
	for link := *l.head(key); link != 0 && l.err == nil; {
		record, ok := l.firstRecord(l.readAt(buffer, link-1))
		if !ok {
			l.err = cmp.Or(l.err, errDamaged)
			break
		}
		if Key(record) == key && !take(order.Uint32(record[ledgerAt:]), record[valueAt:len(record)-checksumSize]) {
			return
		}
		link = int64(order.Uint64(record[linkAt:]))
	}
}

// Newest returns a key's latest value, or nil.
func (l *Log) Newest(key Key) (newest []byte) {
	l.Each(key, func(_ uint32, value []byte) bool {
		newest = bytes.Clone(value)
		return false
	})
	return newest
}

func (l *Log) readAt(buffer []byte, offset int64) []byte {
	if offset >= l.written {
		return buffer[:copy(buffer, l.pending[offset-l.written:])]
	}
	size, err := l.file.ReadAt(buffer, offset)
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	return buffer[:size]
}

func (l *Log) flush() {
	if l.err != nil {
		return
	}
	_, l.err = l.file.WriteAt(l.pending, l.written)
	l.written += int64(len(l.pending))
	l.pending = l.pending[:0]
}

func (l *Log) sync() {
	l.flush()
	if l.err == nil && l.synced != l.written {
		l.err = l.file.Sync()
		l.synced = l.written
	}
}

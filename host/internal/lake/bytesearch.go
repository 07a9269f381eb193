package lake

import (
	"bytes"
	"iter"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// A ContractEvent has had one encoding in every protocol: the contract's id, the
// type, the body's version, the count of topics, the topics and the value.
const (
	contractTypeAndVersion = "\x00\x00\x00\x01" + "\x00\x00\x00\x00"
	announceWord           = "announce"
	announceTopic          = "\x00\x00\x00\x0f" + "\x00\x00\x00\x08" + announceWord
	// hitPrefixSize is the distance from the contract's id to the count of topics.
	hitPrefixSize = 32 + len(contractTypeAndVersion)

	// maxUnverifiedBody is four times the network's limit on a transaction's events.
	maxUnverifiedBody = 64 << 10
	// maxBeforeKey is more than any announcement has before its ephemeral key.
	maxBeforeKey = 512
	// keyStart begins the ephemeral key: Bytes, 32 of them.
	keyStart = "\x00\x00\x00\x0d" + "\x00\x00\x00\x20"
)

// hit is a place whose bytes read as an announcement. It may be a diagnostic copy, or anyone's data.
type hit struct {
	// body is the offset of the count of topics.
	body     int
	contract int
}

// searchBytes yields the hits in order. It looks for the word, which is rare,
// rather than for each contract, so one pass serves any number of them.
func searchBytes(data []byte, contracts map[[32]byte]int) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		for end := 0; ; {
			at := bytes.Index(data[end:], []byte(announceWord))
			if at < 0 {
				return
			}
			end += at + len(announceWord)
			body := end - len(announceTopic) - 4
			id := body - hitPrefixSize
			if id < 0 || !isAnnouncement(data[body:]) || string(data[id+32:body]) != contractTypeAndVersion {
				continue
			}
			if contract, ok := contracts[[32]byte(data[id:])]; ok && !yield(hit{body, contract}) {
				return
			}
		}
	}
}

func isAnnouncement(body []byte) bool {
	c := cursor{data: body}
	return c.uint32() > 0 && string(c.skip(len(announceTopic))) == announceTopic
}

// unverifiedBody cuts data at the end of the event that it starts with, as far as
// that can be told, so that copies of one event come out the same.
func unverifiedBody(data []byte) []byte {
	data = data[:min(len(data), maxUnverifiedBody)]
	if body, err := xdr.ContractEventV0View(data).Raw(); err == nil {
		return body
	}
	// It holds a type that the SDK does not know. Every layout ends with the key and the metadata.
	start := data[:min(len(data), maxBeforeKey)]
	if at := bytes.Index(start, []byte(keyStart)); at >= 0 {
		c := cursor{data: data, offset: at + len(keyStart)}
		c.skip(32 + 4)
		if c.opaque(maxUnverifiedBody); !c.failed {
			return data[:c.offset]
		}
	}
	return start
}

func countHits(data []byte, contracts map[[32]byte]int) (count int) {
	for range searchBytes(data, contracts) {
		count++
	}
	return count
}

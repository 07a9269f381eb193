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
	// hitBodySize is how much of a body the search looks at: the count of topics, and the first topic.
	hitBodySize = 4 + len(announceTopic)

	// maxUnverifiedBody is four times the network's limit on a transaction's events.
	maxUnverifiedBody = 64 << 10
	// maxBeforeKey is more than any announcement has before its ephemeral key.
	maxBeforeKey = 512
	// keyStart begins the ephemeral key. It is the type Bytes and the length 32.
	keyStart = "\x00\x00\x00\x0d" + "\x00\x00\x00\x20"
)

// hit is a place whose bytes read as an announcement. It may be a diagnostic copy, or anyone's data.
type hit struct {
	// bodyAt is the offset of the count of topics.
	bodyAt int
	// contract is the caller's number for the announcer.
	contract int
}

// searchBytes yields the hits in order. It looks for the word, which is rare,
// rather than for each contract, so one pass serves any number of them.
func searchBytes(data []byte, contracts map[[32]byte]int) iter.Seq[hit] {
	return func(yield func(hit) bool) {
		searched := 0
		for {
			at := bytes.Index(data[searched:], []byte(announceWord))
			if at < 0 {
				return
			}
			searched += at + len(announceWord)
			found, ok := hitAt(data, searched-hitBodySize, contracts)
			if ok && !yield(found) {
				return
			}
		}
	}
}

// hitAt reports whether the body of a wanted contract's announcement starts at an offset.
func hitAt(data []byte, bodyAt int, contracts map[[32]byte]int) (hit, bool) {
	if bodyAt < hitPrefixSize || !isAnnouncement(data[bodyAt:]) {
		return hit{}, false
	}
	prefix := data[bodyAt-hitPrefixSize : bodyAt]
	if string(prefix[32:]) != contractTypeAndVersion {
		return hit{}, false
	}
	contract, isWanted := contracts[[32]byte(prefix)]
	return hit{bodyAt: bodyAt, contract: contract}, isWanted
}

// isAnnouncement reports whether the first topic of an event's body is the symbol "announce".
func isAnnouncement(body []byte) bool {
	c := cursor{data: body}
	topics := c.uint32()
	firstTopic := c.skip(len(announceTopic))
	return topics > 0 && string(firstTopic) == announceTopic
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
	at := bytes.Index(start, []byte(keyStart))
	if at < 0 {
		return start
	}
	c := cursor{data: data, offset: at + len(keyStart)}
	c.skip(32)                  // the key
	c.skip(4)                   // the metadata's type
	c.opaque(maxUnverifiedBody) // the metadata
	if c.failed {
		return start
	}
	return data[:c.offset]
}

func countHits(data []byte, contracts map[[32]byte]int) int {
	count := 0
	for range searchBytes(data, contracts) {
		count++
	}
	return count
}

package abi

import (
	"crypto/subtle"
	"encoding/binary"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/matching/matcher"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/keyfile"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

func invalidKey(message string) *fault.Error { return fault.New(fault.InvalidKey, message) }

// ReadKeyFile lists the keys and the sealed entries in a file's text. unsealed is 1 if the text came out of a sealed entry.
func (c *Core) ReadKeyFile(unsealed uint32, file []byte) ([]byte, *fault.Error) {
	var problem string
	c.reply, problem = keyfile.Read(file, unsealed != 0)
	if problem != "" {
		return nil, invalidKey(problem)
	}
	return c.reply, nil
}

// LoadKeys checks a list of keys as users paste them, and makes it the instance's.
func (c *Core) LoadKeys(_ uint32, input []byte) ([]byte, *fault.Error) {
	keys, err := readKeys(input, 0)
	defer clear(keys)
	if err != nil {
		return nil, err
	}
	return c.load(keys)
}

// AddKeys adds to the instance's keys, and replies with a line for each: its number and its meta-address.
// If the keys come from a longer list of the caller's, place is the first one's place there, from 1, for errors to name.
func (c *Core) AddKeys(place uint32, input []byte) (reply []byte, _ *fault.Error) {
	scrubStack() // so that the stack does not grow, and leave a copy, with a key on it
	defer scrubStack()
	keys, err := readKeys(input, int(place))
	defer clear(keys)
	if err != nil {
		return nil, err
	}
	if c.matcher == nil {
		c.matcher = matcher.New(nil)
	}
	var lines []string
	for i := range keys {
		number := c.add(&keys[i])
		lines = append(lines, text.Int(number)+" "+c.metaAddresses[number])
	}
	return []byte(strings.Join(lines, "\n")), nil
}

// add loads a key, and returns its number. A repeated key keeps the number that it has, or each payment would be reported twice.
func (c *Core) add(key *matcher.Key) int {
	address := key.Address.String()
	place := c.places.At(address)
	if *place == 0 {
		c.metaAddresses = append(c.metaAddresses, address)
		*place = len(c.metaAddresses)
		c.matcher.Add(key)
	}
	return *place - 1
}

// DropKey wipes one key.
func (c *Core) DropKey(number uint32, _ []byte) ([]byte, *fault.Error) {
	loaded := uint(number) < uint(len(c.metaAddresses))
	inUse := loaded && c.inbox != nil && c.inbox.Uses(int(number))
	if !loaded || inUse {
		return nil, invalid("that key is not loaded, or is still in use")
	}
	*c.places.At(c.metaAddresses[number]) = 0
	c.metaAddresses[number] = ""
	c.matcher.Drop(int(number))
	scrubStack()
	return nil, nil
}

// scrubStack zeroes the stack below its caller, where earlier calls may have left a key.
// That matters because an inbox's instance outlives a key that is dropped.
//
//go:noinline
func scrubStack() {
	var below [16 << 10]byte
	scrub(below[:])
}

// scrub is a call of its own, so that the compiler cannot drop the writes as unused.
//
//go:noinline
func scrub(memory []byte) { clear(memory) }

// splitFields splits an input into fields, each of which follows its length as a little-endian uint32.
func splitFields(input []byte) (fields [][]byte, ok bool) {
	const lengthSize = 4
	for len(input) >= lengthSize {
		length := binary.LittleEndian.Uint32(input)
		input = input[lengthSize:]
		if uint64(length) > uint64(len(input)) {
			return nil, false
		}
		fields = append(fields, input[:length])
		input = input[length:]
	}
	return fields, len(input) == 0
}

// readKeys reads keys as users paste them, each a meta-address and a viewing key. The caller wipes them, also after an error.
// An error names the key by its place, which is counted from place or from 1. A lone key with a place of zero is not named.
func readKeys(input []byte, place int) ([]matcher.Key, *fault.Error) {
	fields, ok := splitFields(input)
	if !ok || len(fields)%2 != 0 {
		return nil, invalid("the list of keys is malformed")
	}
	keys := make([]matcher.Key, len(fields)/2)
	// Checking a key is costly, so one that is repeated is checked once.
	// This has the index plus one of the last key that was checked with each meta-address.
	var checked table.Table[int]
	for i := range keys {
		metaAddress := fields[2*i]
		viewingKey := fields[2*i+1]
		noted := checked.At(string(metaAddress))
		earlier := *noted - 1
		if earlier >= 0 && subtle.ConstantTimeCompare(fields[2*earlier+1], viewingKey) == 1 {
			keys[i] = keys[earlier]
			continue
		}
		*noted = i + 1
		if problem := readKey(&keys[i], metaAddress, viewingKey); problem != "" {
			if len(keys) > 1 || place > 0 {
				problem = "key " + text.Int(max(place, 1)+i) + ": " + problem
			}
			return keys, invalidKey(problem)
		}
	}
	return keys, nil
}

// readKey fills key, or says why the two texts do not make one.
func readKey(key *matcher.Key, metaAddress, viewingKey []byte) (problem string) {
	var err error
	key.Address, err = stealth.ParseMetaAddress(string(metaAddress))
	if err != nil {
		return err.Error()
	}
	key.ViewingSeed, err = stealth.ParseSeed(viewingKey)
	if err != nil {
		return err.Error()
	}
	switch stealth.PublicKey(&key.ViewingSeed) {
	case key.Address.Viewing:
		return ""
	case key.Address.Spending:
		return "the viewing key is this meta-address's spending key, which can move funds. Keep that safe, and give the viewing key"
	}
	return "the viewing key does not belong to the meta-address, so it would find nothing. Check both for a typing mistake, and that they are of the same account"
}

// LoadRawKey loads one key from its bytes.
func (c *Core) LoadRawKey(_ uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input, 64, "the spending public key and the viewing key"); err != nil {
		return nil, err
	}
	viewingSeed := word(input, 1)
	address := stealth.MetaAddress{Spending: *word(input, 0), Viewing: stealth.PublicKey(viewingSeed)}
	keys := []matcher.Key{{Address: address, ViewingSeed: *viewingSeed}}
	defer clear(keys)
	if err := address.Validate(); err != nil {
		return nil, invalidKey(err.Error())
	}
	return c.load(keys)
}

// load replaces the instance's keys, and replies with their distinct meta-addresses, a line each.
func (c *Core) load(keys []matcher.Key) ([]byte, *fault.Error) {
	if len(keys) == 0 {
		return nil, invalidKey("no key was given. A scan needs a meta-address and its viewing key")
	}
	c.Wipe()
	c.matcher = matcher.New(nil)
	for i := range keys {
		c.add(&keys[i])
	}
	return []byte(strings.Join(c.metaAddresses, "\n")), nil
}

// Wipe forgets the keys, and zeroes the copies that the instance holds.
func (c *Core) Wipe() {
	if c.matcher != nil {
		c.matcher.Wipe()
	}
	clear(c.reply[:cap(c.reply)])
	c.matcher = nil
	c.metaAddresses = nil
	c.places = table.Table[int]{}
}

// MatchJob runs a job.
func (c *Core) MatchJob(_ uint32, input []byte) ([]byte, *fault.Error) {
	j, ok := job.Parse(input)
	if !ok || c.matcher == nil || uint(j.End) > uint(len(c.metaAddresses)) {
		return nil, invalid("the job is malformed, or is not for the loaded keys")
	}
	c.hits = c.matcher.Run(j, c.hits[:0])
	return job.EncodeHits(c.hits), nil
}

// MatchList matches the caller's own announcements.
func (c *Core) MatchList(tags uint32, list []byte) ([]byte, *fault.Error) {
	if tags > uint32(job.Ignore) || c.matcher == nil || len(list)%event.ListItemSize != 0 {
		return nil, invalid("the list is malformed, or no keys are loaded")
	}
	batch := &c.list
	batch.Reset(event.KeepFor(job.Tags(tags)))
	event.ReadList(list, batch)
	c.hits = c.matcher.Run(job.Job{Tags: job.Tags(tags), End: len(c.metaAddresses), Records: batch.Records}, c.hits[:0])

	reply := binary.LittleEndian.AppendUint32(c.reply[:0], uint32(batch.Counts.Malformed))
	reply = binary.LittleEndian.AppendUint32(reply, uint32(batch.Counts.UnknownScheme))
	for i := range c.hits {
		hit := &c.hits[i]
		// The batch leaves out what cannot match, so a hit is renumbered by its place in the caller's list.
		index := int(batch.Places[hit.Record()].Index)
		if event.ListPays(list, index, &hit.Key) {
			renumbered := []job.Hit{job.NewHit(index, hit.Recipient(), hit.Key)}
			reply = append(reply, job.EncodeHits(renumbered)...)
		}
	}
	c.reply = reply
	return reply, nil
}

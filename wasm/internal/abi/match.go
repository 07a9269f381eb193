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

// ReadKeyFile lists the keys and the sealed entries in a file's text. unsealed is 1 if that came out of one.
func (c *Core) ReadKeyFile(unsealed uint32, file []byte) ([]byte, *fault.Error) {
	var problem string
	if c.reply, problem = keyfile.Read(file, unsealed != 0); problem != "" {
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

// AddKeys adds to the instance's keys, and replies with each one's number and meta-address. The first is key number place of the caller's list, if it has one.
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

// add returns a key's number. A repeated key keeps the one that it has, or each payment would be reported twice.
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
	if uint(number) >= uint(len(c.metaAddresses)) || c.inbox != nil && c.inbox.Uses(int(number)) {
		return nil, invalid("that key is not loaded, or is still in use")
	}
	*c.places.At(c.metaAddresses[number]) = 0
	c.metaAddresses[number] = ""
	c.matcher.Drop(int(number))
	scrubStack()
	return nil, nil
}

// scrubStack zeroes what earlier calls have left below its caller. An inbox's instance outlives a key that is dropped.
//
//go:noinline
func scrubStack() {
	var below [16 << 10]byte
	scrub(below[:])
}

//go:noinline
func scrub(memory []byte) { clear(memory) }

// readKeys reads keys as users paste them. The caller wipes them, also after an error. Errors count them from place, unless that is zero and there is one.
func readKeys(input []byte, place int) ([]matcher.Key, *fault.Error) {
	var fields [][]byte
	for len(input) >= 4 && uint64(binary.LittleEndian.Uint32(input)) <= uint64(len(input)-4) {
		end := 4 + int(binary.LittleEndian.Uint32(input))
		fields, input = append(fields, input[4:end]), input[end:]
	}
	if len(input) > 0 || len(fields)%2 != 0 {
		return nil, invalid("the list of keys is malformed")
	}
	keys := make([]matcher.Key, len(fields)/2)
	var first table.Table[int] // a meta-address's place, from one
	for i := range keys {
		// Checking a key is costly, so one that is repeated is checked once.
		earlier := first.At(string(fields[2*i]))
		if at := *earlier - 1; at >= 0 && subtle.ConstantTimeCompare(fields[2*at+1], fields[2*i+1]) == 1 {
			keys[i] = keys[at]
			continue
		}
		*earlier = i + 1
		if complaint := readKey(&keys[i], fields[2*i], fields[2*i+1]); complaint != "" {
			if len(keys) > 1 || place > 0 {
				complaint = "key " + text.Int(max(place, 1)+i) + ": " + complaint
			}
			return keys, invalidKey(complaint)
		}
	}
	return keys, nil
}

func readKey(key *matcher.Key, metaAddress, viewingKey []byte) (complaint string) {
	var err error
	if key.Address, err = stealth.ParseMetaAddress(string(metaAddress)); err != nil {
		return err.Error()
	}
	if key.ViewingSeed, err = stealth.ParseSeed(viewingKey); err != nil {
		return err.Error()
	}
	switch stealth.PublicKey(&key.ViewingSeed) {
	case key.Address.Viewing:
		return ""
	case key.Address.Spending:
		return "the viewing key is this meta-address's spending key, which can move funds. Keep that safe, and give the viewing key"
	}
	return "the viewing key does not belong to the meta-address, so it would find nothing. Derive both from the same signature"
}

// LoadRawKey loads one key from its bytes.
func (c *Core) LoadRawKey(_ uint32, input []byte) ([]byte, *fault.Error) {
	if err := sized(input, 64, "the spending public key and the viewing key"); err != nil {
		return nil, err
	}
	keys := []matcher.Key{{Address: stealth.MetaAddress{Spending: *word(input, 0), Viewing: stealth.PublicKey(word(input, 1))}, ViewingSeed: *word(input, 1)}}
	defer clear(keys)
	if err := keys[0].Address.Validate(); err != nil {
		return nil, invalidKey(err.Error())
	}
	return c.load(keys)
}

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
	c.matcher, c.metaAddresses, c.places = nil, nil, table.Table[int]{}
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
		if index := int(batch.Places[hit.Record()].Index); event.ListPays(list, index, &hit.Key) {
			reply = append(reply, job.EncodeHits([]job.Hit{job.NewHit(index, hit.Recipient(), hit.Key)})...)
		}
	}
	c.reply = reply
	return reply, nil
}

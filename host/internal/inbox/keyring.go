package inbox

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/keys"
)

// keyring keeps the same keys in an inbox's instance and in its workers'. It changes them
// all in the same order, so that a key has the same number in each. It is for the driver's goroutine.
type keyring struct {
	core    engine.Instance
	workers *driver.Workers
	// metaAddresses has every key that is loaded, by number.
	metaAddresses map[uint32]string
	// unused has those of them that the inbox has not taken as recipients.
	unused map[uint32]bool
}

func newKeyring(core engine.Instance, workers *driver.Workers) *keyring {
	return &keyring{
		core:          core,
		workers:       workers,
		metaAddresses: map[uint32]string{},
		unused:        map[uint32]bool{},
	}
}

// load adds some keys, and returns the number of each. An error names a bad key by its place
// in the caller's list, where the first of these has firstPlace. Zero means that the list has one key.
func (k *keyring) load(list []keys.Key, firstPlace uint32) ([]uint32, error) {
	encoded := keys.Encode(list)
	defer clear(encoded)
	reply, err := k.change("add_keys", firstPlace, encoded)
	if err != nil {
		return nil, err
	}
	var numbers []uint32
	for line := range strings.Lines(string(reply)) {
		digits, metaAddress, _ := strings.Cut(strings.TrimSpace(line), " ")
		parsed, err := strconv.ParseUint(digits, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the core misnumbered a key: %w", err)
		}
		number := uint32(parsed)
		if _, loaded := k.metaAddresses[number]; !loaded {
			k.metaAddresses[number] = metaAddress
			k.unused[number] = true
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

// use records that a key has become a recipient's, and returns its meta-address.
func (k *keyring) use(number uint32) string {
	delete(k.unused, number)
	return k.metaAddresses[number]
}

// dropUnused wipes the keys that were loaded for an addition that then failed.
func (k *keyring) dropUnused() error {
	for number := range k.unused {
		if err := k.drop(number); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyring) drop(number uint32) error {
	delete(k.metaAddresses, number)
	delete(k.unused, number)
	_, err := k.change("drop_key", number, nil)
	return err
}

// change makes a call on the inbox's instance and, unless that refuses, on every worker's.
func (k *keyring) change(export string, arg uint32, input []byte) ([]byte, error) {
	reply, err := k.core.Call(export, arg, input)
	if err != nil {
		return nil, err
	}
	k.workers.ChangeKeys(export, arg, input)
	return reply, nil
}

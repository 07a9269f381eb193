package host

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// keyring keeps the same keys in an inbox's instance and in its workers'. It is for the driver's goroutine.
type keyring struct {
	core    engine.Instance
	workers *workers
	// metaAddresses has every key that is loaded, and unused those that the inbox has not taken as recipients.
	metaAddresses map[uint32]string
	unused        map[uint32]bool
}

// load returns the numbers of some keys, which so many come before in the caller's list.
func (k *keyring) load(keys []Key, earlier int, lone bool) (numbers []uint32, err error) {
	place := uint32(1 + earlier)
	if lone {
		place = 0
	}
	encoded := encodeKeys(keys)
	defer clear(encoded)
	reply, err := k.change("add_keys", place, encoded)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(reply)) {
		digits, metaAddress, _ := strings.Cut(strings.TrimSpace(line), " ")
		parsed, err := strconv.ParseUint(digits, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the core misnumbered a key: %w", err)
		}
		number := uint32(parsed)
		if k.metaAddresses[number] == "" {
			k.metaAddresses[number], k.unused[number] = metaAddress, true
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

// use keeps a key from dropUnused, and returns its meta-address.
func (k *keyring) use(number uint32) string {
	delete(k.unused, number)
	return k.metaAddresses[number]
}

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

func (k *keyring) change(export string, arg uint32, input []byte) (reply []byte, err error) {
	if reply, err = k.core.Call(export, arg, input); err == nil {
		k.workers.changeKeys(export, arg, input)
	}
	return reply, err
}

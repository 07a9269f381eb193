package inbox

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/keys"
)

// keysPerStep is how many keys of a long list are loaded at once. The driver goes on fetching between the steps.
const keysPerStep = 128

// History says where the history of some recipients starts. The core checks it.
type History struct {
	// Since is the start as text, or is empty. OwnSince has those that replace it, by meta-address as the caller spells it.
	Since      string            `json:"since,omitzero"`
	OwnSince   map[string]string `json:"-"`
	Checkpoint string            `json:"checkpoint,omitzero"`
	// Matches is nil unless a scan is being moved into the inbox. It is then a slice of that scan's matches.
	Matches any `json:"matches,omitzero"`
}

// addition is the input of inbox_add and inbox_rescan.
type addition[R any] struct {
	Recipients []R `json:"recipients"`
	History
}

type namedRecipient struct {
	Number uint32 `json:"number"`
	Name   string `json:"name,omitzero"`
	Since  string `json:"since,omitzero"`
}

type rescannedRecipient struct {
	MetaAddress string `json:"metaAddress"`
	Since       string `json:"since,omitzero"`
}

// Add returns once the recipients are stored. Their names are by meta-address, as it is spelt in the keys.
func (i *Inbox[P]) Add(ctx context.Context, list []keys.Key, names map[string]string, history History) error {
	added, err := i.startAdding(ctx, list, names, history)
	if err != nil {
		return err
	}
	return i.await(ctx, added)
}

func (i *Inbox[P]) startAdding(ctx context.Context, list []keys.Key, names map[string]string, history History) (ticket, error) {
	if err := i.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer i.endTurn()
	defer i.dropUnusedKeys(ctx)

	recipients, err := i.loadKeys(ctx, list)
	if err != nil {
		return nil, err
	}
	for index, key := range list {
		recipients[index].Name = names[key.MetaAddress]
		recipients[index].Since = history.OwnSince[key.MetaAddress]
	}
	encoded, err := json.Marshal(addition[namedRecipient]{Recipients: recipients, History: history})
	if err != nil {
		return nil, fault.BadArgument("a match cannot be used: %v", err)
	}
	added := newTicket()
	return added, i.do(ctx, func() error { return i.driver.add(recipients, encoded, added.settle) })
}

// Rescan returns once the request to read some recipients' history again is stored. It changes no key, so it needs no turn.
func (i *Inbox[P]) Rescan(ctx context.Context, metaAddresses []string, history History) error {
	request := addition[rescannedRecipient]{History: History{Since: history.Since}}
	for _, metaAddress := range metaAddresses {
		request.Recipients = append(request.Recipients, rescannedRecipient{MetaAddress: metaAddress, Since: history.OwnSince[metaAddress]})
	}
	encoded, _ := json.Marshal(request) // Strings cannot fail.
	return i.request(ctx, "inbox_rescan", encoded)
}

// loadKeys returns a recipient for each key, in the same order.
func (i *Inbox[P]) loadKeys(ctx context.Context, list []keys.Key) ([]namedRecipient, error) {
	var recipients []namedRecipient
	for part := range slices.Chunk(list, keysPerStep) {
		firstPlace := uint32(len(recipients) + 1)
		if len(list) == 1 {
			firstPlace = 0
		}
		err := i.do(ctx, func() error {
			numbers, err := i.driver.keys.load(part, firstPlace)
			for _, number := range numbers {
				recipients = append(recipients, namedRecipient{Number: number})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return recipients, nil
}

// dropUnusedKeys runs even if ctx has ended. It fails only if the inbox is ending, and that wipes every key.
func (i *Inbox[P]) dropUnusedKeys(ctx context.Context) {
	_ = i.do(context.WithoutCancel(ctx), func() error { return i.driver.keys.dropUnused() })
}

// Remove returns once a recipient is gone from the store, and its key is dropped.
func (i *Inbox[P]) Remove(ctx context.Context, metaAddress string) error {
	return i.dismiss(ctx, "inbox_remove", metaAddress)
}

// Lock returns once a recipient is gone from the view, and its key is dropped.
func (i *Inbox[P]) Lock(ctx context.Context, metaAddress string) error {
	return i.dismiss(ctx, "inbox_lock", metaAddress)
}

func (i *Inbox[P]) dismiss(ctx context.Context, export, metaAddress string) error {
	if err := i.takeTurn(ctx); err != nil {
		return err
	}
	removed := newTicket()
	// The turn lasts until the key is dropped, even if ctx ends first. Otherwise an Add of the same key could lose it.
	settle := func(outcome error) {
		i.endTurn()
		removed.settle(outcome)
	}
	err := i.do(ctx, func() error { return i.driver.ask(export, []byte(metaAddress), settle) })
	if err != nil {
		i.endTurn()
		return err
	}
	return i.await(ctx, removed)
}

func (i *Inbox[P]) takeTurn(ctx context.Context) error { return send(ctx, i, i.turn, struct{}{}) }

func (i *Inbox[P]) endTurn() { <-i.turn }

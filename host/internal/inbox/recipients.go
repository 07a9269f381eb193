package inbox

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/keys"
)

// A long list is added in steps of these sizes. The driver goes on fetching between them.
const (
	keysPerStep       = 128
	recipientsPerStep = 256
)

// History says where the history of some new recipients starts. The core checks it.
type History struct {
	// Since is "now", "earliest" or empty.
	Since       string `json:"since,omitzero"`
	SinceLedger uint32 `json:"sinceLedger,omitzero"`
	SinceTime   int64  `json:"sinceTime,omitzero"`
	Checkpoint  string `json:"checkpoint,omitzero"`
	// Matches is nil unless a scan is being moved into the inbox. It is then a slice of that scan's matches.
	Matches any `json:"matches,omitzero"`
}

// addition is the input of inbox_add.
type addition struct {
	Recipients []namedRecipient `json:"recipients"`
	History
}

type namedRecipient struct {
	Number uint32 `json:"number"`
	Name   string `json:"name,omitzero"`
}

// Add returns once the recipients are stored. Their names are by meta-address, as it is spelt in the keys.
func (i *Inbox[P]) Add(ctx context.Context, list []keys.Key, names map[string]string, history History) error {
	tickets, err := i.startAdding(ctx, list, names, history)
	if err != nil {
		return err
	}
	for _, added := range tickets {
		if err := i.await(ctx, added); err != nil {
			return err
		}
	}
	return nil
}

// startAdding returns a ticket for each step's recipients. It loads every key first, so that a bad one adds nobody.
func (i *Inbox[P]) startAdding(ctx context.Context, list []keys.Key, names map[string]string, history History) ([]ticket, error) {
	if err := i.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer i.endTurn()
	defer i.dropUnusedKeys(ctx)

	recipients, err := i.loadKeys(ctx, list, names)
	if err != nil {
		return nil, err
	}
	// A checkpoint belongs to all of its keys together, so they go in one step.
	parts := [][]namedRecipient{recipients}
	if history.Matches == nil {
		parts = slices.Collect(slices.Chunk(recipients, recipientsPerStep))
	}
	var tickets []ticket
	for _, part := range parts {
		encoded, err := json.Marshal(addition{Recipients: part, History: history})
		if err != nil {
			return nil, fault.BadArgument("a match cannot be used: %v", err)
		}
		added := newTicket()
		err = i.do(ctx, func() error { return i.driver.add(part, encoded, added.settle) })
		if err != nil {
			return nil, err
		}
		tickets = append(tickets, added)
	}
	return tickets, nil
}

// loadKeys returns a recipient for each key, in the same order.
func (i *Inbox[P]) loadKeys(ctx context.Context, list []keys.Key, names map[string]string) ([]namedRecipient, error) {
	var recipients []namedRecipient
	for part := range slices.Chunk(list, keysPerStep) {
		firstPlace := uint32(len(recipients) + 1)
		if len(list) == 1 {
			firstPlace = 0
		}
		err := i.do(ctx, func() error {
			numbers, err := i.driver.keys.load(part, firstPlace)
			for index, number := range numbers {
				recipients = append(recipients, namedRecipient{Number: number, Name: names[part[index].MetaAddress]})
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
	if err := i.takeTurn(ctx); err != nil {
		return err
	}
	removed := newTicket()
	// The turn lasts until the key is dropped, even if ctx ends first. Otherwise an Add of the same key could lose it.
	settle := func(outcome error) {
		i.endTurn()
		removed.settle(outcome)
	}
	err := i.do(ctx, func() error { return i.driver.ask("inbox_remove", []byte(metaAddress), settle) })
	if err != nil {
		i.endTurn()
		return err
	}
	return i.await(ctx, removed)
}

func (i *Inbox[P]) takeTurn(ctx context.Context) error { return send(ctx, i, i.turn, struct{}{}) }

func (i *Inbox[P]) endTurn() { <-i.turn }

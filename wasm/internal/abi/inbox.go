package abi

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/protocol/stealth"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

// InboxOpen opens the instance's inbox. With no settings, that is only to be listed.
func (c *Core) InboxOpen(_ uint32, input []byte) (_ []byte, err *fault.Error) {
	switch {
	case c.session != nil || c.lister != nil:
		return nil, invalid("an instance runs one scan or inbox")
	case len(input) == 0:
		c.lister = inbox.NewLister()
		return nil, nil
	}
	c.inbox, err = inbox.Open(c.host, input)
	return nil, err
}

func (c *Core) withInbox(call func(*inbox.Inbox) *fault.Error) ([]byte, *fault.Error) {
	if c.session == nil || c.inbox == nil {
		return nil, invalid("no inbox has started")
	}
	return nil, call(c.inbox)
}

// InboxMerge takes in some of a store's records. A host that has read them all again ends with last.
func (c *Core) InboxMerge(last uint32, records []byte) ([]byte, *fault.Error) {
	switch {
	case c.lister != nil:
		c.lister.Merge(records)
	case c.inbox == nil:
		return nil, invalid("no inbox is open")
	default:
		if reread := c.inbox.Merge(records, last != 0); reread {
			return []byte("reread"), nil
		}
	}
	return nil, nil
}

// InboxStart checks the store, and starts to sync.
func (c *Core) InboxStart(uint32, []byte) ([]byte, *fault.Error) {
	if c.inbox == nil {
		return nil, invalid("no inbox is open")
	}
	err := c.inbox.Start()
	if err == nil {
		c.session = c.inbox.Session
	}
	return nil, err
}

// InboxList checks the store, and replies with all that is in it.
func (c *Core) InboxList(uint32, []byte) ([]byte, *fault.Error) {
	if c.lister == nil {
		return nil, invalid("no inbox is open to be listed")
	}
	return c.lister.List()
}

// InboxAdd adds recipients whose keys are loaded.
func (c *Core) InboxAdd(ticket uint32, request []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.Add(ticket, request, loadedKeys{c}) })
}

// loadedKeys implements inbox.Keys.
type loadedKeys struct{ core *Core }

func (k loadedKeys) MetaAddress(number int) string {
	if uint(number) >= uint(len(k.core.metaAddresses)) {
		return ""
	}
	return k.core.metaAddresses[number]
}

func (k loadedKeys) Owns(number int, ephemeralKey, stealthKey [32]byte) bool {
	record := job.Record{R: ephemeralKey, Address: [8]byte(stealthKey[:]), Scheme: 1}
	hits := k.core.matcher.Run(job.Job{Tags: job.Ignore, First: number, End: number + 1, Records: []job.Record{record}}, nil)
	return len(hits) == 1 && hits[0].Key == stealthKey
}

// InboxLead starts to fetch for passive recipients.
func (c *Core) InboxLead(_ uint32, list []byte) ([]byte, *fault.Error) {
	var numbers []int
	j := &json.Reader{Data: list}
	for range j.Elements() {
		numbers = append(numbers, int(j.Uint32()))
	}
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Lead(numbers); return nil })
}

// InboxRemove forgets a recipient, by its meta-address as pasted.
func (c *Core) InboxRemove(ticket uint32, pasted []byte) ([]byte, *fault.Error) {
	address, err := stealth.ParseMetaAddress(string(pasted))
	if err != nil {
		return nil, invalidKey(err.Error())
	}
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.Remove(ticket, address.String()) })
}

// InboxAwait settles a ticket once every recipient is covered to the tip.
func (c *Core) InboxAwait(ticket uint32, _ []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Await(ticket); return nil })
}

// InboxRefresh settles a ticket once every payment's balances have been looked up anew.
func (c *Core) InboxRefresh(ticket uint32, _ []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.RefreshBalances(ticket) })
}

// InboxWritten says that the last write is over.
func (c *Core) InboxWritten(_ uint32, failure []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Written(string(failure)); return nil })
}

// InboxHanded says that the last handover is over.
func (c *Core) InboxHanded(_ uint32, failure []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Handed(string(failure)); return nil })
}

// InboxClose stores what is left, and ends the inbox.
func (c *Core) InboxClose(uint32, []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Close(); return nil })
}

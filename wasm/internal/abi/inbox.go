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

// InboxRead takes in a part of a reading of the whole store. A host that reads it again after the start ends with last.
func (c *Core) InboxRead(last uint32, records []byte) ([]byte, *fault.Error) {
	switch {
	case c.lister != nil:
		c.lister.Read(records)
	case c.inbox == nil:
		return nil, invalid("no inbox is open")
	default:
		c.inbox.Read(records, last != 0)
	}
	return nil, nil
}

// InboxHear takes in one write of another writer.
func (c *Core) InboxHear(_ uint32, records []byte) (reply []byte, err *fault.Error) {
	_, err = c.withInbox(func(in *inbox.Inbox) *fault.Error {
		if reread := in.Hear(records); reread {
			reply = []byte("reread")
		}
		return nil
	})
	return reply, err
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

func (k loadedKeys) Number(metaAddress string) int {
	// Parsing is costly, and most are given as they were shown.
	place := k.core.places.Get(metaAddress)
	if place == 0 {
		address, _ := stealth.ParseMetaAddress(metaAddress)
		place = k.core.places.Get(address.String())
	}
	return place - 1
}

func (k loadedKeys) Owns(number int, ephemeralKey, stealthKey [32]byte) bool {
	record := job.Record{R: ephemeralKey, Address: [8]byte(stealthKey[:]), Scheme: 1}
	hits := k.core.matcher.Run(job.Job{Tags: job.Ignore, First: number, End: number + 1, Records: []job.Record{record}}, nil)
	return len(hits) == 1 && hits[0].Key == stealthKey
}

// InboxRescan has some recipients' history read again.
func (c *Core) InboxRescan(ticket uint32, request []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.Rescan(ticket, request, loadedKeys{c}) })
}

// InboxLead starts to fetch for some recipients, or with 0 leaves that to another writer.
func (c *Core) InboxLead(leads uint32, list []byte) ([]byte, *fault.Error) {
	var numbers []int
	j := &json.Reader{Data: list}
	for range j.Elements() {
		numbers = append(numbers, int(j.Uint32()))
	}
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.SetPassive(numbers, leads == 0); return nil })
}

// InboxAdopt has the owed payments delivered of the stored recipients that have no key.
func (c *Core) InboxAdopt(ticket uint32, _ []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.Adopt(ticket) })
}

// InboxLock has a recipient's key wiped and its payments hidden, by its meta-address as pasted.
func (c *Core) InboxLock(ticket uint32, pasted []byte) ([]byte, *fault.Error) {
	return c.withRecipient(ticket, pasted, (*inbox.Inbox).Lock)
}

// InboxRemove forgets a recipient, by its meta-address as pasted.
func (c *Core) InboxRemove(ticket uint32, pasted []byte) ([]byte, *fault.Error) {
	return c.withRecipient(ticket, pasted, (*inbox.Inbox).Remove)
}

func (c *Core) withRecipient(ticket uint32, pasted []byte, call func(*inbox.Inbox, uint32, string) *fault.Error) ([]byte, *fault.Error) {
	address, err := stealth.ParseMetaAddress(string(pasted))
	if err != nil {
		return nil, invalidKey(err.Error())
	}
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return call(in, ticket, address.String()) })
}

// InboxAwait settles a ticket once every recipient is covered to the tip.
func (c *Core) InboxAwait(ticket uint32, _ []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Await(ticket); return nil })
}

// InboxRefresh settles a ticket once the balances of a JSON list of addresses have been looked up anew. With no input, that is every payment's.
func (c *Core) InboxRefresh(ticket uint32, list []byte) ([]byte, *fault.Error) {
	var addresses []string
	if len(list) > 0 {
		addresses = []string{}
		j := &json.Reader{Data: list}
		for range j.Elements() {
			addresses = append(addresses, j.Text())
		}
	}
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { return in.RefreshBalances(ticket, addresses) })
}

// InboxWritten says that the last write is over. isFull is 1 if it failed for want of room.
func (c *Core) InboxWritten(isFull uint32, failure []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Written(string(failure), isFull != 0); return nil })
}

// InboxHanded says that the last handover is over.
func (c *Core) InboxHanded(ticket uint32, failure []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Handed(ticket, string(failure)); return nil })
}

// InboxClose stores what is left, and ends the inbox.
func (c *Core) InboxClose(uint32, []byte) ([]byte, *fault.Error) {
	return c.withInbox(func(in *inbox.Inbox) *fault.Error { in.Close(); return nil })
}

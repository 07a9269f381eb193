// Package chain checks that all the sources show one chain, and the one that earlier runs saw.
//
// A testnet reset keeps the passphrase and restarts the ledger numbers. It shows
// as close times that run backwards, or as a tip far below an earlier one.
package chain

import (
	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// FarBehind is how far below an earlier run's ledger a node is no longer just lagging: about ten minutes.
const FarBehind = 120

// Chain is what a scan knows of its chain. Set its exported fields before its first use.
type Chain struct {
	// Named is the passphrase that the user asked for, or is empty. It may be a misplaced secret.
	Named string
	// Accept, if it is set, refuses a network that earlier runs were not on. The claim is a source's, in words.
	Accept func(passphrase, claim string) *fault.Error
	// Earlier is a close time from an earlier run.
	Earlier event.Mark

	passphrase string
	// A close time from another chain may fit either of these, and not the other.
	oldest, newest event.Mark
}

// Passphrase returns the sources' network, or nothing if none has named it.
func (c *Chain) Passphrase() string { return c.passphrase }

// Newest returns the newest close time known, by which a later run can notice a reset.
func (c *Chain) Newest() event.Mark {
	if c.newest.Ledger > c.Earlier.Ledger {
		return c.newest
	}
	return c.Earlier
}

// AdmitNetwork takes in the network that a source names.
func (c *Chain) AdmitNetwork(label, passphrase string) *fault.Error {
	claim := label + " is on the network " + mask.Quote(passphrase)
	var err *fault.Error
	switch {
	case c.Named != "" && passphrase != c.Named:
		err = fault.New(fault.WrongNetwork, claim+", not on "+c.describeNamed()+". Check the name, or use a source for that network")
	case c.passphrase != "" && passphrase != c.passphrase:
		err = fault.New(fault.WrongNetwork, claim+", but another source is on "+mask.Quote(c.passphrase)+". Use sources of one network")
	case c.Accept != nil:
		err = c.Accept(passphrase, claim)
	}
	if err != nil {
		err.Source = label
		return err
	}
	c.passphrase = passphrase
	return nil
}

// describeNamed quotes only a passphrase that is known to be public.
func (c *Chain) describeNamed() string {
	if c.Named == "Test SDF Network ; September 2015" || c.Named == "Public Global Stellar Network ; September 2015" {
		return mask.Quote(c.Named)
	}
	return "the one that was named"
}

// AdmitTimes takes in close times. It passes over those that are unknown.
func (c *Chain) AdmitTimes(marks ...event.Mark) *fault.Error {
	for _, mark := range marks {
		if mark.Time == 0 {
			continue
		}
		for _, known := range [...]event.Mark{c.Earlier, c.oldest, c.newest} {
			if known.Time != 0 && (reversed(mark, known) || reversed(known, mark)) {
				return reset("the chain has changed: ledger " + text.Int(known.Ledger) + " closed at " + text.Time(known.Time) +
					", but now ledger " + text.Int(mark.Ledger) + " is said to have closed at " + text.Time(mark.Time))
			}
		}
		if mark.Ledger > c.newest.Ledger {
			c.newest = mark
		}
		if c.oldest.Time == 0 || mark.Ledger < c.oldest.Ledger {
			c.oldest = mark
		}
	}
	return nil
}

func reversed(earlier, later event.Mark) bool {
	const slack = 60
	return earlier.Ledger <= later.Ledger && earlier.Time > later.Time+slack
}

// CheckTip compares a source's latest ledger with the one that it gave before. A fall of a day is taken for a new chain.
func CheckTip(label string, before, now uint32) *fault.Error {
	const dayOfLedgers = 17280
	if before <= now+dayOfLedgers {
		return nil
	}
	return reset("the latest ledger of " + label + " fell from " + text.Int(before) + " to " + text.Int(now))
}

// CheckReached compares the chain's tip with the ledger that an earlier run reached.
func CheckReached(reached, tip uint32) *fault.Error {
	if reached <= tip+FarBehind {
		return nil
	}
	return reset("an earlier run reached ledger " + text.Int(reached) + ", but the latest ledger is " + text.Int(tip) + ": the node is far behind, or the network was reset")
}

func reset(evidence string) *fault.Error {
	return &fault.Error{Code: fault.ChainReset, Message: evidence + ". If the network was reset, the old chain's payments are gone", Remedy: fault.StartAfresh}
}

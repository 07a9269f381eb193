// Package remedy lets each front end word the way out of a failure in its own terms.
//
// A remedy often involves an option, and a flag means nothing to a Go program, nor a field to someone at a shell.
// So errors and warnings name their remedy by a Code. Package host words it for Go,
// unless its caller has put another Wording in the context, as the command line does.
package remedy

import "context"

// Code names a way out of a failure.
type Code string

// The core reports these.
const (
	AddHistory    Code = "add_history"    // add a source of older ledgers, or start at the earliest
	GiveStart     Code = "give_start"     // say where to start
	GiveBirthday  Code = "give_birthday"  // say since when a key can have been paid
	WriteDate     Code = "write_date"     // the ledger may have been meant as a date
	AllowLonger   Code = "allow_longer"   // raise the timeout
	TrustIssuer   Code = "trust_issuer"   // add the certificate's issuer
	StartAfresh   Code = "start_afresh"   // drop what earlier runs stored
	MatchNetworks Code = "match_networks" // what was stored is for another network
)

// The Go host reports these, about a folder of packs.
const (
	RepairFolder    Code = "repair_folder"     // rebuild what is damaged
	NameContracts   Code = "name_contracts"    // say which contracts the folder was for
	AddCopy         Code = "add_copy"          // add a source that has the ledgers to rebuild
	NameNetwork     Code = "name_network"      // say which network the folder was for
	AdoptPacks      Code = "adopt_packs"       // repair, since the folder has packs that its manifest lacks
	AskForTransfers Code = "ask_for_transfers" // index the transfers too
)

// Codes lists every code. A Wording must have a sentence for each.
var Codes = []Code{
	AddHistory, GiveStart, GiveBirthday, WriteDate, AllowLonger, TrustIssuer, StartAfresh, MatchNetworks,
	RepairFolder, NameContracts, AddCopy, NameNetwork, AdoptPacks, AskForTransfers,
}

// Activity is what the caller was doing. The same remedy may involve other options in each.
type Activity int

const (
	// Scanning is reading ledgers, and whatever else is not one of the others.
	Scanning Activity = iota
	// Indexing is adding ledgers to a folder of packs.
	Indexing
	// Syncing is running an inbox, or reading its store.
	Syncing
)

// Activities lists every activity.
var Activities = []Activity{Scanning, Indexing, Syncing}

// Sentences words some remedies. A sentence starts with a capital, and has no full stop at its end.
type Sentences map[Code]string

// Wording is one front end's sentences.
type Wording struct {
	// General has every code.
	General Sentences
	// Special has the sentences that replace the general ones during an activity.
	Special map[Activity]Sentences
}

// During returns the wording for one activity.
func (w *Wording) During(activity Activity) Words { return Words{wording: w, activity: activity} }

// Words is a wording during one activity.
type Words struct {
	wording  *Wording
	activity Activity
}

// Sentence is empty for a code that the wording does not know, such as the empty one.
func (w Words) Sentence(code Code) string {
	if sentence, isSpecial := w.wording.Special[w.activity][code]; isSpecial {
		return sentence
	}
	return w.wording.General[code]
}

// Append ends a message with its remedy, if it has one.
func (w Words) Append(message string, code Code) string {
	sentence := w.Sentence(code)
	if sentence == "" {
		return message
	}
	return message + ". " + sentence
}

type contextKey struct{}

// NewContext returns a context under which package host uses a wording.
// An inbox keeps the wording of the context that it was opened with.
func NewContext(ctx context.Context, w *Wording) context.Context {
	return context.WithValue(ctx, contextKey{}, w)
}

// FromContext returns the wording that NewContext put in a context, if there is one.
func FromContext(ctx context.Context) (*Wording, bool) {
	w, ok := ctx.Value(contextKey{}).(*Wording)
	return w, ok
}

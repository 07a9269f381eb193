package keyring

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/host"
)

// Flags is what scan and sync share: whose payments to find.
type Flags struct {
	KeyFiles   []string
	Passphrase PassphraseSource
	Tags       string
}

var ErrNoKeys = exit.BadInputf("--keys is missing: name a key file, or make one with 'stealthscan keys'")

func (f *Flags) AddKeys(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.KeyFiles, "keys", nil, "scan for the keys in this `FILE` (- is stdin); may be repeated")
	f.Passphrase.AddFlag(flags)
}

func (f *Flags) AddTags(command *cobra.Command) {
	cli.AddChoice(command, &f.Tags, "tags", "which view tags to trust; only auto and ignore cover every known kind",
		string(host.TagsAuto), string(host.TagsPublic), string(host.TagsLegacy), string(host.TagsIgnore))
}

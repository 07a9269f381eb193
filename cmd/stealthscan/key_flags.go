package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/host"
)

// keyFlags is what scan and sync share: whose payments to find.
type keyFlags struct {
	keyFiles   []string
	passphrase passphraseSource
	tags       string
}

var errNoKeys = badInput("--keys is missing: name a key file, or make one with 'stealthscan keys'")

func (f *keyFlags) addKeys(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.keyFiles, "keys", nil, "scan for the keys in this `FILE` (- is stdin); may be repeated")
	f.passphrase.addFlag(flags)
}

func (f *keyFlags) addTags(command *cobra.Command) {
	addChoice(command, &f.tags, "tags", "which view tags to trust; only auto and ignore cover every known kind",
		string(host.TagsAuto), string(host.TagsPublic), string(host.TagsLegacy), string(host.TagsIgnore))
}

package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

// ErrEmptyValue refuses a flag whose value is empty. That is usually a shell variable
// that was not set, and it must not pass for a flag that was not given.
var ErrEmptyValue = exit.BadInputf("the value is empty")

// AddText adds a flag that takes one text, which must not be empty. Its default is what value holds.
func AddText(flags *pflag.FlagSet, value *string, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		if text == "" {
			return ErrEmptyValue
		}
		*value = text
		return nil
	})
}

// AddSingleText is AddText for a flag whose earlier value must not be dropped in silence.
func AddSingleText(flags *pflag.FlagSet, value *string, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		switch {
		case text == "":
			return ErrEmptyValue
		case *value != "":
			return exit.BadInputf("it can be given only once")
		}
		*value = text
		return nil
	})
}

// AddChoice adds a flag that takes one of a few words, in either case. The first word is its default.
func AddChoice[Word ~string](command *cobra.Command, value *Word, name, usage string, allowed ...Word) {
	flag := choice[Word]{value: value}
	for _, word := range allowed {
		flag.allowed = append(flag.allowed, string(word))
	}
	*value = allowed[0]
	command.Flags().Var(flag, name, usage)
	OfferCompletions(command, name, flag.allowed...)
}

// choice is the pflag.Value of AddChoice.
type choice[Word ~string] struct {
	value *Word
	// allowed is in lower case, and always holds *value.
	allowed []string
}

func (c choice[Word]) String() string { return string(*c.value) }
func (c choice[Word]) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice[Word]) Set(text string) error {
	word := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.allowed, word) {
		return exit.BadInputf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = Word(word)
	return nil
}

// OfferCompletions has the shell complete a flag with these values, and not with the names of files.
func OfferCompletions(command *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}

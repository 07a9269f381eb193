package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

// plainWord matches a mistyped command or flag, which is safe to repeat. Any other argument may be a secret.
var plainWord = regexp.MustCompile(`^[a-z][a-z-]{0,19}$`)

func RejectUnknownCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	problem := "unknown command"
	if plainWord.MatchString(args[0]) {
		problem += fmt.Sprintf(" %q", args[0])
		if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
			return exit.BadInputf("%s: did you mean %s?", problem, strings.Join(similar, " or "))
		}
	}
	return WithHelp(command, problem)
}

func RejectArguments(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return WithHelp(command, command.Name()+" takes only flags. Quote a value that has spaces, and repeat a flag to give it twice")
}

func WithHelp(command *cobra.Command, problem string) error {
	return exit.BadInputf("%s. See '%s --help'.", problem, command.CommandPath())
}

// ExplainFlagError replaces pflag's messages, which quote the argument.
func ExplainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		if ours, ok := errors.AsType[exit.InputError](err); ok {
			return exit.BadInputf("--%s: %w", flag.Name, ours)
		}
		wanted, known := map[string]string{
			"bool": "no value", "duration": "a time with its unit, such as 30s or 100ms", "float64": "a number",
			"stringSlice": "names separated by commas",
		}[flag.Value.Type()]
		if !known {
			wanted = "a whole number within its range"
		}
		return WithHelp(command, fmt.Sprintf("--%s takes %s", flag.Name, wanted))
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return WithHelp(command, fmt.Sprintf("--%s needs a value", missing.GetFlag().Name))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedShortnames() != "" {
			return WithHelp(command, "unknown flag: flags start with two dashes")
		}
		if plainWord.MatchString(unknown.GetSpecifiedName()) {
			return WithHelp(command, "unknown flag --"+unknown.GetSpecifiedName())
		}
	}
	return WithHelp(command, "unknown flag")
}

// choice is a flag that takes one of a few words. The first is its default.
type choice struct {
	value   *string
	allowed []string
}

func AddChoice(command *cobra.Command, value *string, name, usage string, allowed ...string) {
	*value = allowed[0]
	command.Flags().Var(choice{value, allowed}, name, usage)
	Offer(command, name, allowed...)
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(text string) error {
	if text = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(c.allowed, text) {
		return exit.BadInputf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = text
	return nil
}

// Offer gives the shell a flag's values to complete.
func Offer(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// ErrEmptyValue catches a shell variable that was not set, which must not pass for an absent flag.
var ErrEmptyValue = exit.BadInputf("the value is empty")

// AddPath adds a flag that names one file or address. Its default is what value holds.
func AddPath(flags *pflag.FlagSet, value *string, name, usage string) {
	flags.Func(name, usage, func(text string) error {
		if *value = text; text == "" {
			return ErrEmptyValue
		}
		return nil
	})
}

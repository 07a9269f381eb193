// Package cli adds to cobra what every command needs: two kinds of flag, and refusals of a bad command line.
// The refusals replace cobra's own, which repeat the argument, because an argument may be a secret.
package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

// plainWord matches a mistyped command or flag, which is safe to repeat. Any other argument may be a secret.
var plainWord = regexp.MustCompile(`^[a-z][a-z-]{0,19}$`)

// RejectUnknownCommand checks the arguments of a command that only groups others.
func RejectUnknownCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	name := args[0]
	if !plainWord.MatchString(name) {
		return WithHelp(command, "unknown command")
	}
	problem := fmt.Sprintf("unknown command %q", name)
	if similar := command.SuggestionsFor(name); len(similar) > 0 {
		return exit.BadInputf("%s: did you mean %s?", problem, strings.Join(similar, " or "))
	}
	return WithHelp(command, problem)
}

// RejectArguments checks the arguments of a command that takes only flags.
func RejectArguments(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return WithHelp(command, command.Name()+" takes only flags. Quote a value that has spaces, and repeat a flag to give it twice")
}

// WithHelp returns an error that states a problem, and then points to the command's help.
func WithHelp(command *cobra.Command, problem string) error {
	return exit.BadInputf("%s. See '%s --help'.", problem, command.CommandPath())
}

// ExplainFlagError replaces an error of pflag's with one that does not quote the argument.
func ExplainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		// A flag that is parsed by this program has given a reason that is safe to show.
		if reason, ok := errors.AsType[exit.InputError](err); ok {
			return exit.BadInputf("--%s: %w", flag.Name, reason)
		}
		return WithHelp(command, fmt.Sprintf("--%s takes %s", flag.Name, wantedValue(flag)))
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

// wantedValue says what a flag of one of pflag's own types takes.
func wantedValue(flag *pflag.Flag) string {
	switch flag.Value.Type() {
	case "bool":
		return "no value"
	case "duration":
		return "a time with its unit, such as 30s or 100ms"
	case "float64":
		return "a number"
	case "stringSlice":
		return "names separated by commas"
	default:
		return "a whole number within its range"
	}
}

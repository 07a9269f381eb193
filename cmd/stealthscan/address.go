package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

func newAddressCommand(con *console.Console) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "address META-ADDRESS",
		Short: "Make a stealth address to pay, and its announcement",
		Long: `Make a new stealth address for a meta-address, and the announcement that lets its
owner find it. This sends nothing: pay the address, then call the announcer.`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return withHelp(command, "give the recipient's st:xlm:… meta-address")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		// The shell splits a meta-address that was pasted with a space in it.
		RunE: func(_ *cobra.Command, args []string) error { return printAddress(con, strings.Join(args, ""), asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON")
	return command
}

func printAddress(con *console.Console, metaAddress string, asJSON bool) error {
	payment, err := host.NewPayment(metaAddress)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("stealth address  %s\nscheme           %d\nephemeral key    %s\nmetadata         %s",
		payment.StealthAddress, payment.SchemeID, payment.EphemeralPubKey, payment.Metadata)
	if asJSON {
		line, err := json.Marshal(payment)
		if err != nil {
			return err
		}
		text = string(line)
	}
	if err := con.Print(text); err != nil {
		return err
	}
	con.Say("Pay the address once, and announce all four values. Without the ephemeral key,")
	con.Say("the recipient can neither find nor spend the payment.")
	con.Say("The metadata is a public tag: anyone who knows the meta-address can use it to")
	con.Say("narrow the announcements that may be the recipient's 256-fold.")
	return nil
}

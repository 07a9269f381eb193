package keyscmd

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
)

type tagKind struct {
	newPayment func(metaAddress string) (host.Announcement, error)
	advice     []string
}

var tagKinds = map[string]tagKind{
	"public": {host.NewPayment, []string{
		"The metadata is a public tag: anyone who knows the meta-address can use it to",
		"narrow the announcements that may be the recipient's 256-fold.",
		"stealthscan finds it. Wallets on the released Wraith SDK (1.4.5), such as the",
		"demo wallet, do not: to pay one of those, use --tag legacy.",
	}},
	"legacy": {host.NewLegacyPayment, []string{
		"The metadata is a legacy tag. stealthscan finds it, and so do wallets on the",
		"released Wraith SDK (1.4.5). The usual scan of its later development line does not.",
	}},
}

func NewAddressCommand(con *console.Console) *cobra.Command {
	var asJSON bool
	var tag string
	command := &cobra.Command{
		Use:   "address META-ADDRESS",
		Short: "Make a stealth address to pay, and its announcement",
		Long: `Make a new stealth address for a meta-address, and the announcement that lets its
owner find it. This sends nothing: pay the address, then call the announcer.

stealthscan finds either tag. The released Wraith SDK (1.4.5) and the demo wallet
find only --tag legacy, and the SDK's later development line looks for the public tag.`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cli.WithHelp(command, "give the recipient's st:xlm:… meta-address")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		// The shell splits a meta-address that was pasted with a space in it.
		RunE: func(_ *cobra.Command, args []string) error {
			return printAddress(con, strings.Join(args, ""), tagKinds[tag], asJSON)
		},
	}
	cli.AddChoice(command, &tag, "tag", "the view tag: public, under scheme 2, or legacy, under scheme 1", "public", "legacy")
	command.Flags().BoolVar(&asJSON, "json", false, "print one line of JSON")
	return command
}

func printAddress(con *console.Console, metaAddress string, tag tagKind, asJSON bool) error {
	payment, err := tag.newPayment(metaAddress)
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
	for _, line := range tag.advice {
		con.Say("%s", line)
	}
	return nil
}

// Package host finds stealth payments on Stellar.
//
// Make one Scanner, and range over a scan:
//
//	scanner, err := host.NewScanner(host.Config{})
//	if err != nil {
//		return err
//	}
//	defer scanner.Close()
//	for match, err := range scanner.Scan(ctx, host.Options{Keys: keys, RPC: urls, Contracts: contracts}) {
//		if err != nil {
//			return err
//		}
//		fmt.Println(match.StealthAddress)
//	}
//
// A loop that ends with no error has seen every payment in its range, in chain
// order. An error is the last item, and comes after the matches that came before it.
//
// To keep a wallet or a merchant in sync from run to run, use [Scanner.OpenInbox].
package host

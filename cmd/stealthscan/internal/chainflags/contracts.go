package chainflags

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

// digitGroup is a comma inside a ledger's number. No contract id starts with a digit.
var digitGroup = regexp.MustCompile(`(\d),(\d{3})`)

// readContracts reads the ids between commas. Each may have an @ and a start, which it returns as the host takes it.
func readContracts(list string) (contracts []string, _ error) {
	for digitGroup.MatchString(list) {
		list = digitGroup.ReplaceAllString(list, "$1$2")
	}
	for contract := range strings.SplitSeq(strings.Trim(list, ", "), ",") {
		id, typed, hasStart := strings.Cut(contract, "@")
		if !hasStart {
			contracts = append(contracts, id)
			continue
		}
		var since Bound
		if err := since.Set(typed); err != nil {
			return nil, exit.BadInputf("--contract: after the @, %w", err)
		}
		written := strconv.FormatUint(uint64(since.Ledger), 10)
		if since.Ledger == 0 {
			written = since.Earliest.UTC().Format(time.RFC3339)
		}
		contracts = append(contracts, id+"@"+written)
	}
	return contracts, nil
}

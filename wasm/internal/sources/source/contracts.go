package source

// Contracts is some of Env.Contracts. Bit i stands for the contract at index i.
type Contracts uint32

// FirstContracts returns the set of the first so many contracts, which is all of a list of that length.
func FirstContracts(count int) Contracts { return 1<<count - 1 }

// IDs returns the ids of the set's contracts, from the list of all.
func (set Contracts) IDs(all []string) []string {
	var ids []string
	for i, id := range all {
		if set&(1<<i) != 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

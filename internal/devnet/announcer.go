package devnet

import (
	"errors"
	"fmt"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// invoke stands in for the one known deployment of the announcer, and returns the event that a call emits, in layout 1.
func (v *view) invoke(op xdr.InvokeHostFunctionOp) (Event, error) {
	call, isCall := op.HostFunction.GetInvokeContract()
	if !isCall {
		return Event{}, errors.New("the devnet runs no WebAssembly: it can only call its announcer")
	}
	contract, err := call.ContractAddress.String()
	if err != nil || !v.hasContract(contract) {
		return Event{}, fmt.Errorf("there is no contract %s: the devnet's announcer is %s", contract, Contract)
	}
	args := call.Args
	if call.FunctionName != "announce" || len(args) != 4 ||
		args[0].U32 == nil || args[1].Address == nil || args[2].Bytes == nil || len(*args[2].Bytes) != 32 || args[3].Bytes == nil {
		return Event{}, errors.New("the announcer's one function is announce(scheme_id: u32, stealth_address: Address, ephemeral_pub_key: BytesN<32>, metadata: Bytes)")
	}
	return Event{
		Contract: contract,
		Topics:   [][]byte{announceTopic, U32(uint32(*args[0].U32)), must(args[1].MarshalBinary())},
		Value:    Vec(ContractAddress(*call.ContractAddress.ContractId), Bytes(*args[2].Bytes), Bytes(*args[3].Bytes)),
	}, nil
}

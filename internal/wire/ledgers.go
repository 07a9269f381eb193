package wire

// LedgersCall asks the host to read some whole ledgers from an RPC server.
type LedgersCall struct {
	From, To uint32
	// Passphrase is the network that the server has named, or is empty.
	Passphrase string
	Contracts  [][32]byte
}

// Encode returns the call's bytes.
func (c *LedgersCall) Encode() []byte {
	out := order.AppendUint32(nil, c.From)
	out = order.AppendUint32(out, c.To)
	out = AppendBytes(out, c.Passphrase)
	for i := range c.Contracts {
		out = append(out, c.Contracts[i][:]...)
	}
	return out
}

// DecodeLedgersCall is the inverse of Encode.
func DecodeLedgersCall(data []byte) (LedgersCall, bool) {
	r := NewReader(data)
	call := LedgersCall{From: r.Uint32(), To: r.Uint32(), Passphrase: string(r.Bytes())}
	for r.More() {
		call.Contracts = append(call.Contracts, [32]byte(r.Fixed(32)))
	}
	return call, r.OK()
}

// LedgersResult is the server's answer: a JSON-RPC error, or else the ledgers from the call's first up to Last.
type LedgersResult struct {
	ErrorCode    int64
	ErrorMessage string

	Oldest, Latest Mark
	Last           uint32
	// Bytes is the size of the reply.
	Bytes uint32
	LakeResult
}

// Encode returns the result's bytes.
func (l *LedgersResult) Encode() []byte {
	out := order.AppendUint64(nil, uint64(l.ErrorCode))
	out = AppendBytes(out, l.ErrorMessage)
	out = AppendMarks(out, []Mark{l.Oldest, l.Latest})
	out = order.AppendUint32(out, l.Last)
	out = order.AppendUint32(out, l.Bytes)
	return append(out, l.LakeResult.Encode()...)
}

// DecodeLedgersResult is the inverse of Encode. The result shares data's memory.
func DecodeLedgersResult(data []byte) (result LedgersResult, ok bool) {
	r := NewReader(data)
	result.ErrorCode = int64(r.Uint64())
	result.ErrorMessage = string(r.Bytes())
	window := r.Marks()
	result.Last = r.Uint32()
	result.Bytes = r.Uint32()
	if len(window) != 2 || !r.OK() {
		return result, false
	}
	result.Oldest = window[0]
	result.Latest = window[1]
	result.LakeResult, ok = DecodeLakeResult(r.Rest())
	return result, ok
}

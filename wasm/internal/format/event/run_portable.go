//go:build !(wasm && kernels)

package event

// readRun leaves every event to readLikeEarlier. Only the module has a kernel for them.
func (*Reader) readRun(_ *template, data []byte) []byte { return data }

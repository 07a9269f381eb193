// Package conformance holds the tests that every build of the kernels must
// pass. They run natively, and then compile themselves twice more: with the
// generated kernels for wazero, and with portable Go for GOOS=js under Node.
package conformance

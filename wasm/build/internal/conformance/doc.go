// Package conformance holds the tests that every build of the kernels must
// pass. They run natively, and compile themselves with the generated kernels for
// wazero. The slow tag adds browsers, and portable Go for GOOS=js under Node.
package conformance

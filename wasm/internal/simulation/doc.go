// Package simulation holds tests alone. Each schedule drives a whole scan from a
// seed, on a virtual clock, through a random chain, delays, faults, crashes and
// resumes, and compares the outcome with a plain loop over the chain.
//
//	go test ./wasm/internal/simulation -schedules 1000000   # make simulate
//	go test ./wasm/internal/simulation -seed 123 -v         # replay one, with its requests
//	go test ./wasm/internal/simulation -mutants             # make mutants
package simulation

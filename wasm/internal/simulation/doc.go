// Package simulation holds tests alone. Each schedule drives a whole scan from a
// seed, on a virtual clock, through a random chain, sources, delays, faults, crashes
// and resumes, and compares the outcome with a plain loop over the chain.
// A schedule of inboxes does the same with a store, one or two writers, and people who come and go.
// Scenarios are scripts in the same world, which also judge pace, load and bounds.
//
//	go test ./wasm/internal/simulation -schedules 1000000   # make simulate
//	go test ./wasm/internal/simulation -inboxes 100000      # make simulate
//	go test ./wasm/internal/simulation -compare 100000      # make simulate-module
//	go test ./wasm/internal/simulation -seed 123 -v         # replay one, with its requests
//	go test ./wasm/internal/simulation -without trims,dates # leave out the schedules with these traits
//	go test ./wasm/internal/simulation -mutants             # make mutants
package simulation

package main

func main() {}

//go:wasmexport run
func run() { inBackground() }

//go:noinline
func inBackground() { go main() }

package main

import (
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

func TestDevnetRefusesBadRatesAndDelays(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--bandwidth=400":           "--bandwidth: give a rate with its unit",
		"--bandwidth=0kbit":         "--bandwidth: the rate must be from",
		"--bandwidth=" + testSecret: "such as 400kbit",
		"--delay=7s":                "--latency delays every reply",
		"--delay=getEvents=7":       "such as getEvents=7s",
		"--delay=getEvents=-1s":     "such as getEvents=7s",
		"--delay=getEvent=7s":       "--delay: the method must be one of getEvents, ",
	} {
		stealthscan("devnet", flag).expect(t, exit.BadInput, want).without(t, testSecret)
	}
}

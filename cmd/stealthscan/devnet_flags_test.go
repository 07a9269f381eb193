package main

import (
	"maps"
	"testing"
	"time"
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
		stealthscan("devnet", flag).expect(t, exitBadInput, want).without(t, testSecret)
	}
}

func TestDelaysAddUpByMethod(t *testing.T) {
	var delays map[string]time.Duration
	for _, text := range []string{"getEvents=1s", "gethealth = 20ms", "getEvents=7s"} {
		check(t, delaysFlag{&delays}.Set(text))
	}
	if !maps.Equal(delays, map[string]time.Duration{"getEvents": 7 * time.Second, "getHealth": 20 * time.Millisecond}) {
		t.Errorf("got %v", delays)
	}
}

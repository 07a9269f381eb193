package devnetcmd

import (
	"maps"
	"testing"
	"time"
)

func TestDelaysAddUpByMethod(t *testing.T) {
	var delays map[string]time.Duration
	for _, text := range []string{"getEvents=1s", "gethealth = 20ms", "getEvents=7s"} {
		if err := (delaysFlag{&delays}).Set(text); err != nil {
			t.Fatal(err)
		}
	}
	if !maps.Equal(delays, map[string]time.Duration{"getEvents": 7 * time.Second, "getHealth": 20 * time.Millisecond}) {
		t.Errorf("got %v", delays)
	}
}

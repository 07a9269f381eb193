package devnetcmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// bandwidthFlag takes a rate with its unit.
type bandwidthFlag struct{ value *devnet.Bandwidth }

func (f bandwidthFlag) Type() string { return "RATE" }

func (f bandwidthFlag) String() string {
	if *f.value == 0 {
		return ""
	}
	return fmt.Sprintf("%dbit", *f.value)
}

func (f bandwidthFlag) Set(text string) error {
	bandwidth, err := devnet.ParseBandwidth(text)
	if err != nil {
		return exit.InputError{Err: err}
	}
	*f.value = bandwidth
	return nil
}

// delaysFlag takes one method's delay each time that it is given.
type delaysFlag struct{ value *map[string]time.Duration }

func (f delaysFlag) Type() string { return "METHOD=TIME" }

func (f delaysFlag) String() string {
	var pairs []string
	for method, delay := range *f.value {
		pairs = append(pairs, method+"="+delay.String())
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}

func (f delaysFlag) Set(text string) error {
	name, duration, _ := strings.Cut(text, "=")
	delay, err := time.ParseDuration(strings.TrimSpace(duration))
	if err != nil || delay < 0 {
		return exit.BadInputf("give one method and a time with its unit, such as getEvents=7s. --latency delays every reply")
	}
	name = strings.TrimSpace(name)
	i := slices.IndexFunc(devnet.Methods, func(method string) bool { return strings.EqualFold(method, name) })
	if i < 0 {
		return exit.BadInputf("the method must be one of %s", strings.Join(devnet.Methods, ", "))
	}
	if *f.value == nil {
		*f.value = map[string]time.Duration{}
	}
	(*f.value)[devnet.Methods[i]] = delay
	return nil
}

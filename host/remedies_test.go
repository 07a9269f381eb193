package host_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// wordedByCode returns a context under which each remedy is worded as its code, in angle brackets.
func wordedByCode(t *testing.T) context.Context {
	wording := &remedy.Wording{General: remedy.Sentences{}}
	for _, code := range remedy.Codes {
		wording.General[code] = "<" + string(code) + ">"
	}
	return remedy.NewContext(t.Context(), wording)
}

func wantEnding(t *testing.T, message, ending string) {
	t.Helper()
	if !strings.HasSuffix(message, ending) {
		t.Errorf("%q does not end with %q", message, ending)
	}
}

func TestAScanWordsItsErrorsAndWarningsAsTheContextSays(t *testing.T) {
	const looksLikeADate = 20260301
	scanner := newScanner(t, host.EngineNative)
	o := optionsFor(t, &devnet.Server{Chain: inboxChain().Chain})
	o.FromLedger = looksLikeADate

	_, err := collect(scanner.Scan(t.Context(), o))
	wantEnding(t, wantError(t, err, host.ErrMissingLedgers).Message, "give it as FromTime or ToTime")
	_, err = collect(scanner.Scan(wordedByCode(t), o))
	wantEnding(t, wantError(t, err, host.ErrMissingLedgers).Message, ". <write_date>")

	ctx, cancel := context.WithTimeout(wordedByCode(t), hung)
	defer cancel()
	var warning string
	o.Follow = true
	o.OnWarning = func(message string) {
		warning = message
		cancel()
	}
	_, _ = collect(scanner.Scan(ctx, o))
	wantEnding(t, warning, ". <write_date>")
}

func TestAnInboxKeepsTheWordingThatItWasOpenedWith(t *testing.T) {
	scanner := newScanner(t, host.EngineNative)
	open := func(o host.InboxOptions) *host.Inbox {
		inbox, err := scanner.OpenInbox(wordedByCode(t), o)
		noError(t, err)
		noError(t, inbox.Add(t.Context(), keysOf(alice), host.AddOptions{}))
		return inbox
	}

	t.Run("its error", func(t *testing.T) {
		chain := inboxChain().Chain
		store := syncedStore(t, scanner, chain, alice)
		chain.Reset(devnet.Config{Passphrase: "another network"})
		inbox := open(inboxOptions(t, store, &devnet.Server{Chain: chain}))
		wantError(t, inbox.Synced(t.Context()), host.ErrWrongNetwork, "<match_networks>")
		wantError(t, inbox.Snapshot().Err, host.ErrWrongNetwork, "<match_networks>")
	})

	t.Run("its warnings", func(t *testing.T) {
		askForPatience := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		o := inboxOptions(t, &mapStore{}, &devnet.Server{Chain: inboxChain().Chain})
		o.Balances = &host.BalanceOptions{RPC: serve(t, askForPatience)}
		o.Timeout = 10 * time.Second
		snapshot := snapshotWhen(t, open(o), warns("balances_failed"))
		for _, warning := range snapshot.Warnings {
			if warning.Code == "balances_failed" {
				wantEnding(t, warning.Message, ". <allow_longer>")
			}
		}
	})
}

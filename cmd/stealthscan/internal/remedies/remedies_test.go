package remedies

import (
	"regexp"
	"testing"

	"github.com/stealthscan/stealthscan/internal/remedy"
)

func TestEveryRemedyIsWordedForTheCommandLineAlone(t *testing.T) {
	goTerm := regexp.MustCompile(`\bGo\b|[a-z][A-Z]|\b(Lake|Packs|Timeout|Store|Contracts|Checkpoint|HTTPClient)\b`)
	for _, activity := range remedy.Activities {
		for _, code := range remedy.Codes {
			sentence := Wording.During(activity).Sentence(code)
			if sentence == "" || goTerm.MatchString(sentence) {
				t.Errorf("during activity %d, %s is worded %q", activity, code, sentence)
			}
		}
	}
}

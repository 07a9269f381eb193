package host

import (
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/remedy"
)

func TestEveryRemedyIsWordedForGoAlone(t *testing.T) {
	for _, activity := range remedy.Activities {
		for _, code := range remedy.Codes {
			sentence := goWording.During(activity).Sentence(code)
			if sentence == "" || strings.Contains(sentence, "--") {
				t.Errorf("during activity %d, %s is worded %q", activity, code, sentence)
			}
		}
	}
}

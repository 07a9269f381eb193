package typed

import (
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestHiding(t *testing.T) {
	key := devnet.DemoRecipient(0)
	public := key.MetaAddress + " " + devnet.Contract + " /home/me/keys.json"
	for text, want := range map[string]string{
		public:                                  public,
		"open 0x" + key.ViewingKey + ": absent": "open [hidden]: absent",
		"st:xlm:" + key.ViewingKey:              "[hidden]",
		"S" + strings.Repeat("A", 55):           "[hidden]",
		strings.Repeat("a/", 43) + "==":         "[hidden]",
		"file https://me:pass@rpc.test:8/v1/KEY?token=KEY: absent": "file https://rpc.test:8: absent",
		"https://0123456789abcdef01234567.rpc.test":                "https://***.rpc.test",
		"http://rpc.test?KEY and http://rpc.test":                  "http://rpc.test and http://rpc.test",
	} {
		if got := HideKeys(HideURLs(text)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

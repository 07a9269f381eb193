package source

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestARedirectMaySpellTheOriginAnotherWay(t *testing.T) {
	for _, c := range []struct {
		from, to string
		followed bool
	}{
		{"https://RPC.example/a", "https://rpc.example/b", true},
		{"https://rpc.example:443/a", "https://rpc.example/b", true},
		{"http://rpc.example/a", "http://rpc.example:80/b", true},
		{"https://rpc.example/a", "https://rpc.example:80/b", false},
		{"https://rpc.example/a", "https://rpc.example:8443/b", false},
		{"https://rpc.example/a", "http://rpc.example:443/b", false},
		{"https://rpc.example/a", "https://other.example/b", false},
	} {
		first, next := httptest.NewRequest(http.MethodGet, c.from, nil), httptest.NewRequest(http.MethodGet, c.to, nil)
		if err := stayAtOrigin(next, []*http.Request{first}); (err == nil) != c.followed {
			t.Errorf("from %s to %s: %v", c.from, c.to, err)
		}
	}
}

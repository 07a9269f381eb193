package packformat

import "testing"

func TestOnlyANameThatAnEntryGivesIsParsed(t *testing.T) {
	want := Entry{From: 100, To: 199, Checksum: 0x00550a2987bdd064}
	if got, ok := ParseName("100-199-00550a2987bdd064.pack"); !ok || got != want {
		t.Errorf("got %+v, %v", got, ok)
	}
	for _, name := range []string{
		"", "notes.pack", "100-199-00550a2987bdd064", "100-199-550a2987bdd064.pack", "100-199-00550A2987BDD064.pack",
		"0100-199-00550a2987bdd064.pack", "100-4294967296-00550a2987bdd064.pack", "1-100-199-00550a2987bdd064.pack",
	} {
		if entry, ok := ParseName(name); ok {
			t.Errorf("%q gives %+v", name, entry)
		}
	}
}

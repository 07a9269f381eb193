package job

import (
	"reflect"
	"slices"
	"testing"
)

func TestAJobHasOneLayout(t *testing.T) {
	want := Job{Tags: Legacy, First: 1, End: 258, Records: []Record{{R: [32]byte{3}, Address: [8]byte{4}, Tag: 5, Scheme: 2}}}
	encoded := slices.Concat([]byte{2, 1, 0, 0, 0, 2, 1, 0, 0, 3}, make([]byte, 31), []byte{4, 0, 0, 0, 0, 0, 0, 0, 5, 2})
	if got := want.Append(nil); !slices.Equal(got, encoded) {
		t.Errorf("it is encoded as %v", got)
	}
	if got, ok := Parse(encoded); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("it is read as %+v, %t", got, ok)
	}
	for size := range len(encoded) {
		if _, ok := Parse(encoded[:size]); ok != (size == headerSize) {
			t.Errorf("%d bytes of it: %t", size, ok)
		}
	}
	for _, bad := range []Job{{Tags: Ignore + 1}, {First: 2, End: 1}} {
		if _, ok := Parse(bad.Append(nil)); ok {
			t.Errorf("%+v is taken", bad)
		}
	}
}

func TestHitsComeBackWholeOrNotAtAll(t *testing.T) {
	encoded := EncodeHits([]Hit{NewHit(0, 0, [32]byte{}), NewHit(70_000, 300, [32]byte{9})})
	if hits, ok := ParseHits(encoded); !ok || len(hits) != 2 || hits[1].Record() != 70_000 || hits[1].Recipient() != 300 || hits[1].Key[0] != 9 {
		t.Errorf("got %+v, %t", hits, ok)
	}
	for size := range len(encoded) {
		if _, ok := ParseHits(encoded[:size]); ok != (size%40 == 0) {
			t.Errorf("%d bytes: %t", size, ok)
		}
	}
}

func TestTagsByName(t *testing.T) {
	for want, name := range []string{Auto: "auto", Public: "public", Legacy: "legacy", Ignore: "ignore"} {
		if got, ok := ParseTags(name); !ok || got != Tags(want) || got.String() != name {
			t.Errorf("%s is %d, %t", name, got, ok)
		}
	}
	if _, ok := ParseTags("none"); ok {
		t.Error("an unknown name is taken")
	}
}

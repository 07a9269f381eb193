package kernels

import (
	"encoding/binary"
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// The public tag hashes a 27-byte prefix, R and V. Words 0 to 5 are constant,
// words 6 to 13 depend on R alone, word 14 is the end of R and V's first byte,
// and all the rest, the whole second block included, depends on V alone.
const (
	firstRecordWord    = 6
	firstRecipientWord = 14

	// A group is four records' state after round 13, and then their words 6 to 14.
	groupWords = 8 - firstRecordWord
	groupSize  = vectorSize * (groupWords + firstRecipientWord + 1)

	recordSize = int(unsafe.Sizeof(job.Record{}))
	recordR    = int(unsafe.Offsetof(job.Record{}.R))
)

func prefixWord(i int) value {
	return emit.Const(emit.I32x4, int64(binary.BigEndian.Uint32([]byte(kernel.PublicTagPrefix + "\x00")[4*i:])))
}

func stateAfterPrefix() [8]uint32 {
	var schedule [64]uint32
	sha2.Schedule256(&schedule, append([]byte(kernel.PublicTagPrefix), make([]byte, 64)...))
	initial := sha2.Initial256()
	return sha2.Rounds256(&initial, schedule[:firstRecordWord])
}

func startTags() *emit.Func {
	var group, records, count, constants value
	f := emit.NewFunc("startTags", &group, &records, &count, &constants)
	last := f.Let(records.Add(count.Plus(-1).Mul(emit.Int(recordSize))))
	f.Repeat(count.Plus(3).Shr(2), func() {
		var addresses [4]value
		for lane := range addresses {
			// Spare lanes repeat the last record, so that nothing is read past it.
			next := records.Plus(lane * recordSize)
			addresses[lane] = f.Let(emit.Choose(next.Less(last), next, last))
		}
		r := append(gatherWords(f, addresses, recordR), gatherWords(f, addresses, recordR+16)...)

		s := newHasher(f, func(i int) value { return emit.Const(emit.I32x4, int64(stateAfterPrefix()[i])) })
		rest := prefixWord(firstRecordWord) // three bytes that the next word starts with
		for i := firstRecordWord; i < firstRecipientWord; i++ {
			word := f.Let(rest.Or(r[i-firstRecordWord].Shr(24)))
			rest = r[i-firstRecordWord].Shl(8)
			f.Store(group, vectorSize*(groupWords+i), word)
			s.round(word.Add(emit.Load32(emit.I32x4, constants, 4*i)))
		}
		f.Store(group, vectorSize*(groupWords+firstRecipientWord), rest)
		for i, variable := range s.state {
			f.Store(group, vectorSize*i, variable)
		}
		f.Advance(records, 4*recordSize)
		f.Advance(group, groupSize)
	})
	return f
}

func finishTags() *emit.Func {
	const keyWord14, keyWord15, keySecondBlock = 0, 4, 8 // the layout of kernel.TagKey
	var tags, group, groups, key, schedule, constants value
	f := emit.NewFunc("finishTags", &tags, &group, &groups, &key, &schedule, &constants)
	for i := range firstRecordWord {
		f.Store(schedule, vectorSize*i, prefixWord(i))
	}
	f.Store(schedule, vectorSize*15, emit.Load32(emit.I32x4, key, keyWord15))

	f.Repeat(groups, func() {
		for i := firstRecordWord; i < firstRecipientWord; i++ {
			f.Store(schedule, vectorSize*i, vectorAt(group, groupWords+i))
		}
		f.Store(schedule, vectorSize*14, vectorAt(group, groupWords+14).Or(emit.Load32(emit.I32x4, key, keyWord14)))

		s := newHasher(f, func(i int) value { return vectorAt(group, i) })
		for i := firstRecipientWord; i < 16; i++ {
			s.round(vectorAt(schedule, i).Add(emit.Load32(emit.I32x4, constants, 4*i)))
		}
		s.expandingRounds(schedule, constants)
		s.addToState(initialVector)

		firstWord := f.Let(s.state[0])
		s.plainRounds(64, key.Plus(keySecondBlock))
		f.Set(firstWord, firstWord.Add(s.state[0]))
		f.Store32(tags, 0, emit.Shuffle(firstWord, firstWord, 3, 7, 11, 15, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))

		f.Advance(tags, 4)
		f.Advance(group, groupSize)
	})
	return f
}

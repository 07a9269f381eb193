package kernels

import (
	"reflect"

	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
)

// structAt is the address of one of the core's structs, whose fields it finds by name.
type structAt struct {
	address value
	layout  reflect.Type
}

func fieldOf(layout reflect.Type, name string) reflect.StructField {
	field, ok := layout.FieldByName(name)
	if !ok || reflect.TypeFor[int]().Size() != 8 {
		panic("kernels: " + layout.Name() + " has no field " + name + ", or is laid out for 32 bits here")
	}
	return field
}

func (s structAt) offset(name string) int { return int(fieldOf(s.layout, name).Offset) }

func (s structAt) size() int { return int(s.layout.Size()) }

func (s structAt) inner(name string) structAt {
	return structAt{s.address.Plus(s.offset(name)), fieldOf(s.layout, name).Type}
}

// get reads the low 32 bits of a number, or where a slice starts.
func (s structAt) get(name string) value { return emit.Load(emit.I32, s.address, s.offset(name)) }

func (s structAt) length(slice string) value {
	return emit.Load(emit.I32, s.address, s.offset(slice)+8)
}

// fill copies into a whole array, of 8 bytes or of at least 16.
func (s structAt) fill(f *emit.Func, name string, from value) {
	size, kind := int(fieldOf(s.layout, name).Type.Size()), emit.I8x16
	if size < vectorSize {
		kind = emit.I64
	}
	for done := 0; done < size; done += kind.Size() {
		at := min(done, size-kind.Size())
		f.Store(s.address, s.offset(name)+at, emit.Load(kind, from, at))
	}
}

// repeat copies some bytes, from a field on, out of the struct before.
func (s structAt) repeat(f *emit.Func, name string, kind emit.Kind) {
	f.Store(s.address, s.offset(name), emit.Load(kind, s.address.Plus(-s.size()), s.offset(name)))
}

func long(n int64) value { return emit.Const(emit.I64, n) }

// eightDigits is the function of that name in package event.
func eightDigits(digits value) value {
	digits = digits.And(long(0x0f0f0f0f0f0f0f0f)).Mul(long(10<<8 + 1)).Shr(8)
	digits = digits.And(long(0x00ff00ff00ff00ff)).Mul(long(100<<16 + 1)).Shr(16)
	return digits.And(long(0x0000ffff0000ffff)).Mul(long(10000<<32 + 1)).Shr(32)
}

// addRun is the loop of event.Reader.readLikeEarlier, for events that are kept and that share a template.
func addRun(fitShape *emit.Func) *emit.Func {
	const isZero, longEqual, longLess, narrow, loadByte, storeByte = 0x45, 0x51, 0x54, 0xa7, 0x2d, 0x3a
	batch := reflect.TypeFor[event.Batch]()
	t := structAt{layout: fieldOf(reflect.TypeFor[event.Templates](), "list").Type.Elem().Elem()}
	record := structAt{layout: fieldOf(batch, "Records").Type.Elem()}
	place := structAt{layout: fieldOf(batch, "Places").Type.Elem()}
	detail := structAt{layout: fieldOf(batch, "details").Type.Elem()}
	var data, decoded, most, through, extra value
	f := emit.NewFunc("addRun", &t.address, &data, &decoded, &most, &through, &record.address, &place.address, &detail.address, &extra)

	count, shape := f.Let(emit.Int(0)), t.inner("shape")
	require := func(condition value) { f.If(emit.Op(emit.I32, isZero, condition), func() { f.Return(count) }) }
	less := func(a, b value) value { return emit.Op(emit.I32, longLess, a, b) }
	equal := func(a, b value) value { return emit.Op(emit.I32, longEqual, a, b) }
	in := func(base value, place string) value { return f.Let(base.Add(t.get(place))) }
	f.Loop(func() value {
		require(f.Call(fitShape, data, shape.get("low"), shape.get("high"), shape.length("low"), shape.get("blocks"), shape.length("blocks"), decoded))

		id := in(data, "idAt")
		word := func(offset int) value { return emit.Load(emit.I64, id, offset) }
		operation := f.Let(sum(eightDigits(word(0).Shl(40)).Mul(long(1e16)), eightDigits(word(3)).Mul(long(1e8)), eightDigits(word(11))))
		index := f.Let(eightDigits(word(20).Shl(48)).Mul(long(1e8)).Add(eightDigits(word(22))))
		ledger := f.Let(eightDigits(emit.Load(emit.I64, in(data, "ledgerEnd").Plus(-8), 0).And(emit.Load(emit.I64, t.address, t.offset("ledgerMask")))))
		lastOperation := f.Let(emit.Load(emit.I64, place.address, place.offset("Operation")))
		lastIndex := emit.Load32(emit.I64, place.address, place.offset("Index"))
		follows := less(lastOperation, operation).Or(equal(lastOperation, operation).And(less(lastIndex, index)))
		isWanted := emit.Op(emit.I32, isZero, through.Less(emit.Op(emit.I32, narrow, ledger)))
		require(follows.And(isWanted).And(equal(ledger, operation.Shr(32))).And(less(index, long(1<<32-1))))

		for _, s := range []structAt{record, place, detail} {
			f.Advance(s.address, s.size())
		}
		f.Store(place.address, place.offset("Operation"), operation)
		f.Store32(place.address, place.offset("Index"), index)
		place.repeat(f, "Contract", emit.I32) // and Flags

		key, metadata := in(decoded, "keyAt"), in(decoded, "metadataAt")
		record.fill(f, "R", in(decoded, "rAt"))
		record.fill(f, "Address", key)
		f.Do(emit.Access(emit.I32, storeByte, record.offset("Tag"), record.address, emit.Access(emit.I32, loadByte, 0, metadata)))
		f.Do(emit.Access(emit.I32, storeByte, record.offset("Scheme"), record.address, t.get("scheme")))

		detail.fill(f, "key", key)
		detail.fill(f, "txHash", in(data, "txHashAt"))
		detail.fill(f, "closedAt", in(data, "closedAtAt"))
		detail.repeat(f, "scheme", emit.I64)       // and bucket
		detail.repeat(f, "metadataSize", emit.I64) // and callerSize
		metadataSize := f.Let(t.get("metadataSize"))
		before := structAt{detail.address.Plus(-detail.size()), detail.layout}
		f.Store(detail.address, detail.offset("extraAt"), before.get("extraAt").Add(metadataSize))
		f.Store(extra, 0, bytesAt(metadata, 0))

		f.Set(extra, extra.Add(metadataSize))
		f.Set(data, data.Add(shape.length("low")))
		f.Advance(count, 1)
		return count.Less(most)
	})
	f.Return(count)
	return f
}

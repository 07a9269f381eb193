package smallruntime

// A patch puts a statement at the top of functions. It never falls through, so the compiler drops the rest of each.
// For a variable, the statement is its new value.
type patch struct {
	statement string
	// functions are separated by spaces. A method is Type.name, and * is as in a file's name.
	functions string
}

func fail(message string) string { return `for { smallFail("` + message + `") }` }

// patches lists them by package. In a statement, $0, $1 and so on are the function's parameters.
var patches = map[string][]patch{
	// Package errors keeps a type in an interface, and with it every method that the core calls on any interface.
	"internal/reflectlite": {{`panic("reflection")`, "rtype.String"}},
	// Package strings imports these, which only package regexp reads. They would bring in maps, and many tables.
	"unicode": {{"map[string]*RangeTable(nil)", "FoldCategory FoldScript"}},
	"runtime": {
		{"return smallAlloc($0, $1, $2)", "mallocgc"},
		{"return smallRand()", "rand"},

		// The runtime's own packages need no start, and the collector never runs beside other code.
		{"return", "init bulkBarrierPreWrite bulkBarrierPreWriteSrcOnly"},

		// Nothing recovers, so a panic is a message and a trap.
		{"for { smallPanic($0) }", "gopanic"},
		{"for { smallFail($0) }", "throw fatal"},
		{fail("index out of range"), "goPanicIndex*"},
		{fail("slice bounds out of range"), "goPanicSlice* panicunsafeslice* panicunsafestring* panicmakeslice*"},
		{fail("nil pointer dereference"), "sigpanic panicwrap panicmem"},
		{fail("integer divide by zero"), "panicdivide"},
		{fail("negative shift amount"), "panicshift"},
		{fail("an iterator went on after its loop had ended"), "panicrangestate"},
		{fail("failed type assertion"), "panicdottype* panicnildottype"},
		{fail("stack overflow"), "badmorestackg0 badmorestackgsignal newstack"},
		{fail("_initialize was not called"), "notInitialized1"},
		{fail("a method was called that the linker left out"), "unreachableMethod"},
		{`return "a type"`, "rtype.string"}, // for the messages of panics
		// Only a recovery leads here, as long as deferproc is out of reach.
		{"return", "deferreturn"},
		// The runtime takes these functions' addresses as it starts. Nothing can make a channel for them.
		{fail("a nil channel"), "chansend chanrecv"},
		// With one goroutine, no lock is ever released while it waits. sync.Once has such a path.
		{fail("deadlock"), "semacquire1 semrelease1"},
	},
}

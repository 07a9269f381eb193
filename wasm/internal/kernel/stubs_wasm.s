//go:build wasm && kernels

#include "textflag.h"

// Placeholders for the toolchain to replace. Unlinked, they trap.

TEXT ·compressBlocks(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·hashFour(SB), NOSPLIT, $0-32
	UNDEF

TEXT ·startTags(SB), NOSPLIT, $0-32
	UNDEF

TEXT ·finishTags(SB), NOSPLIT, $0-48
	UNDEF

TEXT ·pairAdd(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·pairSub(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·pairMul(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·pairSquare(SB), NOSPLIT, $0-16
	UNDEF

TEXT ·pairScale(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·pairLadder(SB), NOSPLIT, $0-32
	UNDEF

TEXT ·singleLadder(SB), NOSPLIT, $0-32
	UNDEF

TEXT ·pairAddBase(SB), NOSPLIT, $0-32
	UNDEF

TEXT ·pairDouble(SB), NOSPLIT, $0-24
	UNDEF

TEXT ·pairFillBuckets(SB), NOSPLIT, $0-40
	UNDEF

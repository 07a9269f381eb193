//go:build wasm && kernels

#include "textflag.h"

TEXT ·fitShape(SB), NOSPLIT, $0-64
	UNDEF

//go:build wasm && kernels

#include "textflag.h"

TEXT ·addRun(SB), NOSPLIT, $0-80
	UNDEF

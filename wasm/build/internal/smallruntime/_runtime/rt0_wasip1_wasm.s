// Takes the place of Go's entry point, which starts a scheduler.

#include "go_asm.h"
#include "textflag.h"

TEXT _rt0_wasm_wasip1_lib(SB), NOSPLIT, $0
	MOVD $runtime·smallStack+const_smallStackSize(SB), SP
	MOVD $runtime·g0(SB), g
	I32Const $0
	Call runtime·smallStart(SB)
	Drop
	Return

.macro again
	again
	again
.endm
again

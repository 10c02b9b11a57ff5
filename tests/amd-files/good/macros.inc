.macro move to:req, from=0
	v_mov_b32 v\to, \from
.endm

.macro several first, rest:vararg
	\first \rest
	.ifnb \rest
	.exitm
	.endif
	.err
.endm

.macro spin
.Lspin\@:
	s_cbranch_scc1 .Lspin\@
.endm

.macro unroll count
	.if \count
	s_sleep \count
	unroll "(\count - 1)"
	.endif
.endm

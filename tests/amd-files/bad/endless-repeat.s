.rept 1 << 40
.endr

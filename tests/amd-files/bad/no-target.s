s_nop 0
s_nop 0

; $ as %s -o %t/faults.elf
; $1 validate %s
; > the previous group gives nothing there
; > faults.s:9:
; $1 validate %t/faults.elf
; > instruction 0, group 0, slot x: `pv.x` is read
.target r600
    alu
        x: mov r0.x, pv.x
    export_done r0.xyzw target:pixel end

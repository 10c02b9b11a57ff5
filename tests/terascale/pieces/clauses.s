== nine fetches
on r600
tex  ; refused: has 9 fetches, and must have from 1 to 8
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
    sample r1.xyzw, r0.xyzw
export_done r0.xyzw target:pixel end

== a fetch of what its clause fetches
on rv770
tex
    sample r1.xyzw, r0.xyzw
    sample r2.xyzw, r1.xyzw  ; refused: an earlier fetch of its clause
export_done r0.xyzw target:pixel end

== a vertex fetch among textures
on r600
tex
    vfetch r1.xyzw, r0.x  ; refused: cannot be in a `tex` clause
export_done r0.xyzw target:pixel end

== 129 words
on cypress
alu  ; refused: has 129 words
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: add_int r1.x, 10, 11
    || y: mov r1.y, 12
    x: mov r1.x, 1
nop end

== too little stack
on cypress
.register SQ_PGM_RESOURCES_LS cs_gprs:2 cs_stack:1  ; refused: needs 2 stack entries, and declares 1
loop_start_dx10 done
again: push
loop_break last
pop pop_count:1
last: loop_end again
done: nop end

== too few registers
on cypress
.register SQ_PGM_RESOURCES_LS cs_gprs:2
alu
    x: mov r2.x, 1  ; refused: r2 is beyond the 2 registers
nop end

== a pop with no push
on cypress
pop pop_count:1  ; refused: more pushes than there are
nop end

== a jump that forgets to pop
on cypress
push
jump done  ; refused: leaves 1 levels on the stack
pop pop_count:1
done: nop end

== a break outside a loop
on cypress
loop_break  ; refused: outside any loop
nop end

== no last export
on r600
export r0.xyzw target:pixel end  ; refused: must be `export_done`

== a vector slot writes its own channel
on cypress
alu
    x: mov r1.y, r0.x  ; refused: writes only its own channel
nop end

== a reciprocal goes in slot t
on r600 rv770 cypress
alu
    x: recip_ieee r1.x, r0.x  ; refused: must be in slot t
export_done r0.xyzw target:pixel

== Cayman has four slots
on cayman
alu
    t: mov r1.x, r0.x  ; refused: no slot t
cf_end

== Cayman's reciprocal takes three slots
on cayman
alu
    x: recip_ieee r1.x, r0.x  ; refused: all of x, y and z
cf_end

== a reduction takes four slots
on r600 cayman
alu
    x: dot4 r1.x, r0.x, r0.x  ; refused: all of x, y, z and w
export_done r0.xyzw target:pixel

== four registers of one channel
on r600 cypress cayman
alu
    x: add r1.x, r0.x, r1.x  ; refused: no bank swizzles fit
    || y: add r1.y, r2.x, r3.x
export_done r0.xyzw target:pixel

== a stated bank swizzle that collides
on rv770
alu
    x: mov r1.x, r0.x bank_swizzle:0
    || y: mov r1.y, r2.x bank_swizzle:1  ; refused: a read port is taken
export_done r0.xyzw target:pixel

== five literals
on cypress
alu
    x: add_int r1.x, 10, 11  ; refused: 4 different literals
    || y: add_int r1.y, 12, 13
    || z: mov r1.z, 14
nop end

== three halves of constants
on rv770 cypress
alu
    x: muladd r1.x, cb0[0].x, cb0[0].z, cb0[1].x  ; refused: can read 2 halves
export_done r0.xyzw target:pixel

== three constants in slot t
on r600
alu
    t: muladd r1.x, 2.0, 3.0, cb0[0].x  ; refused: slot t can read 2 constants
export_done r0.xyzw target:pixel

== three windows of constants
on r600 cypress
alu
    x: add r1.x, cb0[0].x, cb1[0].x
    x: mov r1.x, cb0[64].x  ; refused: two locks of 32 vectors
export_done r0.xyzw target:pixel

== a constant outside the stated lock
on cypress
alu lock0:one_line
    x: mov r1.x, cb0[16].x  ; refused: does not lock `cb0[16].x`
nop end

== a modifier on integers
on cypress
alu
    x: add_int r1.x, -r0.x, 1  ; refused: neg or abs
nop end

== an instruction of a later processor
on rv770
alu
    x: bcnt_int r1.x, r0.x  ; refused: rv770 has no `bcnt_int`; cedar has
export_done r0.xyzw target:pixel

== a previous result that is not there
on cypress
alu
    x: mov r1.x, 1
    x: mov r1.x, pv.y  ; refused: gives nothing there
nop end

== an index that was not loaded
on cypress
alu
    x: mov r1.x, r0[i].x  ; refused: loads the address register
nop end

== a result left in the queue
on cypress
alu  ; refused: leaves results in the queue
    x: lds_read_ret r0.x
nop end

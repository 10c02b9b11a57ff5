== all slots read before any writes
on cypress
alu
    x: mov r2.x, 5
    || y: mov r2.y, 7
    x: mov r2.x, r2.y  ; r2.x = 00000007
    || y: mov r2.y, r2.x  ; r2.y = 00000005
    || t: mullo_int _.z, r2.x, pv.y
    w: sub_int r2.w, ps, pv.x  ; r2.w = 0000001c
nop end

== zero times infinity
on cypress
alu
    x: mul r1.x, 0, 0x7f800000  ; r1.x = 00000000
    || y: mul_ieee r1.y, 0, 0x7f800000
    z: setne_dx10 r1.z, r1.y, r1.y  ; r1.z = ffffffff
    || w: mov r1.w, r1.y clamp  ; r1.w = 00000000
nop end

== modifiers
on cayman
alu
    x: add r1.x, neg(|-3.0|), 0.5 omod:mul2  ; r1.x = c0a00000
    || y: add r1.y, 1.0, 0.5 omod:div2 clamp  ; r1.y = 3f400000
cf_end

== denormals flush, but move
on cypress
alu
    x: add r1.x, 5, 0  ; r1.x = 00000000
    || y: mov r1.y, 5  ; r1.y = 00000005
nop end

== denormals that are asked for
on cypress
.register SQ_PGM_RESOURCES_2_LS cs_denormals_in:1 cs_denormals_out:1
alu
    x: add r1.x, 5, 6  ; r1.x = 0000000b
nop end

== a conversion rounds by its slot
on cypress
alu
    x: flt_to_int r1.x, 2.75  ; r1.x = 00000003
    || t: flt_to_int r2.x, 2.75  ; r2.x = 00000002
nop end

== angles are in turns
on cypress
alu
    t: sin r1.x, 0.25  ; r1.x = 3f800000
    t: cos r1.x, 0.5  ; r1.x = bf800000
    t: sin r1.x, 300.25  ; r1.x = 00000000
nop end

== angles are in radians
on r600
alu
    t: sin r0.x, 0.5
export_done r0.x001 target:pixel end  ; pixel 122 0 0 255

== a shift does not wrap
on r600 rv770
alu
    t: lshl_int r0.x, 1.0, 32
export_done r0.x101 target:pixel end  ; pixel 0 255 0 255

== a reduction is forwarded from x alone
on cayman
alu
    x: dot4 _.x, 1.0, 2.0
    || y: dot4 r1.y, 2.0, 2.0  ; r1.y = 40f00000
    || z: dot4 _.z, 0.5, 1.0
    || w: dot4 _.w, 1.0, 1.0
    x: mov r2.x, pv.x  ; r2.x = 40f00000
    || y: mov r2.y, pv.y  ; r2.y = ????????
cf_end

== the lanes below
on cypress items=3
alu
    x: mbcnt_32lo_accum_prev_int r1.x, -1  ; r1.x = 00000000 00000001 00000002
    || y: mbcnt_32hi_int _.y, -1
nop end

== bits stay defined beside undefined ones
on cypress
alu
    x: and_int r1.x, r3.x, 0xff00  ; r1.x = 0000??00
    x: add_int r1.x, r1.x, 5  ; r1.x = ??????05
    || y: lshr_int r1.y, r1.x, 12  ; r1.y = 0000000?
    || z: cnde_int r1.z, 0, 9, r3.x  ; r1.z = 00000009
nop end

== predicates
on cypress items=2
alu
    x: pred_sete_int _.x, r0.x, 0 update_pred
    y: mov r2.y, 7 predicate:one
    y: mov r2.y, 8 predicate:zero
    z: mov r2.z, r2.y  ; r2.z = 00000007 00000008
nop end

== each lane has its index
on cypress items=2
alu
    x: mov r2.x, 20
    x: mov r3.x, 30
    x: mova_int _.x, r0.x
    y: mov r1.y, r2[i].x  ; r1.y = 00000014 0000001e
    y: mov r1.y, r3[i].x  ; error: lane 1: its index leads to r4, and 4 registers are declared
nop end

== R600 indexes with its own instruction
on r600
alu
    x: mova_int _.x, 0
    x: mov r0[i].x, 1.0  ; error: only `mova_gpr_int`
export_done r0.x001 target:pixel end

== a relative write needs a gap
on rv770
alu
    x: mova_int _.x, 0
    x: mov r0[i].x, 1.0
    y: mov r0.y, r0.x  ; error: needs a group between
export_done r0.xy01 target:pixel end

== a relative write needs no gap
on rv730 cypress
alu
    x: mova_int _.x, 0
    x: mov r0[i].x, 1.0
    y: mov r0.y, r0.x
export_done r0.xy01 target:pixel end  ; pixel 255 255 0 255

== what is not simulated
on cypress
alu
    w: store_flags r1.w, 0  ; error: `store_flags` is not simulated
nop end

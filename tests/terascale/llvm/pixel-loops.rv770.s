; llc: 120000000000808014000000000014a00f000000000000831a000000000000a00a000000000000831b000000000034a4
; llc: 09000000010000850900000000008084090000000100008705000000000080822900000000000ca40e00000001000085
; llc: 0e000000000080840e0000000100008703000000000080822d000000000018a0000000c0880620940000000000002080
; llc: 1000000000100dc00000806800000000fd000080900c00600000000000000000fe0c0000900c2000fd000000900c2060
; llc: 00a49f80101840600100000007000000000c0080900c002000a01f0010188060010c0080900c60600700000000000000
; llc: feac1f80101d80600300000000000000fe0c1f808822000000441f40101a002000a01fc0903900000500000000000000
; llc: 00000041101a0000002400c0101f6060034c1f8010186060fe0c1f80101d6060fe0c1f800421000000200000101a0000
; llc: 01401f80101a200002ec1f80901f6060fe0c1f80042100000020008010190000fea01f80903800601800000000000000
; llc: 00a01f8090380040100000000000000000a01f80903800200800000000000000
.target rv770
.format 1
.stage fragment
.entry main
.register SQ_PGM_RESOURCES_PS ps_gprs:5 ps_stack:3
.register DB_SHADER_CONTROL

    tex
        sample r0.xyzw, r0.xyzw resource:0 normalized:zw
    alu
           w: mov r0.w, lit(0)
           x: mov r1.x, pv.w
        || w: mov r1.w, lit(1)
        || t: and_int r2.w, r0.y, 7
    loop_start_dx10 L15
L3:
    alu
           y: mov r0.y, r0.w
    loop_start_dx10 L10
L5:
    alu_push_before
           w: and_int r4.w, r0.x, 7
        || t: mov r3.w, r1.w
           w: sete_int r4.w, pv.w, 3
           x: pred_setne_int _.x, pv.w, 0 update_pred
           y: add_int r0.y, r0.y, 1 predicate:zero
        || t: mullo_int r0.x, r0.x, 5 predicate:zero
           x: add_int r0.x, r0.x, r0.z predicate:zero
        || w: setgt_uint r3.w, r0.y, r1.x predicate:zero
           w: and_int r3.w, r3.w, 1
           w: sete_int r3.w, pv.w, 0
           x: pred_sete_int _.x, pv.w, 0 update_exec_mask
    jump L9 pop_count:1
    loop_break L9
    pop L9 pop_count:1
L9:
    loop_end L5
L10:
    alu_push_before
           x: add_int r0.x, r0.x, r1.x
        || t: add_int r1.x, r1.x, 1
           w: setge_uint r3.w, r2.w, ps
           x: pred_sete_int _.x, pv.w, 0 update_exec_mask
    jump L14 pop_count:1
    loop_break L14
    pop L14 pop_count:1
L14:
    loop_end L3
L15:
    alu
           x: xor_int r0.x, r0.x, r1.x
           w: lshr_int r0.w, pv.x, 24
           z: lshr_int r0.z, r0.x, 16
           y: lshr_int r0.y, r0.x, 8
    export_done r0.xyzw target:pixel array_base:0 elem_size:4 end
    nop end

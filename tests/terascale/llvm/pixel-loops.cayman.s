; llc: 18000000000040801a000000000014a0140000000000808120000000000000a00f00000000008081060000000100c082
; llc: 21000000000014a009000000010080822700000000001ca80a0000000100c0822f000000000008a00e00000001008082
; llc: 0e000000000040820e0000000100808305000000000040813200000000000ca413000000010080821300000000004082
; llc: 1300000001008083030000000000408136000000000018a0000000c08806209500000000000000880000000000000000
; llc: 1000000000100dc00000806800000000fd000080900c00600000000000000000fe0c0000900c2000fd000000900c2040
; llc: 00a49f80101820600100000007000000000c0080900c002000a01f8010186060070000000000000001080080900c4060
; llc: 03ac1f80101d60600300000000000000fe0c1f800421000000441f80101a002000a01f009047000000a01f0080470020
; llc: 00a01f008047004000a01f80804700600500000000000000fe000001101a000000240080101f4060024c1f8010184060
; llc: fe0c1f80101d4060fe0c1f800421000000200080101a000001401f80101a200001cc1f80901f4060fe0c1f8004210000
; llc: 0020008010190000fea01f80100b0060180000000000000000a01f80100b0040100000000000000000a01f80100b0020
; llc: 0800000000000000
.target cayman
.format 1
.stage fragment
.entry main
.register SQ_PGM_RESOURCES_PS ps_gprs:4 ps_stack:3
.register DB_SHADER_CONTROL

    tex
        sample r0.xyzw, r0.xyzw resource:0 normalized:zw
    alu
           w: mov r0.w, lit(0)
           x: mov r1.x, pv.w
        || z: mov r1.z, lit(1)
        || w: and_int r1.w, r0.y, 7
    loop_start_dx10 L20
L3:
    alu
           y: mov r0.y, r0.w
    loop_start_dx10 L15
L5:
    push L6 pop_count:1
L6:
    alu
           w: and_int r3.w, r0.x, 7
           w: mov r2.w, r1.z
           w: sete_int r3.w, r3.w, 3
           x: pred_sete_int _.x, pv.w, 0 update_exec_mask
    jump L9 pop_count:1
    alu_pop_after
           y: add_int r0.y, r0.y, 1
           x: mullo_int r0.x, r0.x, 5
        || y: mullo_int _.y, r0.x, 5
        || z: mullo_int _.z, r0.x, 5
        || w: mullo_int _.w, r0.x, 5
           x: add_int r0.x, pv.x, r0.z
        || w: setgt_uint r2.w, r0.y, r1.x
L9:
    push L10 pop_count:1
L10:
    alu
           w: and_int r2.w, r2.w, 1
           w: sete_int r2.w, pv.w, 0
           x: pred_sete_int _.x, pv.w, 0 update_exec_mask
    jump L14 pop_count:1
    loop_break L14
    pop L14 pop_count:1
L14:
    loop_end L5
L15:
    alu_push_before
           x: add_int r0.x, r0.x, r1.x
           x: add_int r1.x, r1.x, 1
           w: setge_uint r2.w, r1.w, pv.x
           x: pred_sete_int _.x, pv.w, 0 update_exec_mask
    jump L19 pop_count:1
    loop_break L19
    pop L19 pop_count:1
L19:
    loop_end L3
L20:
    alu
           x: xor_int r0.x, r0.x, r1.x
           w: lshr_int r0.w, pv.x, 24
           z: lshr_int r0.z, r0.x, 16
           y: lshr_int r0.y, r0.x, 8
    export_done r0.xyzw target:pixel array_base:0 elem_size:4 ignored_end
    cf_end

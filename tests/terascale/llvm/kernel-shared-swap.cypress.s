; llc: 08000080000010a006000000000040800d000080000034a0202080000010e09500000000000020800000000000000000
; llc: 4001014001108d1800000800000000000120108190470020ff000080101a0060feac1f80900b20600400000000000000
; llc: 82c89f81101a200000a01f80900b20600400000000000000012c00800020a201012c808001280206dd000080900c0000
; llc: 010c008000204206dd000000900c002000ac1f00900b006000a09f80904700000200000003000000fee41f00101a0000
; llc: 82c49f81101a0060feac1f80100b20000200000000000000
.target cypress
.format 1
.stage compute
.entry main
.register SQ_PGM_RESOURCES_LS cs_gprs:2
.register DB_SHADER_CONTROL
.register SQ_LDS_ALLOC lds_dwords:256

    alu lock0:two_lines
           t: mullo_int r0.y, r1.x, cb0[1].z
           w: add_int r0.w, ps, r0.x
           w: lshl_int r1.w, pv.w, 4
           x: add_int r1.x, cb0[2].z, pv.w
    tex
        vfetch r1.xyzw, r1.x resource:1 fetch_type:no_index_offset mega_fetch mega_fetch_count:17 data_format:f32_32_32_32 num_format:int
    alu lock0:two_lines
           w: lshl_int r1.w, r0.x, 4
           x: lds_write r1.w, r1.x
           x: lds_cmp_xchg_ret r1.w, r1.y, r1.z
           x: mov r0.x, lds_oq_a_pop
           x: lds_read_ret r1.w
           y: mov r0.y, lds_oq_a_pop
        || w: lshl_int r0.w, r0.w, 2
        || t: mullo_int r0.x, r0.x, 3
           x: add_int r0.x, pv.y, ps
        || w: add_int r0.w, cb0[2].y, pv.w
           x: lshr_int r1.x, pv.w, 2
    mem_rat_nocache r0, r1 rat_op:store_raw rat:0 write:indexed comp_mask:x end
    nop end

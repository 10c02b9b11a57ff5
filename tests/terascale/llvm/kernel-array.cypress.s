; llc: 08000080000010a006000000000040800d000080000074a020a000000010e09500000000000020800000000000000000
; llc: 4001004001108d1800000800000000000120108190470020ff000080101a0060feac1f80900b20600400000000000000
; llc: 82c89f81101a000001a01f001018206001a41f80101840600300000000000000ffa01f00900b4060feac1f80900b2060
; llc: 020000000000000000ac1f00900b0040ffa09f00101a0060feac9f80101a20600200000008000000ffa01f00100b4040
; llc: feac1f00100b006082c41f81101a20600200000000000000ffa01f00100b0000fd040000900c0020fd080000900c0040
; llc: fd0c0080900c2060020000000b0000001600000021000000fd000080900c40602c00000000000000fe0c0000900ca000
; llc: 010c0080900c800000080000900c600000040080900c4000000c00800066000001080080900c00100208008000660000
; llc: 00020080900c2000
.target cypress
.format 1
.stage compute
.entry main
.register SQ_PGM_RESOURCES_LS cs_gprs:6
.register DB_SHADER_CONTROL
.register SQ_LDS_ALLOC lds_dwords:256

    alu lock0:two_lines
           t: mullo_int r0.y, r1.x, cb0[1].z
           w: add_int r0.w, ps, r0.x
           w: lshl_int r1.w, pv.w, 4
           x: add_int r0.x, cb0[2].z, pv.w
    tex
        vfetch r1.xyzw, r0.x resource:1 fetch_type:no_index_offset mega_fetch mega_fetch_count:17 data_format:f32_32_32_32 num_format:int
    alu lock0:two_lines
           w: and_int r1.w, r1.x, 3
        || t: and_int r2.w, r1.y, 3
           w: lshl_int r2.w, ps, 2
        || t: lshl_int r1.w, pv.w, 2
           z: lshl_int r0.z, r0.w, 2
        || w: add_int r0.w, ps, 8
        || t: add_int r1.w, pv.w, 8
           z: lshr_int r2.z, ps, 2
        || w: lshr_int r0.w, pv.w, 2
        || t: add_int r1.w, cb0[2].y, pv.z
           x: lshr_int r0.x, ps, 2
        || y: mov r0.y, 11
        || z: mov r0.z, 22
        || w: mov r1.w, 33
           w: mov r2.w, 44
           x: mov r5.x, pv.w
        || t: mov r4.x, r1.w
           x: mov r3.x, r0.z
        || t: mov r2.x, r0.y
           x: mova_int _.x, r0.w
           x: mov r0[i].x, r1.z
           x: mova_int _.x, r2.z
           x: mov r1.x, r0[i].x
    mem_rat_nocache r1, r0 rat_op:store_raw rat:0 write:indexed comp_mask:x end
    nop end

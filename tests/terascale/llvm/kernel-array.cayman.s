; llc: 0800008000001ca0060000000000408010000080000070a0402180000010c09500000000000000880000000000000000
; llc: 4001000001108d1800000000000000000120100180470000012010019047002001201001804700400120108180470060
; llc: fe040080101a0060feac1f80900b2060040000000000000082c89f81101a000001a01f001018004001a41f8010182060
; llc: 0300000000000000feac1f00900b4040fea81f80900b2060020000000000000000ac1f00900b0020feac9f00101a0040
; llc: fea89f80101a00600200000008000000feac1f00100b0000fea81f00100b2020fd040000900c004082c49f80101a0060
; llc: 020000000b000000feac1f00100b2000fd040000900c0020fd080000900c4040fd0c0080900c00600200000016000000
; llc: 210000002c000000fe0c0080900ca00002080080900c800000040080900c600000080080900c40000104008000660000
; llc: 01080080900c0010000000800066000000020080900c0000
.target cayman
.format 1
.stage compute
.entry main
.register SQ_PGM_RESOURCES_LS cs_gprs:6
.register DB_SHADER_CONTROL
.register SQ_LDS_ALLOC lds_dwords:256

    alu lock0:two_lines
           x: mullo_int _.x, r1.x, cb0[1].z
        || y: mullo_int r0.y, r1.x, cb0[1].z
        || z: mullo_int _.z, r1.x, cb0[1].z
        || w: mullo_int _.w, r1.x, cb0[1].z
           w: add_int r0.w, pv.y, r0.x
           w: lshl_int r1.w, pv.w, 4
           x: add_int r0.x, cb0[2].z, pv.w
    tex
        vfetch r1.xyzw, r0.x resource:1 fetch_type:no_index_offset data_format:f32_32_32_32 num_format:int
    alu lock0:two_lines
           z: and_int r0.z, r1.x, 3
        || w: and_int r1.w, r1.y, 3
           z: lshl_int r2.z, pv.w, 2
        || w: lshl_int r1.w, pv.z, 2
           y: lshl_int r0.y, r0.w, 2
        || z: add_int r0.z, pv.w, 8
        || w: add_int r0.w, pv.z, 8
           x: lshr_int r0.x, pv.w, 2
        || y: lshr_int r1.y, pv.z, 2
        || z: mov r0.z, 11
        || w: add_int r0.w, cb0[2].y, pv.y
           x: lshr_int r1.x, pv.w, 2
        || y: mov r0.y, 22
        || z: mov r2.z, 33
        || w: mov r0.w, 44
           x: mov r5.x, pv.w
           x: mov r4.x, r2.z
           x: mov r3.x, r0.y
           x: mov r2.x, r0.z
           x: mova_int _.x, r1.y
           x: mov r0[i].x, r1.z
           x: mova_int _.x, r0.x
           x: mov r0.x, r0[i].x
    mem_rat_nocache r0, r1 rat_op:store_dword rat:0 write:indexed comp_mask:x
    cf_end

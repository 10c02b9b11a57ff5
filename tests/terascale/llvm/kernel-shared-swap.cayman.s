; llc: 0800008000001ca0060000000000408010000080000044a0402180000010c09500000000000000880000000000000000
; llc: 4001010001108d1800000000000000000120100180470000012010019047002001201001804700400120108180470060
; llc: fe040080101a0060feac1f80900b2060040000000000000082c89f81101a200000a01f80900b20600400000000000000
; llc: 012c00800020a201012c808001280206dd000080900c0000010c008000204206dd000000900c002000ac1f80900b0060
; llc: 020000000000000000a01f009047000000a01f008047002000a01f008047004000a01f80804700600300000000000000
; llc: 00c41f00101a000082048081101a0060feac1f80100b20000200000000000000
.target cayman
.format 1
.stage compute
.entry main
.register SQ_PGM_RESOURCES_LS cs_gprs:2
.register DB_SHADER_CONTROL
.register SQ_LDS_ALLOC lds_dwords:256

    alu lock0:two_lines
           x: mullo_int _.x, r1.x, cb0[1].z
        || y: mullo_int r0.y, r1.x, cb0[1].z
        || z: mullo_int _.z, r1.x, cb0[1].z
        || w: mullo_int _.w, r1.x, cb0[1].z
           w: add_int r0.w, pv.y, r0.x
           w: lshl_int r1.w, pv.w, 4
           x: add_int r1.x, cb0[2].z, pv.w
    tex
        vfetch r1.xyzw, r1.x resource:1 fetch_type:no_index_offset data_format:f32_32_32_32 num_format:int
    alu lock0:two_lines
           w: lshl_int r1.w, r0.x, 4
           x: lds_write r1.w, r1.x
           x: lds_cmp_xchg_ret r1.w, r1.y, r1.z
           x: mov r0.x, lds_oq_a_pop
           x: lds_read_ret r1.w
           y: mov r0.y, lds_oq_a_pop
        || w: lshl_int r0.w, r0.w, 2
           x: mullo_int r0.x, r0.x, 3
        || y: mullo_int _.y, r0.x, 3
        || z: mullo_int _.z, r0.x, 3
        || w: mullo_int _.w, r0.x, 3
           x: add_int r0.x, r0.y, pv.x
        || w: add_int r0.w, cb0[2].y, r0.w
           x: lshr_int r1.x, pv.w, 2
    mem_rat_nocache r0, r1 rat_op:store_dword rat:0 write:indexed comp_mask:x
    cf_end

== a store is waited for
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
mem_rat_nocache r3, r2 rat_op:store_raw comp_mask:x write:indexed_ack mark
wait_ack
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int  ; r4.x = 0000004d
nop end

== a store is not waited for
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
mem_rat_nocache r3, r2 rat_op:store_raw comp_mask:x write:indexed_ack mark
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int  ; error: reads what instruction 1 writes
nop end

== a store that asks for no acknowledgement
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
mem_rat_nocache r3, r2 rat_op:store_raw comp_mask:x write:indexed
wait_ack
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int  ; error: no acknowledgement
nop end

== a store is not waited for at a barrier
on cypress items=65
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
alu_push_before
    x: pred_sete_int _.x, r0.x, 64 update_exec_mask
mem_rat_nocache r3, r2 rat_op:store_raw comp_mask:x write:indexed_ack mark
pop pop_count:1
alu
    x: group_barrier _.x
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int  ; error: another wave wrote
nop end

== past the end
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int offset:400  ; error: 4 bytes at offset 400 are outside argument 0, which has 400
nop end

== misaligned
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
tex
    vfetch r4.x___, r2.y resource:1 fetch_type:no_index_offset data_format:f32 num_format:int offset:2  ; error: not aligned to 4
nop end

== a slot with nothing in it
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
tex
    vfetch r4.x___, r2.y resource:2 fetch_type:no_index_offset data_format:f32 num_format:int  ; error: no buffer is bound as resource 2
nop end

== an undefined value is stored
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
mem_rat_nocache r4, r2 rat_op:store_raw comp_mask:x write:indexed_ack mark  ; warning: stores undefined bytes to argument 0
nop end

== formats
on cypress
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r2.y, cb0[2].y
    || t: mov r3.x, 77
tex
    vfetch r4.yx01, r2.y resource:1 fetch_type:no_index_offset data_format:f16_16 num_format:scaled offset:8  ; r4.y = 40000000
nop end

== an atomic returns the old value
on cypress items=2
.bind constants 0 = arguments
.bind rat 0 = global
.bind resource 0 = returns
.argument 36 = kernel 0
alu
    x: lshr_int r2.x, cb0[2].y, 2
    || y: mov r3.y, r0.x
    || t: mov r3.x, 5
mem_rat r3, r2 rat_op:add_rtn write:indexed_ack mark
wait_ack
tex
    vfetch r4.x___, r0.x resource:0 fetch_type:no_index_offset data_format:f32 num_format:int  ; r4.x = 00000000 00000005
nop end

== shared memory
on cypress items=2
.register SQ_LDS_ALLOC lds_dwords:2
alu
    x: lds_write_rel 0, 7, 9 offset:1
    x: lds_add_ret 4, 1
    x: lds_read2_ret 0, 4
    || y: mov r1.y, lds_oq_a_pop  ; r1.y = 00000009 0000000a
    x: mov r1.x, lds_oq_a_pop  ; r1.x = 00000007 00000007
    || y: mov r1.y, lds_oq_b_pop  ; r1.y = 0000000b 0000000b
    x: lds_write 8, 1  ; error: 4 bytes at offset 8 are outside the 8 of LDS
nop end

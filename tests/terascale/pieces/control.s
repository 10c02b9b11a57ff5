== if and else
on cypress items=3
alu_push_before
    x: pred_setgt_int _.x, r0.x, 1 update_exec_mask
jump otherwise
alu
    y: mov r2.y, 10
otherwise: else done pop_count:1
alu_pop_after
    y: mov r2.y, 11
done: alu
    z: mov r2.z, r2.y  ; r2.z = 0000000b 0000000b 0000000a
nop end

== lanes leave a loop one by one
on cayman items=3
alu
    y: mov r2.y, 0
loop_start_dx10 done
again: alu_push_before
    x: pred_sete_int _.x, r0.x, r2.y update_exec_mask
jump stays pop_count:1
loop_break last
pop pop_count:1
stays: alu
    y: add_int r2.y, r2.y, 1
last: loop_end again
done: alu
    z: mov r2.z, r2.y  ; r2.z = 00000000 00000001 00000002
cf_end

== a lane that continues comes back
on cypress items=2
alu
    y: mov r2.y, 0
    || z: mov r2.z, 0
loop_start_dx10 done
again: alu_break
    y: add_int r2.y, r2.y, 1
    x: pred_setgt_int _.x, 4, pv.y update_exec_mask
alu_continue
    x: pred_setne_int _.x, r0.x, r2.y update_exec_mask
alu
    z: add_int r2.z, r2.z, 1
loop_end again
done: alu
    w: mov r2.w, r2.z  ; r2.w = 00000003 00000002
nop end

== an undefined test
on cypress
alu
    x: pred_sete_int _.x, r0.w, 0 update_exec_mask  ; error: the outcome of the test is undefined
nop end

== a loop with no way out
on cypress
loop_start_dx10 done
again: loop_end again  ; error: has not ended after 1000 instructions
done: nop end

== a barrier that one wave skips
on cypress items=65
alu_push_before
    x: pred_setgt_int _.x, 64, r0.x update_exec_mask
jump done pop_count:1
alu_pop_after
    x: group_barrier _.x  ; error: waits for wave 1, which has ended
done: nop end

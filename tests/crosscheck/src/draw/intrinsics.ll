; The scene `intrinsics`, for llc. A line that starts with [A] is kept only for processors with A, and one with [!A] only
; for the others.

[!ring] define amdgpu_vs void @_amdgpu_vs_main(<7 x i32> inreg %user, i32 %id) {
[ring] define amdgpu_gs void @_amdgpu_gs_main(<3 x i32> inreg %before, i32 inreg %info, i32 inreg %s4, i32 inreg %place,
[ring]     <2 x i32> inreg %after, i32 inreg %table, float %primitive, <2 x i32> %unused,
[nine]     <2 x i32> %more,
[ring]     i32 %id) {
[ring]   call void @llvm.amdgcn.init.exec(i64 -1)
[ring]   %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
[ring]   %primitives = call i32 @llvm.amdgcn.ubfe.i32(i32 %info, i32 8, i32 8)
[ring]   %has.primitive = icmp ult i32 %lane, %primitives
[ring]   br i1 %has.primitive, label %connect, label %connected
[ring] connect:
[ring]   call void @llvm.amdgcn.exp.f32(i32 20, i32 1, float %primitive, float poison, float poison, float poison, i1 true, i1 false)
[ring]   br label %connected
[ring] connected:
[ring]   %vertices = and i32 %info, 255
[ring]   %has.vertex = icmp ult i32 %lane, %vertices
[ring]   br i1 %has.vertex, label %shade, label %end
[ring] shade:
  %odd = and i32 %id, 1
  %across = uitofp i32 %odd to float
  %row = lshr i32 %id, 1
  %down = uitofp i32 %row to float
  %number = uitofp i32 %id to float
  %level = call float @llvm.fma.f32(float %number, float 0.25, float 0.25)
  %x = call float @llvm.fma.f32(float %across, float 1.75, float -0.875)
  %y = call float @llvm.fma.f32(float %down, float 3.25, float -0.75)
  %w = fadd float %down, 1.0
[ring]   %pc = call i64 @llvm.amdgcn.s.getpc()
[ring]   %high = and i64 %pc, -4294967296
[ring]   %low = zext i32 %table to i64
[ring]   %address = or i64 %high, %low
[ring]   %pointer = inttoptr i64 %address to ptr addrspace(4)
[ring]   %slot = getelementptr <4 x i32>, ptr addrspace(4) %pointer, i32 11
[ring]   %bare = load <4 x i32>, ptr addrspace(4) %slot
[ring]   %ring = or <4 x i32> %bare, <i32 0, i32 2097152, i32 0, i32 0>
[ring]   %subgroup = and i32 %place, 32767
[ring]   %offset = shl i32 %subgroup, 9
[ring]   %first = insertelement <4 x float> zeroinitializer, float %across, i32 0
[ring]   %second = insertelement <4 x float> zeroinitializer, float %level, i32 0
[ring]   call void @llvm.amdgcn.struct.buffer.store.v4f32(<4 x float> %first, <4 x i32> %ring, i32 %lane, i32 0, i32 %offset, i32 0)
[ring]   call void @llvm.amdgcn.struct.buffer.store.v4f32(<4 x float> %second, <4 x i32> %ring, i32 %lane, i32 16, i32 %offset, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %x, float %y, float 0.0, float %w, i1 true, i1 false)
[!ring]   call void @llvm.amdgcn.exp.f32(i32 32, i32 1, float %across, float poison, float poison, float poison, i1 false, i1 false)
[!ring]   call void @llvm.amdgcn.exp.f32(i32 33, i32 1, float %level, float poison, float poison, float poison, i1 false, i1 false)
  br label %end
end:
  ret void
}

define amdgpu_ps void @_amdgpu_ps_main(<4 x i32> inreg %user, i32 inreg %mask, <2 x float> %sample, <2 x float> %center) {
  %i = extractelement <2 x float> %center, i32 0
  %j = extractelement <2 x float> %center, i32 1
[!ring]   %half = call float @llvm.amdgcn.interp.p1(float %i, i32 0, i32 0, i32 %mask)
[!ring]   %across = call float @llvm.amdgcn.interp.p2(float %half, float %j, i32 0, i32 0, i32 %mask)
[!ring]   %level = call float @llvm.amdgcn.interp.mov(i32 2, i32 0, i32 1, i32 %mask)
[ring]   %loaded = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %mask)
[ring]   %half = call float @llvm.amdgcn.interp.inreg.p10(float %loaded, float %i, float %loaded)
[ring]   %across = call float @llvm.amdgcn.interp.inreg.p2(float %loaded, float %j, float %half)
[ring]   %spread = call float @llvm.amdgcn.lds.param.load(i32 0, i32 1, i32 %mask)
[ring]   %moved = call float @llvm.amdgcn.update.dpp.f32(float poison, float %spread, i32 0, i32 15, i32 15, i1 true)
[ring]   %level = call float @llvm.amdgcn.wqm.f32(float %moved)
  %square = fmul float %across, %across
  %bits = bitcast float %square to i32
  %right = call i32 @llvm.amdgcn.ds.swizzle(i32 %bits, i32 33013)
  %left = call i32 @llvm.amdgcn.ds.swizzle(i32 %bits, i32 32928)
  %to = bitcast i32 %right to float
  %from = bitcast i32 %left to float
  %difference = fsub float %to, %from
  %slope = call float @llvm.amdgcn.wqm.f32(float %difference)
  %green = fmul float %slope, 8.0
  %stays = fcmp ule float %across, 0x3FE6666660000000
  call void @llvm.amdgcn.kill(i1 %stays)
  %rg = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %across, float %green)
  %ba = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %level, float 1.0)
[!ring]   call void @llvm.amdgcn.exp.compr.v2f16(i32 0, i32 15, <2 x half> %rg, <2 x half> %ba, i1 true, i1 true)
[ring]   %low = bitcast <2 x half> %rg to float
[ring]   %high = bitcast <2 x half> %ba to float
[ring]   call void @llvm.amdgcn.exp.f32(i32 0, i32 3, float %low, float %high, float poison, float poison, i1 true, i1 true)
  ret void
}

!amdgpu.pal.metadata.msgpack = !{!0}

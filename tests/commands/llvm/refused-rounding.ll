; Only conversions and stores take a rounding mode. A square root that rounds up is not the plain one.
; $1 compile %s --target gfx900 -o %t/a
; > __ocml_sqrt_rtp_f32

define amdgpu_kernel void @root(ptr addrspace(1) %data) {
  %square = load float, ptr addrspace(1) %data
  %root = call float @__ocml_sqrt_rtp_f32(float %square)
  store float %root, ptr addrspace(1) %data
  ret void
}

declare float @__ocml_sqrt_rtp_f32(float)

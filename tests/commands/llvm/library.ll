; With no triple and no entry point, a module is a library.
; $ compile %s --target spirv-unknown-unknown --emit asm -o -
; > OpCapability Linkage
; > LinkageAttributes "twice_scaled" Export
; ! "helper" Export
; ! OpEntryPoint
; $ compile %s --target spirv64 --emit asm -o -
; > LinkageAttributes "scale" Import
; $1 compile %s --target gfx1100 -o %t/a

declare float @scale(float)

define internal float @helper(float %x) {
  %y = call float @scale(float %x)
  ret float %y
}

define float @twice_scaled(float %x) {
  %y = call float @helper(float %x)
  %z = fadd float %y, %y
  ret float %z
}

; Constructors run first by priority, and destructors last the other way round. Each runs once, although the entry point
; calls one itself. Every function appends a digit.
; job {"groups": [1, 1, 1], "args": [{"set": 0, "binding": 0, "size": 4}]}
; = 0 u32: 123456

target triple = "dxil-pc-shadermodel6.0-compute"
%Buffer = type target("dx.RawBuffer", i32, 1, 0)
%Entry = type { i32, ptr, ptr }

@out = internal global %Buffer poison
@llvm.global_ctors = appending global [4 x %Entry] [%Entry { i32 65535, ptr @three, ptr null }, %Entry { i32 200, ptr @two, ptr null }, %Entry { i32 0, ptr @one, ptr null }, %Entry { i32 65535, ptr @three, ptr null }]
@llvm.global_dtors = appending global [2 x %Entry] [%Entry { i32 100, ptr @six, ptr null }, %Entry { i32 200, ptr @five, ptr null }]

define internal void @append(i32 %digit) {
  %buffer = load %Buffer, ptr @out
  %place = call ptr @llvm.dx.resource.getpointer(%Buffer %buffer, i32 0)
  %old = load i32, ptr %place
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %digit
  store i32 %new, ptr %place
  ret void
}
define internal void @one() {
  %buffer = call %Buffer @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  store %Buffer %buffer, ptr @out
  call void @append(i32 1)
  ret void
}
define internal void @two() { call void @append(i32 2) ret void }
define internal void @three() { call void @append(i32 3) ret void }
define internal void @five() { call void @append(i32 5) ret void }
define internal void @six() { call void @append(i32 6) ret void }

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {
  call void @three()
  call void @append(i32 4)
  call void @six()
  ret void
}

declare %Buffer @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)
declare ptr @llvm.dx.resource.getpointer(%Buffer, i32)

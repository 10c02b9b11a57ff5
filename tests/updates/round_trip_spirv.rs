//! Copied into a scratch checkout as an example of `opsmith-spirv`, to show that it works with another release.

use opsmith_spirv::{DisassembleOptions, Module, assemble, disassemble};

const TEXT: &str = r#"OpCapability Shader
%1 = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %2 "main"
OpExecutionMode %2 LocalSize 8 1 1
%3 = OpTypeVoid
%4 = OpTypeFunction %3
%5 = OpTypeFloat 32
%6 = OpConstant %5 2.5
%7 = OpTypePointer Function %5
%2 = OpFunction %3 Inline|Pure %4
%8 = OpLabel
%9 = OpVariable %7 Function
%10 = OpExtInst %5 %1 Sqrt %6
OpStore %9 %10 Volatile|Aligned 4
OpReturn
OpFunctionEnd
"#;

fn main() {
    let words = assemble(TEXT, &Default::default()).unwrap();
    let mut options = DisassembleOptions::default();
    (options.raw_id, options.header, options.indent) = (true, false, false);
    assert_eq!(disassemble(&Module::parse(&words).unwrap(), &options), TEXT);
}

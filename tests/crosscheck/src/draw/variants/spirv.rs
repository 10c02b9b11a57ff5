//! The variants as SPIR-V assembly, since GLSL lacks many of them.

use super::inputs::{Binding, LANES, ROWS, Row};
use super::{Level, Lookup, OFFSET, Shape, Variant};

const START: &str = "
OpCapability Shader
OpCapability ImageQuery
OpCapability MinLod
OpCapability Image1D
OpCapability ImageCubeArray
OpCapability ImageMSArray
OpCapability StorageImageMultisample
OpCapability StorageImageExtendedFormats
%glsl = OpExtInstImport \"GLSL.std.450\"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\" %index";

const TYPES: &str = "
OpDecorate %index BuiltIn LocalInvocationIndex
OpDecorate %rows ArrayStride 16
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
%void = OpTypeVoid
%function = OpTypeFunction %void
%f1 = OpTypeFloat 32
%f2 = OpTypeVector %f1 2
%f3 = OpTypeVector %f1 3
%f4 = OpTypeVector %f1 4
%u1 = OpTypeInt 32 0
%u2 = OpTypeVector %u1 2
%u3 = OpTypeVector %u1 3
%u4 = OpTypeVector %u1 4
%i1 = OpTypeInt 32 1
%i2 = OpTypeVector %i1 2
%i3 = OpTypeVector %i1 3
%zero = OpConstant %f1 0
%zeros = OpConstantNull %f4
%rows = OpTypeRuntimeArray %u4
%block = OpTypeStruct %rows
%to_block = OpTypePointer StorageBuffer %block
%to_row = OpTypePointer StorageBuffer %u4
%to_texel = OpTypePointer Image %u1
%to_index = OpTypePointer Input %u1
%index = OpVariable %to_index Input
%binding0 = OpVariable %to_block StorageBuffer
%binding1 = OpVariable %to_block StorageBuffer";

struct Writer {
    shape: Shape,
    declarations: Vec<String>,
    code: Vec<String>,
}

pub(super) fn shader(shape: Shape, variants: &[Variant]) -> String {
    let (mut writer, images) = (Writer { shape, declarations: Vec::new(), code: Vec::new() }, Binding::images(shape));
    let mut head = format!("{START}\nOpExecutionMode %main LocalSize {LANES} 1 1");
    for binding in 0..2 + images.len() {
        head +=
            &format!("\nOpDecorate %binding{binding} DescriptorSet 0\nOpDecorate %binding{binding} Binding {binding}");
    }
    let layout = format!("{} 2 {} {}", shape.spirv_name(), u8::from(shape.is_array), u8::from(shape.has_samples));
    let kinds = [("stored", "f1", "2 Rg16f"), ("counters", "u1", "2 R32ui"), ("image", "f1", "1 Unknown")];
    let declarations = &mut writer.declarations;
    declarations.extend(kinds.map(|(name, texel, usage)| format!("%{name} = OpTypeImage %{texel} {layout} {usage}")));
    declarations.extend((!shape.has_samples).then(|| "%both = OpTypeSampledImage %image".to_owned()));
    for &binding in images {
        let (number, ty) = (binding as usize, writer.type_of(binding));
        writer.declarations.push(format!("%to{number} = OpTypePointer UniformConstant %{ty}"));
        writer.declarations.push(format!("%binding{number} = OpVariable %to{number} UniformConstant"));
    }
    for (place, &variant) in variants.iter().enumerate() {
        let (result, slot) = (writer.variant(variant, place), writer.row_of(Binding::Results, 1, place * LANES));
        writer.code.push(format!("OpStore {slot} {result}"));
    }
    let (declarations, code) = (writer.declarations.join("\n"), writer.code.join("\n"));
    let start = "%main = OpFunction %void None %function\n%start = OpLabel\n%lane = OpLoad %u1 %index";
    format!("{head}{TYPES}\n{declarations}\n{start}\n{code}\nOpReturn\nOpFunctionEnd\n")
}

impl Writer {
    fn value(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.code.len());
        self.code.push(format!("{name} = Op{instruction}"));
        name
    }

    fn declare(&mut self, instruction: String) -> String {
        let name = format!("%c{}", self.declarations.len());
        self.declarations.push(format!("{name} = Op{instruction}"));
        name
    }

    fn number(&mut self, number: usize) -> String {
        self.declare(format!("Constant %u1 {number}"))
    }

    fn type_of(&self, binding: Binding) -> &'static str {
        match binding {
            Binding::Stored => "stored",
            Binding::Counters => "counters",
            _ if self.shape.has_samples => "image",
            _ => "both",
        }
    }

    fn handle(&mut self, binding: Binding) -> String {
        self.value(format!("Load %{} %binding{}", self.type_of(binding), binding as usize))
    }

    /// The colours, without their sampler.
    fn bare(&mut self) -> String {
        let handle = self.handle(Binding::Colors);
        if self.shape.has_samples { handle } else { self.value(format!("Image %image {handle}")) }
    }

    /// Points to a buffer's row at `stride` times the lane, plus `first`.
    fn row_of(&mut self, buffer: Binding, stride: usize, first: usize) -> String {
        let [stride, first, member] = [stride, first, 0].map(|number| self.number(number));
        let start = self.value(format!("IMul %u1 %lane {stride}"));
        let row = self.value(format!("IAdd %u1 {start} {first}"));
        self.value(format!("AccessChain %to_row %binding{} {member} {row}", buffer as usize))
    }

    /// Some words of a row, as floats (`f`) or integers (`u`).
    fn operand(&mut self, row: Row, kind: char, words: std::ops::Range<usize>) -> String {
        let pointer = self.row_of(Binding::Operands, ROWS, row as usize);
        let mut all = self.value(format!("Load %u4 {pointer}"));
        if kind == 'f' {
            all = self.value(format!("Bitcast %f4 {all}"));
        }
        self.value(match words.len() {
            1 => format!("CompositeExtract %{kind}1 {all} {}", words.start),
            count => format!("VectorShuffle %{kind}{count} {all} {all} {}", list(words)),
        })
    }

    /// Gives four integers.
    fn variant(&mut self, variant: Variant, place: usize) -> String {
        let (shape, zero) = (self.shape, self.number(0));
        let (texel, sample) = (self.operand(Row::Texel, 'u', 0..shape.indices()), self.operand(Row::Texel, 'u', 3..4));
        let floats = match variant {
            Variant::Lookup(lookup) => self.lookup(lookup),
            Variant::Lod => self.operand(Row::Lod, 'f', 0..4),
            Variant::Fetch => {
                let (image, option) = (self.bare(), if shape.has_samples { "Sample" } else { "Lod" });
                let [texel, last] = [0..shape.indices(), 3..4].map(|words| self.operand(Row::Fetched, 'u', words));
                self.value(format!("ImageFetch %f4 {image} {texel} {option} {last}"))
            }
            Variant::Replace => {
                let (image, new) = (self.handle(Binding::Stored), self.operand(Row::Scalars, 'f', 0..4));
                let option = if shape.has_samples { format!("Sample {sample}") } else { String::new() };
                let old = self.value(format!("ImageRead %f4 {image} {texel} {option}"));
                self.code.push(format!("OpImageWrite {image} {texel} {new} {option}"));
                old
            }
            Variant::Size => {
                let (image, level) = (self.bare(), self.operand(Row::Fetched, 'u', 3..4));
                let count = shape.axes() + usize::from(shape.is_array);
                let (size, levels) = match shape.has_samples {
                    true => (self.value(format!("ImageQuerySize %u{count} {image}")), zero.clone()),
                    false => (
                        self.value(format!("ImageQuerySizeLod %u{count} {image} {level}")),
                        self.value(format!("ImageQueryLevels %u1 {image}")),
                    ),
                };
                return self.value(format!("CompositeConstruct %u4 {size} {} {levels}", list(vec![&zero; 3 - count])));
            }
            Variant::Atomic(_, name) => {
                let [seed, expected] = [0..1, 1..2].map(|words| self.operand(Row::Atomic, 'u', words));
                let (factor, device) = (self.number(2 * place + 1), self.number(1));
                let (data, sample) =
                    (self.value(format!("IMul %u1 {seed} {factor}")), if shape.has_samples { &sample } else { &zero });
                let pointer = self.value(format!(
                    "ImageTexelPointer %to_texel %binding{} {texel} {sample}",
                    Binding::Counters as usize
                ));
                let rest = if name == "CompareExchange" { format!("{zero} {data} {expected}") } else { data };
                let old = self.value(format!("Atomic{name} %u1 {pointer} {device} {zero} {rest}"));
                return self.value(format!("CompositeConstruct %u4 {old} {zero} {zero} {zero}"));
            }
        };
        self.value(format!("Bitcast %u4 {floats}"))
    }

    fn lookup(&mut self, lookup: Lookup) -> String {
        let (shape, both) = (self.shape, self.handle(lookup.binding()));
        let axes = shape.axes() + usize::from(shape.is_cube());
        let coordinate = self.operand(Row::Coordinate, 'f', 0..axes + usize::from(shape.is_array));
        let [bias, level, least, reference] = [0, 1, 2, 3].map(|at| self.operand(Row::Scalars, 'f', at..at + 1));
        let mut options = Vec::new();
        match lookup.level {
            _ if lookup.gathers => {}
            Level::Given => options.push(("Lod", level)),
            Level::Zero => options.push(("Lod", "%zero".to_owned())),
            _ => {
                let bias = if lookup.level == Level::Biased { &bias } else { "%zero" };
                let factor = self.value(format!("ExtInst %f1 %glsl Exp2 {bias}"));
                let gradients = [Row::Across, Row::Down].map(|row| {
                    let (change, times) =
                        (self.operand(row, 'f', 0..axes), if axes > 1 { "VectorTimesScalar" } else { "FMul" });
                    self.value(format!("{times} %f{axes} {change} {factor}"))
                });
                options.push(("Grad", list(gradients)));
            }
        }
        if lookup.offsets {
            let parts = list(OFFSET[..axes].iter().map(|texels| self.declare(format!("Constant %i1 {texels}"))));
            options.push((
                "ConstOffset",
                if axes > 1 { self.declare(format!("ConstantComposite %i{axes} {parts}")) } else { parts },
            ));
        }
        options.extend((lookup.clamps && !lookup.gathers).then_some(("MinLod", least)));
        let (names, values): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        let (options, channel) =
            (format!("{} {}", names.join("|"), list(values)), self.number(lookup.mask.ilog2() as usize));
        let result = self.value(match (lookup.gathers, lookup.compares) {
            (true, true) => format!("ImageDrefGather %f4 {both} {coordinate} {reference} {options}"),
            (true, false) => format!("ImageGather %f4 {both} {coordinate} {channel} {options}"),
            (false, true) => format!("ImageSampleDrefExplicitLod %f1 {both} {coordinate} {reference} {options}"),
            (false, false) => format!("ImageSampleExplicitLod %f4 {both} {coordinate} {options}"),
        });
        self.value(match lookup.compares && !lookup.gathers {
            true => format!("CompositeInsert %f4 {result} %zeros 0"),
            false => format!(
                "VectorShuffle %f4 {result} %zeros {}",
                list(lookup.channels().into_iter().chain([4; 4]).take(4))
            ),
        })
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

//! What a host needs to know of a module: its entry points and their resources.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::binary::decode_number;
use crate::decorations::Decorations;
use crate::text::NumberType;
use crate::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, Id, ImageFormat, Instruction,
    MemoryModel, Module, Op, StorageClass, Version,
};

/// The interface of a module. Lists are sorted, and nothing in them depends on how ids are numbered.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    /// The version of SPIR-V.
    pub version: Version,
    /// The operands of `OpMemoryModel`.
    pub memory_model: Option<(AddressingModel, MemoryModel)>,
    /// The declared capabilities.
    pub capabilities: Vec<Capability>,
    /// The declared extensions.
    pub extensions: Vec<String>,
    /// The entry points, in the module's order.
    pub entry_points: Vec<EntryPoint>,
    /// The resources, by set and binding.
    pub bindings: Vec<Binding>,
    /// The blocks of push constants.
    pub push_constants: Vec<Variable>,
    /// The specialization constants, by id.
    pub spec_constants: Vec<SpecConstant>,
}

/// One entry point.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Its stage.
    pub model: ExecutionModel,
    /// The size of its workgroups, if the module gives it.
    pub workgroup_size: Option<[Length; 3]>,
    /// Its inputs, by location and then by built-in. A compute shader has none: no stage comes before it.
    pub inputs: Vec<Varying>,
    /// Its outputs, in the same order.
    pub outputs: Vec<Varying>,
    /// A kernel's parameters.
    pub parameters: Vec<Variable>,
}

/// The length of an array, or one dimension of a workgroup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// A constant.
    Fixed(u64),
    /// The specialization constant with this id and default.
    #[allow(missing_docs)]
    Specialized { id: u32, default: u64 },
    /// An expression of specialization constants.
    Computed,
    /// Whatever the host binds.
    Unbounded,
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(length) => write!(f, "{length}"),
            Self::Specialized { id, default } => write!(f, "{default} (constant {id})"),
            Self::Computed => f.write_str("specialized"),
            Self::Unbounded => f.write_str("unbounded"),
        }
    }
}

/// A variable, a parameter or a member.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Variable {
    /// Its offset in bytes, if it is a member that has one.
    pub offset: Option<u32>,
    /// Its debug name, or nothing.
    pub name: String,
    /// Its type, such as `array<vec4<f32>, 8>`.
    pub type_name: String,
    /// Its size in bytes, if offsets and strides give it one. A runtime array counts as empty.
    pub size: Option<u64>,
    /// The members of a block.
    pub members: Vec<Variable>,
}

/// An input or an output.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Varying {
    /// What it is, if it is a built-in. A block of built-ins has a `Varying` for each.
    pub built_in: Option<BuiltIn>,
    /// Its location, or that of its first member.
    pub location: Option<u32>,
    /// Its first component in that location.
    pub component: u32,
    /// Its name and type.
    pub variable: Variable,
}

/// A resource.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding in that set.
    pub binding: u32,
    /// What kind of descriptor it takes.
    pub kind: DescriptorKind,
    /// How many, if it is an array of them.
    pub count: Option<Length>,
    /// Whether the module may read it.
    pub readable: bool,
    /// Whether the module may write it.
    pub writable: bool,
    /// Its name, and the type of one of them.
    pub variable: Variable,
}

/// Vulkan's types of descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
    Other,
}

/// A constant that the host can set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The id by which it is set.
    pub id: u32,
    /// Its name and type.
    pub variable: Variable,
    /// Its value unless it is set.
    pub default: Scalar,
}

/// The value of a scalar constant.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

/// How far types are followed, since an invalid module's may be cyclic.
const DEEPEST: u32 = 32;

/// The interface of `module`. It need not be valid: what makes no sense is left out.
pub fn reflect(module: &Module) -> Reflection {
    let (mut decorations, mut names) = (Decorations::default(), FxHashMap::default());
    let globals = module.instructions().take_while(|instruction| instruction.op() != Op::Function);
    let all = |op| globals.clone().filter(move |instruction| instruction.op() == op);
    for instruction in globals.clone() {
        match instruction.op() {
            Op::Name => _ = names.insert((instruction.id(0), None), instruction),
            Op::MemberName => _ = names.insert((instruction.id(0), Some(instruction.arg(1))), instruction),
            op if op.is_annotation() => decorations.add(instruction),
            _ => {}
        }
    }
    // Too many decorations from groups are the validator's to report.
    _ = decorations.finish();
    let reflector = Reflector { module, decorations, names };
    let modes: Vec<_> = all(Op::ExecutionMode).chain(all(Op::ExecutionModeId)).collect();
    let is_pushed = |variable: &Instruction| StorageClass(variable.arg(0)) == StorageClass::PushConstant;
    let constants = globals.clone().filter(|instruction| instruction.op().is_spec_constant());
    let mut reflection = Reflection {
        version: module.header().version,
        memory_model: all(Op::MemoryModel)
            .next()
            .map(|model| (AddressingModel(model.arg(0)), MemoryModel(model.arg(1)))),
        capabilities: all(Op::Capability).map(|capability| Capability(capability.arg(0))).collect(),
        extensions: all(Op::Extension).map(|extension| extension.string(0).0.into_owned()).collect(),
        entry_points: all(Op::EntryPoint).map(|entry| reflector.entry_point(entry, &modes)).collect(),
        bindings: all(Op::Variable).filter_map(|variable| reflector.binding(variable)).collect(),
        push_constants: all(Op::Variable).filter(is_pushed).filter_map(|variable| reflector.pushed(variable)).collect(),
        spec_constants: reflector.spec_constants(constants),
    };
    reflection.capabilities.sort();
    reflection.capabilities.dedup();
    reflection.extensions.sort();
    reflection.extensions.dedup();
    reflection.bindings.sort_by(|a, b| (a.set, a.binding, &a.variable).cmp(&(b.set, b.binding, &b.variable)));
    reflection.push_constants.sort();
    reflection
}

struct Reflector<'m, 'a> {
    module: &'m Module<'a>,
    decorations: Decorations<'a>,
    names: FxHashMap<(Id, Option<u32>), Instruction<'a>>,
}

impl<'a> Reflector<'_, 'a> {
    fn name(&self, id: Id, member: Option<u32>) -> String {
        let name = self.names.get(&(id, member)).map(|name| name.string(1 + usize::from(member.is_some())).0);
        name.unwrap_or_default().into_owned()
    }

    fn pointee(&self, variable: Id) -> Option<Instruction<'a>> {
        self.module.def(self.module.def(self.module.type_of(variable)?)?.id(1))
    }

    fn element(&self, ty: Instruction<'a>) -> Option<Instruction<'a>> {
        self.module.def(ty.id(0)).filter(|_| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray))
    }

    fn innermost(&self, ty: Instruction<'a>) -> Instruction<'a> {
        std::iter::successors(Some(ty), |ty| self.element(*ty)).take(DEEPEST as usize).last().unwrap_or(ty)
    }

    fn length(&self, constant: Id) -> Length {
        // Adding zero is how a specialization constant changes its signedness.
        let is_zero = |id| self.module.def(id).is_some_and(|def| def.op() == Op::Constant && def.args() == [0]);
        let constant =
            match self.module.def(constant).filter(|def| def.op() == Op::SpecConstantOp).map(Instruction::args) {
                Some(&[op, value, addend]) if op == Op::IAdd.0.into() && is_zero(Id(addend)) => Id(value),
                _ => constant,
            };
        let Some(def) = self.module.def(constant) else { return Length::Computed };
        match (def.op(), self.decorations.value(constant, None, Decoration::SpecId)) {
            (Op::SpecConstant, Some(id)) => Length::Specialized { id, default: decode_number(def.args()) },
            (Op::Constant | Op::SpecConstant, _) => Length::Fixed(decode_number(def.args())),
            _ => Length::Computed,
        }
    }

    fn entry_point(&self, entry: Instruction<'a>, modes: &[Instruction]) -> EntryPoint {
        let ((name, interface), model) = (entry.string(2), ExecutionModel(entry.arg(0)));
        let varyings = |storage: StorageClass| {
            let variables = interface.iter().filter_map(|id| self.module.def(Id(*id)));
            let variables = variables.filter(|variable| variable.op() == Op::Variable && variable.arg(0) == storage.0);
            let mut varyings: Vec<_> =
                variables.filter_map(|variable| self.varyings(variable.result()?)).flatten().collect();
            varyings.sort();
            varyings.dedup();
            varyings
        };
        let function =
            self.module.def(entry.id(1)).into_iter().flat_map(|def| self.module.instructions_from(def).skip(1));
        let parameters = function.take_while(|next| matches!(next.op(), Op::FunctionParameter | Op::Line | Op::NoLine));
        let parameter = |def: Instruction| {
            Some(self.variable(self.name(def.result()?, None), self.module.def(def.result_type()?)?))
        };
        EntryPoint {
            name: name.into_owned(),
            model,
            workgroup_size: self.workgroup_size(entry.id(1), modes).filter(|_| model.is_compute_like()),
            inputs: if model == ExecutionModel::GLCompute { Vec::new() } else { varyings(StorageClass::Input) },
            outputs: varyings(StorageClass::Output),
            parameters: parameters.filter_map(parameter).collect(),
        }
    }

    /// A constant that is the WorkgroupSize built-in overrides the execution modes.
    fn workgroup_size(&self, function: Id, modes: &[Instruction]) -> Option<[Length; 3]> {
        let built_ins = self.decorations.all().iter().filter(|decorated| decorated.decoration == Decoration::BuiltIn);
        let sizes = built_ins.filter(|decorated| BuiltIn(decorated.value) == BuiltIn::WorkgroupSize);
        let constant =
            sizes.filter_map(|decorated| self.module.def(decorated.target)).find(|def| def.op().is_constant());
        let by_constant = constant.map(|size| match size.op() {
            op if op.is_replicate() => [self.length(size.id(0)); 3],
            op if op.is_composite_constant() => [0, 1, 2].map(|axis| self.length(size.id(axis))),
            _ => [Length::Computed; 3],
        });
        let by_mode = |mode: &Instruction| match ExecutionMode(mode.arg(1)) {
            ExecutionMode::LocalSize => Some([2, 3, 4].map(|axis| Length::Fixed(mode.arg(axis).into()))),
            ExecutionMode::LocalSizeId => Some([2, 3, 4].map(|axis| self.length(mode.id(axis)))),
            _ => None,
        };
        by_constant.or_else(|| modes.iter().filter(|mode| mode.id(0) == function).find_map(by_mode))
    }

    fn varyings(&self, id: Id) -> Option<Vec<Varying>> {
        let ty = self.pointee(id)?;
        let block = self.innermost(ty);
        let block_id = block.result()?;
        let varying = |target, member, variable| Varying {
            built_in: self.decorations.value(target, member, Decoration::BuiltIn).map(BuiltIn),
            location: self.decorations.value(target, member, Decoration::Location),
            component: self.decorations.value(target, member, Decoration::Component).unwrap_or(0),
            variable,
        };
        if self.decorations.find(block_id, Some(0), Decoration::BuiltIn).is_some() {
            return Some(
                (0..).zip(self.members(block)).map(|(index, member)| varying(block_id, Some(index), member)).collect(),
            );
        }
        let mut whole = varying(id, None, self.variable(self.name(id, None), ty));
        whole.location = whole.location.or(self.decorations.value(block_id, Some(0), Decoration::Location));
        Some(vec![whole])
    }

    fn pushed(&self, variable: Instruction) -> Option<Variable> {
        Some(self.variable(self.name(variable.result()?, None), self.pointee(variable.result()?)?))
    }

    fn binding(&self, variable: Instruction<'a>) -> Option<Binding> {
        use DescriptorKind::*;
        let id = variable.result()?;
        let (binding, ty) = (self.decorations.value(id, None, Decoration::Binding)?, self.pointee(id)?);
        let resource = self.innermost(ty);
        let (resource_id, is_storage) = (resource.result()?, resource.arg(5) == 2);
        let kind = match (resource.op(), Dim(resource.arg(1))) {
            (Op::TypeSampler, _) => Sampler,
            (Op::TypeSampledImage, _) if self.module.def(resource.id(0))?.arg(1) == Dim::Buffer.0 => UniformTexelBuffer,
            (Op::TypeSampledImage, _) => CombinedImageSampler,
            (Op::TypeImage, Dim::SubpassData) => InputAttachment,
            (Op::TypeImage, Dim::Buffer) => {
                if is_storage {
                    StorageTexelBuffer
                } else {
                    UniformTexelBuffer
                }
            }
            (Op::TypeImage, _) => {
                if is_storage {
                    StorageImage
                } else {
                    SampledImage
                }
            }
            (Op::TypeAccelerationStructureKHR, _) => AccelerationStructure,
            (Op::TypeStruct, _) if self.decorations.has(resource_id, Decoration::BufferBlock) => StorageBuffer,
            _ if StorageClass(variable.arg(0)) == StorageClass::StorageBuffer => StorageBuffer,
            _ if StorageClass(variable.arg(0)) == StorageClass::Uniform => UniformBuffer,
            _ => Other,
        };
        let members = if resource.op() == Op::TypeStruct { resource.args().len() as u32 } else { 0 };
        let has = |decoration| {
            let on_member = |member| self.decorations.find(resource_id, Some(member), decoration).is_some();
            self.decorations.has(id, decoration) || members > 0 && (0..members).all(on_member)
        };
        Some(Binding {
            set: self.decorations.value(id, None, Decoration::DescriptorSet).unwrap_or(0),
            binding,
            kind,
            count: self
                .element(ty)
                .map(|_| if ty.op() == Op::TypeArray { self.length(ty.id(1)) } else { Length::Unbounded }),
            readable: !has(Decoration::NonReadable),
            writable: matches!(kind, StorageBuffer | StorageImage | StorageTexelBuffer | Other)
                && !has(Decoration::NonWritable),
            variable: self.variable(self.name(id, None), self.element(ty).unwrap_or(ty)),
        })
    }

    /// Declarations with one id, size and default are one constant to the host. The first that has a name stands for it.
    fn spec_constants(&self, constants: impl Iterator<Item = Instruction<'a>>) -> Vec<SpecConstant> {
        let keyed = constants.filter_map(|def| {
            let (constant, ty) = (self.spec_constant(def)?, self.module.def(def.result_type()?)?);
            Some(((constant.id, def.op(), ty.op(), ty.arg(0), def.args()), constant))
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_by_key(|(key, constant)| (*key, constant.variable.name.is_empty()));
        keyed.dedup_by_key(|(key, _)| *key);
        keyed.into_iter().map(|(_, constant)| constant).collect()
    }

    fn spec_constant(&self, constant: Instruction<'a>) -> Option<SpecConstant> {
        let (result, ty) = (constant.result()?, self.module.def(constant.result_type()?)?);
        let id = self.decorations.value(result, None, Decoration::SpecId)?;
        let bits = decode_number(constant.args());
        let default = match NumberType::of(ty.op(), ty.args()) {
            Some(NumberType::Float(format)) => Scalar::Float(format.value(bits)),
            Some(ty @ NumberType::Integer { signed: true, .. }) => Scalar::Signed(ty.extend(bits).cast_signed()),
            Some(_) => Scalar::Unsigned(bits),
            None => Scalar::Bool(constant.op() == Op::SpecConstantTrue),
        };
        Some(SpecConstant { id, variable: self.variable(self.name(result, None), ty), default })
    }

    fn variable(&self, name: String, ty: Instruction<'a>) -> Variable {
        let size = (ty.op() == Op::TypeStruct).then(|| self.size(ty, None, DEEPEST)).flatten();
        Variable { offset: None, name, type_name: self.type_name(ty, DEEPEST), size, members: self.members(ty) }
    }

    fn members(&self, structure: Instruction<'a>) -> Vec<Variable> {
        let Some(id) = structure.result().filter(|_| structure.op() == Op::TypeStruct) else { return Vec::new() };
        let member = |(index, ty): (u32, &u32)| {
            let (ty, offset) = (self.module.def(Id(*ty))?, self.decorations.value(id, Some(index), Decoration::Offset));
            let (name, size) =
                (self.name(id, Some(index)), offset.and_then(|_| self.size(ty, Some((id, index)), DEEPEST)));
            Some(Variable { offset, name, type_name: self.type_name(ty, DEEPEST), size, members: Vec::new() })
        };
        (0..).zip(structure.args()).filter_map(member).collect()
    }

    /// `member` is the structure and index that say how a matrix is laid out.
    fn size(&self, ty: Instruction<'a>, member: Option<(Id, u32)>, depth: u32) -> Option<u64> {
        let (id, depth) = (ty.result()?, depth.checked_sub(1)?);
        match ty.op() {
            Op::TypeInt | Op::TypeFloat => Some((ty.arg(0) / 8).into()),
            Op::TypeVector => self.size(self.module.def(ty.id(0))?, None, depth)?.checked_mul(ty.arg(1).into()),
            Op::TypeMatrix => {
                let of_member =
                    |decoration| member.and_then(|(id, index)| self.decorations.value(id, Some(index), decoration));
                let vectors =
                    if of_member(Decoration::RowMajor).is_some() { self.module.def(ty.id(0))? } else { ty }.arg(1);
                Some(u64::from(vectors) * u64::from(of_member(Decoration::MatrixStride)?))
            }
            Op::TypeArray => match self.length(ty.id(1)) {
                Length::Fixed(length) | Length::Specialized { default: length, .. } => {
                    length.checked_mul(self.decorations.value(id, None, Decoration::ArrayStride)?.into())
                }
                _ => None,
            },
            Op::TypeRuntimeArray => Some(0),
            Op::TypeStruct => {
                let offsets =
                    self.decorations.of(id).iter().filter(|decorated| decorated.decoration == Decoration::Offset);
                let last = offsets.max_by_key(|decorated| decorated.value)?;
                let ty = self.module.def(ty.id(last.member? as usize))?;
                self.size(ty, Some((id, last.member?)), depth)?.checked_add(last.value.into())
            }
            op => op.is_pointer_type().then_some(8),
        }
    }

    fn type_name(&self, ty: Instruction<'a>, depth: u32) -> String {
        let inner = |index| match self.module.def(ty.id(index)).filter(|_| depth > 0) {
            Some(inner) => self.type_name(inner, depth - 1),
            None => "?".to_owned(),
        };
        match (ty.op(), NumberType::of(ty.op(), ty.args())) {
            (_, Some(NumberType::Float(format))) if format.encoding.is_some() => format.name.to_owned(),
            (Op::TypeFloat, _) => format!("f{}", ty.arg(0)),
            (Op::TypeInt, _) => format!("{}{}", if ty.arg(1) == 0 { 'u' } else { 'i' }, ty.arg(0)),
            (Op::TypeVector, _) => format!("vec{}<{}>", ty.arg(1), inner(0)),
            (Op::TypeMatrix, _) => format!("mat{}<{}>", ty.arg(1), inner(0)),
            (Op::TypeArray, _) => format!("array<{}, {}>", inner(0), self.length(ty.id(1))),
            (Op::TypeRuntimeArray, _) => format!("array<{}>", inner(0)),
            (Op::TypePointer, _) => format!("ptr<{}, {}>", StorageClass(ty.arg(0)), inner(1)),
            (Op::TypeStruct, _) => {
                format!("struct {}", self.name(ty.result().unwrap_or(Id(0)), None)).trim_end().to_owned()
            }
            (Op::TypeSampledImage, _) => format!("sampled_{}", inner(0)),
            (Op::TypeImage, _) => {
                let traits = [(2, ", depth"), (3, ", arrayed"), (4, ", multisampled")];
                let traits: String =
                    traits.iter().filter(|(index, _)| ty.arg(*index) == 1).map(|(_, name)| *name).collect();
                let format = Some(ImageFormat(ty.arg(6))).filter(|format| *format != ImageFormat::Unknown);
                format!(
                    "image<{}, {}{traits}{}>",
                    Dim(ty.arg(1)),
                    inner(0),
                    format.map_or(String::new(), |format| format!(", {format}"))
                )
            }
            (Op::TypeVoid | Op::TypeBool | Op::TypeSampler, _) => {
                ty.op().to_string().trim_start_matches("OpType").to_lowercase()
            }
            (op, _) => op.to_string(),
        }
    }
}

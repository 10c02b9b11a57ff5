//! A stage's inputs or outputs, taken apart into scalars, each with its location or its built-in meaning.

use std::ops::Range;

use opsmith_ir::{
    AddressSpace, Annotation, Attribute, Constant, Diagnostic, Function, GlobalId, Inst, Module, Op, OpaqueOperand,
    Pool, Position, Signedness, Type, TypeData, Value,
};
use opsmith_job::Numeric;
use opsmith_spirv::{BuiltIn, Decoration};
use smallvec::SmallVec;

/// For [`Interface::refusal`].
pub const REFUSED: &str = "{} cannot be compiled for AMD";
/// How many locations there are. It is also the most parameters that a vertex has.
pub const LOCATIONS: u32 = 32;
/// The most elements of composites in one interface.
const MAX_ELEMENTS: u32 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// A location and one of its four dwords.
    Location(u32, u32),
    /// A built-in and one of its scalars.
    BuiltIn(BuiltIn, u32),
}

/// Where in a pixel an input is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Spot {
    #[default]
    Center,
    Centroid,
    Sample,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Interpolation {
    pub is_flat: bool,
    pub is_linear: bool,
    pub spot: Spot,
}

/// One scalar of a variable.
#[derive(Debug, Clone, Copy)]
pub struct Leaf {
    pub global: GlobalId,
    pub offset: u32,
    pub ty: Type,
    pub is_signed: bool,
    pub slot: Slot,
    /// The location at which its vector starts, and that vector's length.
    pub vector: (u32, u32),
    pub interpolation: Interpolation,
    /// Whether the shader may access it.
    pub is_used: bool,
}

/// What decorations say of a variable or a member, and so of all that it holds.
#[derive(Clone, Copy, Default)]
struct Context {
    builtin: Option<BuiltIn>,
    component: u32,
    is_signed: bool,
    interpolation: Interpolation,
}

struct Flattener<'a> {
    pool: &'a Pool,
    global: GlobalId,
    leaves: &'a mut Vec<Leaf>,
    location: Option<u32>,
    /// The next scalar of the current built-in.
    index: u32,
    elements: u32,
}

pub struct Interface {
    pub leaves: Vec<Leaf>,
    /// The name and position of each global.
    declarations: Vec<(GlobalId, String, Position)>,
}

impl Interface {
    pub fn of(module: &Module, space: AddressSpace) -> Result<Self, Diagnostic> {
        let (pool, entry) = (&module.pool, &module.entry_points[0]);
        let function = &module.functions[entry.function];
        let mut accessed = Vec::new();
        function.walk(Function::BODY, &mut |inst| {
            if function[inst].op != Op::Chain {
                let pointers = all_operands(pool, function, inst)
                    .into_iter()
                    .filter(|&it| pool.space(function.type_of(pool, it)) == Some(space));
                accessed.extend(pointers.filter_map(|pointer| reach(pool, function, pointer)));
            }
        });
        let mut interface = Self { leaves: Vec::new(), declarations: Vec::new() };
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space == space) {
            let ranges = || accessed.iter().filter(move |(other, _)| *other == id).map(|(_, range)| range);
            if !entry.interface.contains(&id) && ranges().next().is_none() {
                continue;
            }
            let block = if let TypeData::Struct(block) = pool[global.ty] { pool[block].name.as_ref() } else { None };
            let name = global.name.iter().chain(block).find(|name| !name.is_empty());
            let name = name.map_or("a variable".to_owned(), |name| format!("`{name}`"));
            let first = interface.leaves.len();
            let mut flattener =
                Flattener { pool, global: id, leaves: &mut interface.leaves, location: None, index: 0, elements: 0 };
            let flattened =
                flattener.declaration(global.ty, 0, Context::default(), &global.decorations, global.signedness);
            flattened.map_err(|cause| Diagnostic::new(global.position, format!("{name} {cause}")))?;
            for leaf in &mut interface.leaves[first..] {
                leaf.is_used = global.initializer.is_some() || ranges().any(|range| range.contains(&leaf.offset));
            }
            interface.declarations.push((id, name, global.position));
        }
        Ok(interface)
    }

    pub fn used(&self) -> impl Iterator<Item = &Leaf> {
        self.leaves.iter().filter(|leaf| leaf.is_used)
    }

    pub fn at(&self, slot: Slot) -> Option<&Leaf> {
        self.leaves.iter().find(|leaf| leaf.slot == slot)
    }

    /// The scalars of a built-in, if the shader uses any of them.
    pub fn builtin(&self, builtin: BuiltIn) -> Vec<Leaf> {
        let all = || self.leaves.iter().filter(|leaf| matches!(leaf.slot, Slot::BuiltIn(other, _) if other == builtin));
        if all().any(|leaf| leaf.is_used) { all().copied().collect() } else { Vec::new() }
    }

    /// A diagnostic at the declaration of `leaf`, whose description takes the place of `{}` in `message`.
    pub fn refusal(&self, leaf: &Leaf, message: &str) -> Diagnostic {
        let declaration = self.declarations.iter().find(|(id, ..)| *id == leaf.global);
        let (name, position) = declaration.map_or(("", Position::Unknown), |(_, name, position)| (name, *position));
        let description = match (leaf.slot, leaf.vector) {
            (Slot::BuiltIn(builtin, _), _) => format!("the built-in {builtin}"),
            (_, (location, len)) => {
                let kind = if leaf.ty.is_float() { 'f' } else { ['u', 'i'][usize::from(leaf.is_signed)] };
                let count = if len > 1 { format!("x{len}") } else { String::new() };
                format!("{name} ({kind}{}{count} at location {location})", leaf.ty.bits())
            }
        };
        Diagnostic::new(position, message.replacen("{}", &description, 1))
    }
}

/// An instruction's operands, with the constants that an opaque one keeps to itself.
pub fn all_operands(pool: &Pool, function: &Function, inst: Inst) -> SmallVec<[Value; 4]> {
    let mut values = function.operands(inst).iter().copied();
    let Attribute::Opaque(id) = function[inst].attribute else { return values.collect() };
    let value = |operand: &OpaqueOperand| match *operand {
        OpaqueOperand::Constant(constant, _) => Some(constant),
        OpaqueOperand::Value(_) => values.next(),
        _ => None,
    };
    pool[id].operands.iter().filter_map(value).collect()
}

/// The global that `pointer` points into, and the bytes of it that it may reach.
pub fn reach(pool: &Pool, function: &Function, pointer: Value) -> Option<(GlobalId, Range<u32>)> {
    let (mut steps, mut root) = (Vec::new(), pointer);
    while let Some(step) = function.producer(root).filter(|&step| function[step].op == Op::Chain) {
        steps.push(step);
        root = function.operands(step)[0];
    }
    let &Constant::Global(global) = pool.get(root)? else { return None };
    let mut bytes = 0..u32::MAX;
    for &step in steps.iter().rev() {
        let Attribute::Type(mut ty) = function[step].attribute else { break };
        for &index in &function.operands(step)[1..] {
            let Some(index) = pool.bits(index).map(|index| index as u32) else { return Some((global, bytes)) };
            let start = bytes.start.saturating_add(pool.element_offset(ty, index));
            ty = pool.declared_element(ty, index)?;
            bytes = start..start.saturating_add(pool.layout(ty).size);
        }
    }
    Some((global, bytes))
}

impl Flattener<'_> {
    fn declaration(
        &mut self,
        ty: Type,
        offset: u32,
        mut context: Context,
        decorations: &[Annotation],
        sign: Signedness,
    ) -> Result<(), String> {
        (context.is_signed, context.component) = (sign == Signedness::Signed, 0);
        for decoration in decorations {
            let word = if let Some(&OpaqueOperand::Word(word)) = decoration.operands.first() { word } else { 0 };
            match Decoration(decoration.kind) {
                Decoration::Location => self.location = Some(word),
                Decoration::Component => context.component = word.min(3),
                Decoration::BuiltIn => (context.builtin, self.index) = (Some(BuiltIn(word)), 0),
                Decoration::Flat => context.interpolation.is_flat = true,
                Decoration::NoPerspective => context.interpolation.is_linear = true,
                Decoration::Centroid => context.interpolation.spot = Spot::Centroid,
                Decoration::Sample => context.interpolation.spot = Spot::Sample,
                Decoration::Index if word == 0 => {}
                Decoration::Index => {
                    return Err("is a second source for blending, which cannot be compiled for AMD".to_owned());
                }
                Decoration::Invariant
                | Decoration::RelaxedPrecision
                | Decoration::UserSemantic
                | Decoration::UserTypeGOOGLE => {}
                _ => return Err(format!("has the decoration {}, which cannot be compiled for AMD", decoration.name)),
            }
        }
        self.add(ty, offset, context)
    }

    fn add(&mut self, ty: Type, offset: u32, context: Context) -> Result<(), String> {
        let pool = self.pool;
        self.elements += 1;
        if self.elements > MAX_ELEMENTS {
            return Err(format!("has more than {MAX_ELEMENTS} elements"));
        } else if pool.component(ty).is_scalar() {
            return self.vector(ty, offset, context);
        }
        for index in 0..pool.element_count(ty).ok_or("has a type that cannot pass between stages")? {
            let offset = offset.saturating_add(pool.element_offset(ty, index));
            if let TypeData::Struct(id) = pool[ty] {
                let member = &pool[id].members[index as usize];
                self.declaration(member.ty, offset, context, &member.decorations, member.signedness)?;
            } else {
                self.add(pool.declared_element(ty, index).unwrap_or(ty), offset, context)?;
            }
        }
        Ok(())
    }

    fn vector(&mut self, ty: Type, offset: u32, context: Context) -> Result<(), String> {
        let Context { builtin, component, is_signed, interpolation } = context;
        let (scalar, len) = (self.pool.component(ty), u32::from(self.pool.components(ty)));
        let dwords = scalar.bits().div_ceil(32);
        let location = builtin.map(|_| 0).or(self.location).ok_or("has no location")?;
        let next = location.saturating_add((component + len * dwords).div_ceil(4));
        if next > LOCATIONS {
            return Err(format!("reaches location {}, and the last is {}", next - 1, LOCATIONS - 1));
        }
        for index in 0..len {
            let dword = component + index * dwords;
            let slot = builtin
                .map_or(Slot::Location(location + dword / 4, dword % 4), |it| Slot::BuiltIn(it, self.index + index));
            let (global, offset) = (self.global, offset + index * self.pool.layout(scalar).size);
            self.leaves.push(Leaf {
                global,
                offset,
                ty: scalar,
                is_signed,
                slot,
                vector: (location, len),
                interpolation,
                is_used: false,
            });
        }
        self.index += len;
        self.location = self.location.map(|old| if builtin.is_some() { old } else { next });
        Ok(())
    }
}

/// Four channels that pass from a vertex to its fragments. Those below [`LOCATIONS`] are locations.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Varying(pub u8);

impl Varying {
    /// The built-ins that pass in this way, two varyings each.
    const BUILTINS: [BuiltIn; 3] = [BuiltIn::ClipDistance, BuiltIn::CullDistance, BuiltIn::PointCoord];

    /// The varying and the channel of a slot.
    pub fn of(slot: Slot) -> Option<(Self, u8)> {
        let (number, channel) = match slot {
            Slot::Location(location, dword) => (location, dword),
            Slot::BuiltIn(_, 8..) => return None,
            Slot::BuiltIn(builtin, index) => {
                (LOCATIONS + 2 * Self::BUILTINS.iter().position(|&it| it == builtin)? as u32 + index / 4, index % 4)
            }
        };
        Some((Self(number as u8), channel as u8))
    }

    /// Whether the rasterizer makes it, and no vertex shader.
    pub fn is_point_coord(self) -> bool {
        Self::of(Slot::BuiltIn(BuiltIn::PointCoord, 0)) == Some((self, 0))
    }
}

pub fn is_flat(leaf: &Leaf) -> bool {
    leaf.interpolation.is_flat || !leaf.ty.is_float() || leaf.ty.bits() == 64
}

pub fn numeric_of(leaf: &Leaf) -> Numeric {
    if leaf.ty.is_float() { Numeric::Sfloat } else { [Numeric::Uint, Numeric::Sint][usize::from(leaf.is_signed)] }
}

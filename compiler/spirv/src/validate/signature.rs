//! Checks operands and results against the signatures of `grammars/spirv/typing.json`.

use std::fmt;

use super::types::Type;
pub(crate) use super::types::class::{ANY, BOOL, FLOAT, INT, UINT};
pub(crate) use super::types::shape::{COOPERATIVE, MATRIX, SCALAR, VECTOR};
use super::{Checked, Reach, Validator};
use crate::error::one_of;
use crate::generated::typing::STAGES;
use crate::{ExecutionModel, Id, Instruction, InstructionInfo, Kind, Op, Quantity, StorageClass};

#[derive(Debug)]
pub(crate) struct Signature {
    checks: &'static [Check],
    /// What Vulkan adds for the bitwise instructions.
    vulkan: &'static [Check],
    stages: Stages,
}

pub(crate) const fn signature(checks: &'static [Check], vulkan: &'static [Check], stages: Stages) -> Signature {
    Signature { checks, vulkan, stages }
}

pub(crate) type Check = (Part, Test);

/// The type of the result or of an operand, or a type within that.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Part {
    slot: u8,
    step: Step,
}

/// The slot of the result.
pub(crate) const R: u8 = u8::MAX;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Whole,
    Component,
    Element,
    Member(u8),
}

macro_rules! parts {
    ($($name:ident: $step:expr),*) => {$(
        pub(crate) const fn $name(slot: u8) -> Part {
            Part { slot, step: $step }
        }
    )*};
}
parts!(whole: Step::Whole, component: Step::Component, element: Step::Element, first: Step::Member(0), second: Step::Member(1));

#[derive(Debug, Clone, Copy)]
pub(crate) enum Test {
    /// Each field is a set, of which zero admits all. A width is its own bit.
    Class {
        class: u8,
        widths: u8,
        shapes: u8,
        count: u8,
    },
    DeclaredBy(u16),
    Pointer,
    /// A pointer into one of these storage classes.
    In(&'static [u32]),
    /// A structure of two members.
    Pair,
    Length(u32),
    Constant,
    Variable,
    Same(Part),
    Count(Part),
    /// The same count and width.
    Size(Part),
    OtherWidth(Part),
}

pub(crate) const fn class(class: u8, widths: u8, shapes: u8, count: u8) -> Test {
    Test::Class { class, widths, shapes, count }
}

/// A set of execution models.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Stages(pub(crate) u64);

impl Stages {
    pub(crate) const ALL: Self = Self(u64::MAX);

    /// The stages that may use an enumerant.
    pub(crate) fn of(kind: Kind, value: u32) -> Self {
        STAGES.iter().find(|row| (row.0, row.1) == (kind, value)).map_or(Self::ALL, |row| row.2)
    }

    pub(crate) fn contains(self, model: ExecutionModel) -> bool {
        self == Self::ALL || self.models().any(|other| other == model)
    }

    fn models(self) -> impl Iterator<Item = ExecutionModel> {
        let models = Kind::ExecutionModel.enumerants().iter().zip(0..u64::BITS);
        models.filter(move |(_, bit)| self.0 >> bit & 1 == 1).map(|(model, _)| ExecutionModel(model.value))
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_of(self.models()))
    }
}

impl Signature {
    /// Its rules as sentences.
    pub(crate) fn describe(&self, info: &InstructionInfo) -> Vec<String> {
        let stages = (self.stages != Stages::ALL).then(|| format!("it can only be used in the stage {}", self.stages));
        let vulkan = self.vulkan.iter().map(|check| format!("under Vulkan, {}", describe(check, Some(info))));
        self.checks.iter().map(|check| describe(check, Some(info))).chain(vulkan).chain(stages).collect()
    }
}

impl<'a> Validator<'_, 'a> {
    /// Checks the operands of `instruction` from `skip` on as those of `info`.
    #[inline]
    pub(super) fn check_signature(&self, instruction: Instruction<'a>, info: &InstructionInfo, skip: usize) -> Checked {
        let Some(signature) = info.signature else { return Ok(()) };
        if signature.stages != Stages::ALL {
            self.limit(instruction.whole(), info.name, Reach::Only(signature.stages));
        }
        let (result, args) = (self.types.result_of(instruction), instruction.args_from(skip));
        let vulkan = if self.is_vulkan && !self.options.allow_vulkan_32_bit_bitwise { signature.vulkan } else { &[] };
        match self.first_failure(signature.checks, result, args).or_else(|| self.first_failure(vulkan, result, args)) {
            None => Ok(()),
            Some((check, found)) => {
                let spot = if check.0.slot == R {
                    instruction.at_type()
                } else {
                    instruction.at(skip + usize::from(check.0.slot))
                };
                let found = if matches!(check.1, Test::Constant | Test::Variable) {
                    String::new()
                } else {
                    format!(", and here that is {}", found.id)
                };
                Err(spot.fault(format_args!("in {}, {}{found}", info.name, describe(check, Some(info)))))
            }
        }
    }

    #[inline]
    pub(super) fn first_failure<'s>(
        &'s self,
        checks: &'static [Check],
        result: &'s Type,
        args: &[u32],
    ) -> Option<(&'static Check, &'s Type)> {
        for check @ (part, test) in checks {
            let Some(ty) = self.part(*part, result, args) else { continue };
            let other = |other: &Part, test: fn(&Type, &Type) -> bool| {
                self.part(*other, result, args).is_none_or(|other| test(ty, other))
            };
            let op = || self.op_of(Id(args.get(usize::from(part.slot)).copied().unwrap_or(0)));
            let holds = match test {
                Test::Class { class, widths, shapes, count } => {
                    let has_width = ty.width.is_power_of_two() && ty.width & u32::from(*widths) != 0;
                    ty.is(*class, *shapes)
                        && (*widths == 0 || has_width)
                        && (*count == 0 || ty.count == u32::from(*count))
                }
                Test::Same(part) => other(part, |a, b| a.id == b.id),
                Test::Count(part) => other(part, same_count),
                Test::Size(part) => other(part, |a, b| same_count(a, b) && a.width == b.width),
                Test::OtherWidth(part) => other(part, |a, b| {
                    a.width != b.width || (a.is_encoded || b.is_encoded || a.shape == COOPERATIVE) && a.id != b.id
                }),
                Test::DeclaredBy(op) => ty.op == Op(*op),
                Test::Pointer => ty.is_pointer(),
                Test::In(classes) => classes.contains(&ty.storage.0),
                Test::Pair => ty.op == Op::TypeStruct && ty.count == 2,
                Test::Length(length) => ty.count == *length || ty.count == 0,
                Test::Constant => op().is_constant(),
                Test::Variable => op().is_variable(),
            };
            if !holds {
                return Some((check, ty));
            }
        }
        None
    }

    /// There is none for an optional operand that is absent, or for what an untyped pointer points to.
    #[inline(always)]
    fn part<'s>(&'s self, part: Part, result: &'s Type, args: &[u32]) -> Option<&'s Type> {
        let ty = if part.slot == R { result } else { self.types.of(Id(*args.get(usize::from(part.slot))?)) };
        Some(match part.step {
            Step::Whole => ty,
            Step::Component => self.types.get(ty.component),
            Step::Element if ty.is_pointer() && ty.op != Op::TypePointer => return None,
            Step::Element => self.types.get(ty.element),
            Step::Member(index) => self.types.get(Id(*self.members(ty).get(usize::from(index))?)),
        })
    }
}

/// A count that specialization decides matches any.
fn same_count(a: &Type, b: &Type) -> bool {
    (a.shape == COOPERATIVE) == (b.shape == COOPERATIVE) && (a.count == b.count || a.count == 0 || b.count == 0)
}

/// A check as a sentence. Without an instruction, the result is a built-in.
pub(super) fn describe((part, test): &Check, info: Option<&InstructionInfo>) -> String {
    let operand = |part: &Part| match info.and_then(|info| info.args().get(usize::from(part.slot))) {
        Some(operand) if operand.quantity == Quantity::Any => format!("the first {}", operand.title()),
        Some(operand) => operand.title().to_owned(),
        None => "the result".to_owned(),
    };
    let name = |part: &Part| match part.step {
        Step::Whole if info.is_none() => "its type".to_owned(),
        Step::Element if info.is_none() => "its element type".to_owned(),
        Step::Whole => format!("the type of {}", operand(part)),
        Step::Component => format!("the component type of {}", operand(part)),
        Step::Element => format!("the column, element or pointee type of {}", operand(part)),
        Step::Member(index) => format!("the type of member {index} of {}", operand(part)),
    };
    let demand = match test {
        Test::Constant => return format!("{} must be a constant", operand(part)),
        Test::Variable => return format!("{} must be a variable", operand(part)),
        Test::Class { class, widths, shapes, count } => {
            format!("be {}", describe_class(*class, *widths, *shapes, *count))
        }
        Test::DeclaredBy(op) => format!("be an {}", Op(*op)),
        Test::Pointer => "be a pointer".to_owned(),
        Test::In(classes) => format!("be a pointer into {}", one_of(classes.iter().map(|class| StorageClass(*class)))),
        Test::Pair => "be a structure of two members".to_owned(),
        Test::Length(length) => format!("have a length of {length}"),
        Test::Same(other) => format!("be {}", name(other)),
        Test::Count(other) => format!("be as long as {}", name(other)),
        Test::Size(other) => format!("be as long and as wide as {}", name(other)),
        Test::OtherWidth(other) => format!("differ in width from {}", name(other)),
    };
    format!("{} must {demand}", name(part))
}

fn describe_class(class: u8, widths: u8, shapes: u8, count: u8) -> String {
    let integers = if class & INT == UINT { "unsigned integer" } else { "integer" };
    let named =
        |set: u8, names: &[(u8, &str)]| one_of(names.iter().filter(|(bit, _)| set & bit != 0).map(|(_, name)| name));
    let shape = named(
        shapes,
        &[(SCALAR, "scalar"), (VECTOR, "vector"), (MATRIX, "matrix"), (COOPERATIVE, "cooperative matrix")],
    );
    let words = [
        if count == 0 { String::new() } else { format!("{count}-component") },
        named(widths, &[(8, "8-bit"), (16, "16-bit"), (32, "32-bit"), (64, "64-bit")]),
        named(if class == ANY { 0 } else { class }, &[(INT, integers), (FLOAT, "float"), (BOOL, "Boolean")]),
        shape,
    ];
    let phrase = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    format!("{} {phrase}", if phrase.starts_with(['i', 'u', '8']) { "an" } else { "a" })
}

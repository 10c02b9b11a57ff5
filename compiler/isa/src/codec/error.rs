//! Why an instruction cannot be encoded, and what would be legal. The words are only made when they are shown.

use std::fmt;

use crate::generated::symbols::class;
use crate::tables::{Kind, Set, Style, join};
use crate::{Accept, Encoding, Form, Inst, Opcode, OperandInfo, RegFile, Role, Special, Target, Type, WaveSize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Missing,
    Unexpected,
    /// It is not among the things that the operand accepts.
    Class,
    /// A field's value.
    Range,
    Modifier,
    NoSpecial(Special),
    /// It reaches past this many registers.
    Beyond(RegFile, u16),
    Alignment(u8),
    /// Other operands call for this many registers.
    Width(u8),
    TooWide,
    Inexact,
    NoLiteral,
    Tied(Role),
    ConstantBus(u8),
    /// Both halves of a pair read one of this many banks.
    Bank(u8),
    Rule(&'static str),
}

impl Cause {
    /// Whether it is the kind of an operand that does not fit, so that no other register number would.
    pub(crate) fn is_of_kind(self) -> bool {
        matches!(self, Self::Missing | Self::Unexpected | Self::Class | Self::Range | Self::Modifier | Self::NoLiteral)
    }
}

/// Why one encoding does not fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fault {
    pub role: Option<Role>,
    pub cause: Cause,
    /// How far packing came, so that the closest of several encodings can be reported.
    pub progress: u8,
}

impl Fault {
    /// Every operand found its place.
    pub(crate) const PACKED: u8 = 100;
}

/// Why an instruction is not legal on a target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EncodeError {
    target: Target,
    reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reason {
    Unsupported(Opcode, Form, Option<Opcode>),
    Operand(Encoding, Fault),
}

impl EncodeError {
    pub(crate) fn new(fault: Fault, encoding: Encoding, target: Target) -> Self {
        Self { target, reason: Reason::Operand(encoding, fault) }
    }

    pub(super) fn unsupported(inst: &Inst, target: Target) -> Self {
        Self { target, reason: Reason::Unsupported(inst.opcode, inst.form, inst.partner) }
    }

    /// The operand that is at fault, if one is.
    pub fn role(&self) -> Option<Role> {
        if let Reason::Operand(_, fault) = self.reason { fault.role } else { None }
    }
}

impl std::error::Error for EncodeError {}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let processor = self.target.processor;
        match self.reason {
            Reason::Operand(encoding, fault) => f.write_str(&explain(fault, encoding, self.target)),
            Reason::Unsupported(opcode, ..) if !processor.supports(opcode) => {
                write!(f, "{processor} has no {opcode}; it is on {}", opcode.processor_set())
            }
            Reason::Unsupported(opcode, ..) if self.target.encodings(opcode).next().is_none() => {
                write!(f, "{processor} has no {opcode} in wave{}", self.target.wave.lanes())
            }
            Reason::Unsupported(opcode, form, Some(partner)) => {
                write!(f, "{processor} cannot issue {opcode} and {partner} together in the form {form:?}")
            }
            Reason::Unsupported(opcode, form, None) => write!(f, "{processor} has no {form:?} form of {opcode}"),
        }
    }
}

fn explain(fault: Fault, encoding: Encoding, target: Target) -> String {
    let (processor, mnemonic) = (target.processor, format!("{}{}", encoding.mnemonic(), encoding.suffix().trim()));
    let info = fault.role.and_then(|role| encoding.operand(role));
    let spelled = info.and_then(|info| info.field(processor)).map(|field| field.name).filter(|name| !name.is_empty());
    let role = spelled.map(str::to_owned).or(fault.role.map(Role::name)).unwrap_or_default();
    let legal = || info.map(|info| describe(info, encoding, target)).unwrap_or_default();
    let bits = info.map_or(32, |info| info.ty().bits());
    match fault.cause {
        Cause::Missing if info.is_some_and(|info| info.accepts(Accept::Field)) => {
            format!("{mnemonic} needs {role} here")
        }
        Cause::Missing => format!("{mnemonic} needs {role}: {}", legal()),
        Cause::Unexpected => format!("{mnemonic} has no {role} on {processor}"),
        Cause::Class | Cause::Range => format!("{role} of {mnemonic} must be {}", legal()),
        Cause::Modifier => {
            let takes =
                info.map(|info| [(info.takes_neg(), "neg"), (info.takes_abs(), "abs"), (info.takes_sext(), "sext")]);
            let names = join(takes.into_iter().flatten().filter(|&(takes, _)| takes).map(|(_, name)| name), "and");
            format!(
                "{role} of {mnemonic} takes {}",
                if names.is_empty() { "no modifier".into() } else { format!("only {names}") }
            )
        }
        Cause::NoSpecial(special) => {
            let on = Set(special.rows().fold(0, |on, row| on | row.on.0));
            format!("{processor} has no register {}; it is on {on}", special.name())
        }
        Cause::Beyond(file, count) => {
            let mnemonic = if count < 256 && file.is_vector() { &mnemonic } else { encoding.mnemonic() };
            format!("{role} of {mnemonic} must lie within {0}0 to {0}{1} on {processor}", file.prefix(), count - 1)
        }
        Cause::Alignment(alignment) => {
            format!("{role} of {mnemonic} must start at a multiple of {alignment} on {processor}")
        }
        Cause::Width(0) => format!("the format of {role} of {mnemonic} does not exist"),
        Cause::Width(dwords) => {
            let (role, by) = match fault.role {
                Some(role) if role.is_address() => ("the address".into(), "dim and a16"),
                Some(Role::Vdst | Role::Vdata) => ("the data".into(), "dmask, d16 and tfe"),
                _ => (role, "its format"),
            };
            format!("by {by}, {role} of {mnemonic} must have {dwords} register{}", if dwords == 1 { "" } else { "s" })
        }
        Cause::TooWide => format!("{role} of {mnemonic} has {bits} bits, and this constant does not fit"),
        Cause::Inexact if info.is_some_and(|info| info.ty() == Type::F64) => {
            format!("a literal holds only the high 32 bits of {role} of {mnemonic}, so the low 32 must be zero")
        }
        Cause::Inexact => format!("a literal gives {role} of {mnemonic} a value from 0 to 0x7fffffff"),
        Cause::NoLiteral => {
            format!("{role} of {mnemonic} cannot be this literal on {processor}; it must be {}", legal())
        }
        Cause::Tied(other) => format!("{role} of {mnemonic} must be the same as {}", other.name()),
        Cause::ConstantBus(limit) => format!(
            "{mnemonic} breaks the constant bus limit: on {processor} it may read {limit} of scalar registers and literals"
        ),
        Cause::Bank(banks) => {
            format!("this source shares a bank with that of the first half; their numbers must differ modulo {banks}")
        }
        Cause::Rule(rule) => rule.into(),
    }
}

/// What an operand may be, in words.
pub(crate) fn describe(info: &OperandInfo, encoding: Encoding, target: Target) -> String {
    if let Some(special) = info.fixed(target.wave) {
        return special.name().into();
    }
    match info.kind {
        Kind::Field(_) => return describe_field(info, target),
        Kind::Tied(role) => return format!("the same as {}", role.name()),
        Kind::Constant => return format!("a {}-bit constant", info.ty().bits()),
        _ => {}
    }
    let has_agprs = info.accepts(Accept::Agpr) && target.processor.limits().addressable_agprs > 0;
    let files =
        [(info.accepts(Accept::Vgpr), "vector"), (has_agprs, "accumulation"), (info.accepts(Accept::Sgpr), "scalar")];
    let files = join(files.iter().filter(|&&(accepted, _)| accepted).map(|&(_, name)| name), "or");
    let widths = join(info.widths(target.wave).map(|dwords| dwords.to_string()), "or");
    let mut kinds = Vec::new();
    match () {
        () if files.is_empty() => {}
        () if info.allows(class::HALF) => kinds.push("half of a vector register".to_owned()),
        () if widths == "1" => {
            kinds.push(format!("{} {files} register", if files.starts_with('a') { "an" } else { "a" }))
        }
        () => kinds.push(format!("{widths} consecutive {files} registers")),
    }
    if info.allows(class::HALF) && info.accepts(Accept::Sgpr) {
        kinds.push("a scalar register".into());
    }
    kinds.extend(info.accepts(Accept::Inline).then(|| "an inline constant".into()));
    kinds.extend((info.accepts(Accept::Literal) && target.takes_literal(encoding.form())).then(|| "a literal".into()));
    let exec = Special::exec(if widths == "2" { WaveSize::Wave64 } else { WaveSize::Wave32 });
    let excluded = [(class::M0, Special::M0, widths == "1"), (class::EXEC, exec, widths == "1" || widths == "2")];
    let excluded =
        excluded.iter().filter(|&&(class, _, fits)| fits && info.accepts(Accept::Sgpr) && !info.allows(class));
    match join(excluded.map(|(_, special, _)| special.name()), "or") {
        names if names.is_empty() => join(kinds, "or"),
        names => format!("{}, but not {names}", join(kinds, "or")),
    }
}

fn describe_field(info: &OperandInfo, target: Target) -> String {
    let Some(field) = info.field(target.processor) else { return "absent".into() };
    let symbols = || field.symbols.on(target.processor);
    match field.style {
        Style::Flag if info.covered == 0 => "present".into(),
        Style::Flag => "present or absent".into(),
        Style::Bits => {
            let shown = (0..4).filter(|bit| field.listed >> bit & 1 != 0);
            let choices = shown.map(|bit| match (info.covered >> bit & 1, info.implied >> bit & 1) {
                (1, _) => "0|1",
                (_, 1) => "1",
                _ => "0",
            });
            format!("[{}]", choices.collect::<Vec<_>>().join(","))
        }
        Style::DppCtrl => join(
            symbols().map(|symbol| match symbol.pair {
                (0, 0) => symbol.name.to_owned(),
                (0, u8::MAX) => format!("{}:[0..3,0..3,0..3,0..3]", symbol.name),
                (only, last) if only == last => format!("{}:{only}", symbol.name),
                (first, last) => format!("{}:{first}..{last}", symbol.name),
            }),
            "or",
        ),
        _ if symbols().next().is_some() => {
            let fits = |value: u64| value & !info.covered == info.implied;
            join(symbols().filter(|symbol| fits(symbol.value.into())).map(|symbol| symbol.name), "or")
        }
        _ if field.range.0 == field.range.1 => format!("{} on {}", field.range.0, target.processor),
        _ => format!("from {} to {}", field.range.0, field.range.1),
    }
}

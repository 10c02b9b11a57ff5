//! What the tables say of an instruction, an enumerant or a kind, for people.

use std::fmt::Write;

use crate::error::{one_of, suggestion};
use crate::{
    Enumerant, Error, ExtSet, InstructionInfo, Kind, Op, OperandInfo, Position, Quantity, Requirements, Target, Version,
};

/// Describes all that is called `name`: a core instruction, with or without `Op`; an extended instruction, also as
/// `GLSL.std.450.Sqrt`; an enumerant; or an operand kind. With a target, it says whether that allows each.
pub fn explain(name: &str, target: Option<&Target>) -> Result<String, Error> {
    let core = Op::from_name(name).or_else(|| Op::from_name(&format!("Op{name}"))).and_then(Op::info);
    let mut parts: Vec<_> = core.map(|info| instruction(info, None, target)).into_iter().collect();
    for set in ExtSet::all() {
        let own = name.strip_prefix(set.import_name()).map_or(name, |rest| rest.trim_start_matches(['.', ':', ' ']));
        parts.extend(set.instruction_named(own).map(|info| instruction(info, Some(set), target)));
    }
    for kind in Kind::all() {
        parts.extend(kind.enumerant_named(name).map(|found| enumerant(kind, found, target)));
        if kind.name() == name && !kind.enumerants().is_empty() {
            let rows = kind.enumerants().iter().map(|item| format!("  {:>10}  {}\n", item.value, item.name));
            parts.push(format!("{kind}: an operand kind\n{}", rows.collect::<String>()));
        }
    }
    parts.dedup();
    if parts.is_empty() {
        let extended = ExtSet::all().flat_map(ExtSet::instructions).map(|info| info.name);
        let enumerants = Kind::all().flat_map(Kind::enumerants).map(|item| item.name);
        let near = suggestion(name, Op::all().filter_map(Op::name).chain(extended).chain(enumerants));
        return Err(Error::new(Position::None, format!("SPIR-V has no instruction or enumerant `{name}`{near}")));
    }
    Ok(parts.join("\n"))
}

fn instruction(info: &InstructionInfo, set: Option<ExtSet>, target: Option<&Target>) -> String {
    let mut text = match set {
        Some(set) => format!("{}: instruction {} of {set}\n", info.name, info.opcode),
        None => format!("{}: opcode {}, of the class {}\n", info.name, info.opcode, info.class),
    };
    let start = match (set, info.shape.results) {
        (Some(_), _) => format!("%result = OpExtInst %type %set {}", info.name),
        (None, 2) => format!("%result = {} %type", info.name),
        (None, 1) => format!("%result = {}", info.name),
        (None, _) => info.name.to_owned(),
    };
    field(&mut text, "syntax", [syntax(start, info.args())]);
    field(&mut text, "aliases", info.aliases);
    field(&mut text, "rules", info.typing_rules());
    field(&mut text, "needs", needs(info.requirements));
    field(&mut text, "target", target.map(|target| verdict(target, target.supports(info.requirements))));
    text
}

fn enumerant(kind: Kind, enumerant: &Enumerant, target: Option<&Target>) -> String {
    let mut text = format!("{}: value {} of {kind}\n", enumerant.name, enumerant.value);
    let with_parameters = syntax(enumerant.name.to_owned(), enumerant.parameters);
    field(&mut text, "syntax", Some(with_parameters).filter(|_| !enumerant.parameters.is_empty()));
    field(&mut text, "aliases", enumerant.aliases);
    let mut requirements = *enumerant.requirements;
    if kind == Kind::Capability {
        field(&mut text, "implies", std::mem::take(&mut requirements.capabilities));
    }
    field(&mut text, "needs", needs(&requirements));
    let is_allowed = |target: &Target| match kind {
        Kind::Capability => target.supports_capability(crate::Capability(enumerant.value)),
        _ => target.supports(&requirements),
    };
    field(&mut text, "target", target.map(|target| verdict(target, is_allowed(target))));
    text
}

fn syntax(start: String, operands: &[OperandInfo]) -> String {
    operands.iter().fold(start, |text, operand| {
        let name = match (operand.kind.is_id(), operand.name) {
            (true, _) => format!("%<{}>", operand.title()),
            (false, "") => format!("<{}>", operand.kind),
            (false, name) => format!("<{name}: {}>", operand.kind),
        };
        match operand.quantity {
            Quantity::One => format!("{text} {name}"),
            Quantity::Optional => format!("{text} [{name}]"),
            Quantity::Any => format!("{text} {name}..."),
        }
    })
}

fn needs(requirements: &Requirements) -> Vec<String> {
    let Requirements { capabilities, extensions, version, last_version, provisional } = *requirements;
    let first =
        version.filter(|first| *first > Version::V1_0 || extensions.is_empty()).map(|first| format!("SPIR-V {first}"));
    let lines = [
        Some(one_of(first.into_iter().chain(extensions.iter().map(ToString::to_string))))
            .filter(|line| !line.is_empty()),
        (!capabilities.is_empty()).then(|| format!("the capability {}", one_of(capabilities))),
        last_version.map(|last| format!("at most SPIR-V {last}")),
        provisional.then(|| "care: it is provisional".to_owned()),
    ];
    lines.into_iter().flatten().collect()
}

fn verdict(target: &Target, is_allowed: bool) -> String {
    format!(
        "{target} (SPIR-V {}) {}",
        target.version(),
        if is_allowed { "has it" } else { "does not have it without an extension, if at all" }
    )
}

fn field(text: &mut String, title: &str, lines: impl IntoIterator<Item = impl std::fmt::Display>) {
    for (index, line) in lines.into_iter().enumerate() {
        _ = writeln!(text, "  {:<9}{line}", if index == 0 { title } else { "" });
    }
}

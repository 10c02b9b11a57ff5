//! Describes an instruction for a person: what it is, where it exists, and each of its encodings.

use std::collections::BTreeMap;

use crate::codec::describe;
use crate::syntax::template;
use crate::tables::{Mnemonic, Set, join};
use crate::{Encoding, Opcode, Processor, Target};

/// Describes what a mnemonic of any generation, or a canonical name, means: its properties and processors, and the
/// operands and bit layout of each encoding on `target`, or else on the newest processor that has it.
///
/// Gives `None` if no processor has such an instruction.
pub fn explain(mnemonic: &str, target: Option<Target>) -> Option<String> {
    let name = mnemonic.to_ascii_lowercase();
    let name = crate::syntax::split_suffix(&name).0;
    let spelled = target.map(|target| Mnemonic::encodings_of(name, target).map(Encoding::opcode));
    let mut opcodes: Vec<_> = spelled.into_iter().flatten().collect();
    if opcodes.is_empty() {
        opcodes.extend(Opcode::from_mnemonic(name).chain(Opcode::from_name(name)));
    }
    opcodes.sort_unstable();
    opcodes.dedup();
    let sections: Vec<_> =
        opcodes.into_iter().map(|opcode| explain_opcode(opcode, name, target).join("\n") + "\n").collect();
    (!sections.is_empty()).then(|| sections.join("\n"))
}

fn labelled(label: &str, text: String) -> Option<String> {
    (!text.is_empty()).then(|| format!("  {label:<12} {text}"))
}

fn explain_opcode(opcode: Opcode, name: &str, target: Option<Target>) -> Vec<String> {
    let mut spellings: BTreeMap<&str, u128> = BTreeMap::new();
    opcode
        .encodings()
        .for_each(|encoding| *spellings.entry(encoding.mnemonic()).or_default() |= encoding.processor_set().0);
    let mut lines = vec![opcode.name().to_owned()];
    lines.extend(labelled("unit", format!("{:?}", opcode.unit())));
    lines.extend(labelled(
        "properties",
        opcode.properties().map(|property| format!("{property:?}")).collect::<Vec<_>>().join(", "),
    ));
    lines.extend(opcode.access_bytes().and_then(|bytes| labelled("accesses", format!("{bytes} bytes"))));
    lines.extend(opcode.commuted().and_then(|other| labelled("commuted", other.name().into())));
    lines.extend(labelled("processors", opcode.processor_set().to_string()));
    for (spelling, &on) in spellings.iter().filter(|&(&spelling, _)| spelling != opcode.name()) {
        lines.extend(labelled("spelled", format!("{spelling} on {}", Set(on))));
    }
    let on = spellings.get(name).map_or(opcode.processor_set(), |&on| Set(on));
    let newest = || {
        Processor::all()
            .filter(|&processor| on.contains(processor))
            .max_by_key(|processor| (processor.is_reviewed(), processor.version()))
    };
    let Some(target) = target.or_else(|| newest().map(Target::new)) else { return lines };
    // A pair is shown only when it is asked for, and then only with one partner.
    let is_pair = target.encodings(opcode).any(|encoding| encoding.mnemonic() == name && encoding.partner().is_some());
    let mut encodings: Vec<_> =
        target.encodings(opcode).filter(|encoding| encoding.partner().is_some() == is_pair).collect();
    encodings.dedup_by_key(|encoding| if is_pair { Err(encoding.form()) } else { Ok(*encoding) });
    if encodings.is_empty() {
        lines.push(format!("\n{} does not have it in wave{}.", target.processor, target.wave.lanes()));
    }
    lines.extend(encodings.into_iter().flat_map(|encoding| explain_encoding(encoding, target)));
    lines
}

fn explain_encoding(encoding: Encoding, target: Target) -> Vec<String> {
    let format = format!("{:?}", encoding.format()).to_uppercase();
    let mut lines = vec![format!("\n{}", template(encoding, target))];
    lines.extend(labelled("encoding", format!("{format}, {} bytes, on {}", encoding.size(), target.processor)));
    for info in encoding.operands().filter(|info| !info.accepts(crate::Accept::Field) || info.range(target).is_some()) {
        let access = match (info.is_def(), info.is_use()) {
            (true, true) => "read and written: ",
            (true, false) => "written: ",
            _ => "",
        };
        let mods = [(info.takes_neg(), "neg"), (info.takes_abs(), "abs"), (info.takes_sext(), "sext")];
        let mods = join(mods.iter().filter(|&&(takes, _)| takes).map(|&(_, name)| name), "and");
        let mods = if mods.is_empty() { mods } else { format!("; takes {mods}") };
        lines.extend(labelled(&info.role().name(), format!("{access}{}{mods}", describe(info, encoding, target))));
    }
    lines.extend(labelled("also reads", join(encoding.implicit_uses().names(), "and")));
    lines.extend(labelled("also writes", join(encoding.implicit_defs().names(), "and")));
    let fields = encoding.fields().into_iter().map(|field| match field.bits.len() {
        1 => format!("[{}] {}", field.bits.start, field.content),
        _ => format!("[{}:{}] {}", field.bits.end - 1, field.bits.start, field.content),
    });
    for (index, line) in fields.collect::<Vec<_>>().chunks(5).enumerate() {
        lines.extend(labelled(if index == 0 { "bits" } else { "" }, line.join("  ")));
    }
    lines
}

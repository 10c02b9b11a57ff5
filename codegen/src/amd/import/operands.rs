//! Describes operands by what they accept, so that the tables hold none of LLVM's register classes.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use rustc_hash::FxHashMap;

use super::records::{Record, Records};
use crate::Result;

/// An operand as `name: class`, with `out` before a result and `=other` after a tied input.
pub(super) struct Operands<'a> {
    records: &'a Records,
    classes: FxHashMap<&'a str, String>,
}

impl<'a> Operands<'a> {
    pub(super) fn new(records: &'a Records) -> Self {
        Self { records, classes: FxHashMap::default() }
    }

    /// The names of an instruction's operands, and their descriptions.
    pub(super) fn describe(&mut self, record: &'a Record) -> Result<(Vec<&'a str>, Vec<String>)> {
        let ties: Vec<_> = record.text("Constraints").split(',').filter_map(|tie| tie.split_once(" = ")).collect();
        let (mut names, mut descriptions) = (Vec::new(), Vec::new());
        for (field, direction) in [("OutOperandList", "out "), ("InOperandList", "")] {
            let list = record.text(field).trim_end_matches(')').split_once(' ').map_or("", |(_, list)| list);
            for operand in list.split(", ").filter(|operand| !operand.is_empty()) {
                let malformed = || self.records.error(record, format!("the operand {operand} has no name"));
                let (class, name) = operand.split_once(":$").ok_or_else(malformed)?;
                if !self.classes.contains_key(class) {
                    self.classes.insert(class, self.class(self.records.get(class, record)?)?);
                }
                let mut description = format!("{direction}{name}: {}", self.classes[class]);
                let bare = |side: &'a str| side.trim().trim_start_matches('$');
                for (left, right) in ties.iter().flat_map(|&(a, b)| [(bare(a), bare(b)), (bare(b), bare(a))]) {
                    if left == name && direction.is_empty() {
                        description.extend([" =", right]);
                    }
                }
                names.push(name);
                descriptions.push(description);
            }
        }
        Ok((names, descriptions))
    }

    fn class(&self, operand: &Record) -> Result<String> {
        let kind = operand.text("OperandType");
        if operand.has("RegClass") {
            let registers = self.registers(self.records.get(operand.text("RegClass"), operand)?)?;
            let unaligned = if operand.name.contains("Align1") { " unaligned" } else { "" };
            return Ok(format!("{registers}{unaligned}{}", self.constants(operand, kind)?));
        }
        let name = operand.stable_name();
        Ok(if operand.has("MemberList") || operand.has("Objects") {
            self.registers(operand)?
        } else if operand.is("InputMods") || kind == "OPERAND_INPUT_MODS" {
            let is_float = ["FP", "F16", "F32"].iter().any(|mark| name.contains(mark));
            format!("field {}", if is_float { "float_modifiers" } else { "integer_modifiers" })
        } else if let Some(bits) = kind.strip_prefix("OPERAND_KIMM") {
            format!("k{bits}")
        } else {
            format!("field {}", name.to_snake_case())
        })
    }

    fn constants(&self, operand: &Record, kind: &str) -> Result<String> {
        let (accepted, ty) = if let Some(ty) = kind.strip_prefix("OPERAND_REG_IMM_NOINLINE_") {
            ("literal", ty)
        } else if let Some(ty) = kind.strip_prefix("OPERAND_REG_IMM_") {
            ("inline literal", ty)
        } else if let Some((_, ty)) = kind.strip_prefix("OPERAND_REG_INLINE_").and_then(|rest| rest.split_once('_')) {
            ("inline", ty)
        } else {
            return Ok(String::new());
        };
        let (ty, variant) = ty.split_once('_').unwrap_or((ty, ""));
        let variant = match variant {
            "" | "DEFERRED" => "",
            "SPLAT" => " splat",
            _ => return Err(self.records.error(operand, format!("the operand type {kind} is not known"))),
        };
        Ok(format!(" {accepted} {}{variant}", ty.replace("INT", "b").replace("FP", "f").to_lowercase()))
    }

    /// The register files and the width, then the special registers that are included.
    fn registers(&self, class: &Record) -> Result<String> {
        let digits = class.name.split('_').find_map(|part| part.parse::<u16>().ok());
        let bits =
            digits.ok_or_else(|| self.records.error(class, "the name of a register class must hold its width"))?;
        let (mut members, mut pending) = (BTreeSet::from([class.name.as_str()]), vec![class]);
        while let Some(class) = pending.pop() {
            for member in class.words("MemberList").chain(class.words("Objects")) {
                pending.extend(members.insert(member).then(|| self.records.find(member)).flatten());
            }
        }
        let has = |prefix: &str| members.iter().any(|member| member.starts_with(prefix));
        let files: String = [("SGPR", 's'), ("VGPR", 'v'), ("AGPR", 'a')]
            .iter()
            .filter_map(|&(prefix, letter)| has(prefix).then_some(letter))
            .collect();
        let extras = [
            (" m0", members.contains("M0")),
            (" exec", members.contains("EXEC") || members.contains("EXEC_LO")),
            (" exec_hi", members.contains("EXEC_HI")),
            (" null", has("SGPR_NULL")),
            (" lds_direct", has("LDS_DIRECT")),
            (" lo128", class.name.contains("Lo128")),
        ];
        let extras: String = extras.iter().filter_map(|&(word, included)| included.then_some(word)).collect();
        Ok(format!("{files}{bits}{extras}"))
    }
}

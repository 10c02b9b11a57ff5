//! The language of `typing.json`, such as `float[+] = R, R.component`, compiled to the validator's checks.

use super::Names;
use crate::Result;
use crate::spirv::model::{Model, Operand, Place};

/// Compiles signatures for one instruction, or for a built-in's type.
pub(super) struct Compiler<'a> {
    model: &'a Model,
    place: &'a Place,
    /// For `A`, `B` and so on: the operand's place after the result. Only plain ids have letters.
    slots: Vec<usize>,
    has_type: bool,
    /// Each check, as Rust.
    pub(super) checks: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(model: &'a Model, place: &'a Place, args: &[Operand], has_type: bool) -> Self {
        let slots = args.iter().enumerate().filter(|(_, operand)| operand.kind == "IdRef").map(|(slot, _)| slot);
        Self { model, place, slots: slots.collect(), has_type, checks: Vec::new() }
    }

    /// `RESULT = OPERAND, …; SUBJECT: TERM; …`
    pub(super) fn signature(&mut self, text: &str) -> Result<()> {
        let (head, clauses) = text.split_once(';').unwrap_or((text, ""));
        let (result, operands) = head.split_once('=').unwrap_or(("", head));
        if result.is_empty() == self.has_type {
            return Err(self.place.error("a signature has `=` if its instruction has a result, and only then"));
        }
        let terms: Vec<_> = operands.split(',').filter(|term| !term.trim().is_empty()).collect();
        if terms.len() > self.slots.len() {
            return Err(self.place.error(format!(
                "it has {} operands, and an instruction has {}",
                terms.len(),
                self.slots.len()
            )));
        }
        if self.has_type {
            self.term("R", result)?;
        }
        for (letter, term) in ('A'..'R').zip(terms) {
            self.term(&letter.to_string(), term)?;
        }
        self.clauses(clauses)
    }

    pub(super) fn clauses(&mut self, text: &str) -> Result<()> {
        for clause in text.split(';').filter(|clause| !clause.trim().is_empty()) {
            let (subject, term) = clause.split_once(':').ok_or_else(|| self.unknown(clause.trim()))?;
            self.term(subject.trim(), term)?;
        }
        Ok(())
    }

    fn term(&mut self, subject: &str, term: &str) -> Result<()> {
        let mut part = self.part(subject)?;
        for atom in term.split_whitespace() {
            if atom.starts_with('*') {
                self.checks.push(format!("({part}, Pointer)"));
                part = self.part(&format!("{subject}.element"))?;
            }
            if let Some(test) = self.test(atom.trim_start_matches('*'))? {
                self.checks.push(format!("({part}, {test})"));
            }
        }
        Ok(())
    }

    fn test(&self, atom: &str) -> Result<Option<String>> {
        let call = atom.strip_suffix(')').and_then(|call| call.split_once('('));
        Ok(Some(match (atom, call) {
            ("any", _) => return Ok(None),
            ("pointer", _) => "Pointer".to_owned(),
            ("pair", _) => "Pair".to_owned(),
            ("const", _) => "Constant".to_owned(),
            ("variable", _) => "Variable".to_owned(),
            (_, Some(("count", other))) => format!("Count({})", self.part(other)?),
            (_, Some(("size", other))) => format!("Size({})", self.part(other)?),
            (_, Some(("other_width", other))) => format!("OtherWidth({})", self.part(other)?),
            (_, Some(("length", length))) => {
                format!("Length({})", length.parse::<u32>().map_err(|_| self.unknown(atom))?)
            }
            (_, Some(("in", classes))) => {
                format!("In(&{:?})", Names(classes.replace('|', " ")).values(self.model, "StorageClass", self.place)?)
            }
            _ if atom.starts_with("Type") => {
                format!(
                    "DeclaredBy({})",
                    self.model.instruction(&format!("Op{atom}")).ok_or_else(|| self.unknown(atom))?.opcode
                )
            }
            _ if atom.starts_with(char::is_uppercase) => format!("Same({})", self.part(atom)?),
            _ => class(atom).ok_or_else(|| self.unknown(atom))?,
        }))
    }

    /// `R`, `A.component`
    fn part(&self, text: &str) -> Result<String> {
        let (name, step) = text.split_once('.').unwrap_or((text, ""));
        let slot = match name.as_bytes() {
            b"R" if self.has_type => Some("R".to_owned()),
            [letter @ b'A'..b'R'] => self.slots.get(usize::from(letter - b'A')).map(ToString::to_string),
            _ => None,
        };
        let steps =
            [("", "whole"), ("component", "component"), ("element", "element"), ("0", "first"), ("1", "second")];
        let step = steps.iter().find(|(known, _)| *known == step);
        slot.zip(step).map(|(slot, (_, step))| format!("{step}({slot})")).ok_or_else(|| self.unknown(text))
    }

    fn unknown(&self, text: &str) -> crate::Error {
        self.place.error(format!("`{text}` means nothing in this signature"))
    }
}

/// `float16|float32[]`
fn class(atom: &str) -> Option<String> {
    let (scalars, shape) = atom.split_at(atom.find('[').unwrap_or(atom.len()));
    let (shapes, count) = match shape {
        "" => ("SCALAR", 0),
        "[]" => ("SCALAR | VECTOR", 0),
        "[~]" => ("SCALAR | VECTOR | COOPERATIVE", 0),
        "[+]" => ("VECTOR", 0),
        "[x]" => ("MATRIX", 0),
        "[x~]" => ("MATRIX | COOPERATIVE", 0),
        _ => ("VECTOR", shape.strip_prefix('[')?.strip_suffix(']')?.parse::<u8>().ok()?),
    };
    let (mut classes, mut widths) = (Vec::new(), 0);
    for scalar in scalars.split('|') {
        let name = scalar.trim_end_matches(|c: char| c.is_ascii_digit());
        let class = ["any", "bool", "int", "uint", "float"].contains(&name).then(|| name.to_uppercase())?;
        widths |= match &scalar[name.len()..] {
            "" => 0,
            width => width.parse::<u8>().ok().filter(|width| [8, 16, 32, 64].contains(width))?,
        };
        classes.push(class);
    }
    classes.dedup();
    Some(format!("class({}, {widths}, {shapes}, {count})", classes.join(" | ")))
}

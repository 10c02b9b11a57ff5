//! The overlays that name values: special registers, inline constants, symbols, and the parts of packed constants.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::condition::ProcessorSet;
use super::names::variant;
use super::overlay::{Context, Entry, Overlay, Reasons};
use super::signature::{CLASS_FLAGS, Segment};
use super::tables::parse_hex;
use crate::Result;
use crate::output::check_snake_case;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Special {
    pub name: String,
    /// How LLVM prints it, where that is not its name.
    pub text: Option<String>,
    pub code: u8,
    pub bits: Widths,
    /// The word of an operand's class that admits it.
    pub class: Option<String>,
    /// The hardware register that takes its place on the processors that have one of this name.
    pub hwreg: Option<String>,
    pub doc: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) enum Widths {
    #[serde(rename = "32")]
    One,
    #[serde(rename = "64")]
    Two,
    #[serde(rename = "32 64")]
    OneOrTwo,
    #[serde(rename = "any")]
    Any,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a constant has `integers`, `literal`, or `text` and each float format"
)]
pub(super) enum Constant {
    Integers { code: u8, integers: [i8; 2] },
    Literal { code: u8, literal: u8 },
    Float { code: u8, text: String, text64: Option<String>, f16: String, bf16: String, f32: String, f64: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SymbolEntry {
    set: String,
    #[serde(default)]
    prefix: String,
    names: String,
    pair: Option<(u8, u8)>,
}

#[derive(Debug)]
pub(super) struct Symbol {
    pub name: String,
    pub value: u16,
    pub pair: (u8, u8),
    pub on: ProcessorSet,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PartEntry {
    name: String,
    bits: String,
}

#[derive(Debug)]
pub(super) struct Vocabulary {
    pub specials: Vec<(Special, ProcessorSet)>,
    pub constants: Vec<(Constant, ProcessorSet)>,
    pub symbols: BTreeMap<String, Vec<Symbol>>,
    pub parts: BTreeMap<String, Vec<(ProcessorSet, Vec<Segment>)>>,
}

/// Reads an overlay whose entries each stand alone: one is stale only if it selects no processor.
fn each<T: serde::de::DeserializeOwned>(
    context: Context,
    name: &str,
    mut visit: impl FnMut(&Entry<T>) -> Result<(), String>,
) -> Result<()> {
    let overlay = Overlay::read(context, name, Reasons::Optional)?;
    overlay.all().try_for_each(|entry| visit(entry).map_err(|cause| overlay.error(entry, cause)))?;
    overlay.live().for_each(|entry| _ = entry.take());
    overlay.check_used()
}

impl Vocabulary {
    pub(super) fn read(context: Context) -> Result<Self> {
        let mut this =
            Self { specials: Vec::new(), constants: Vec::new(), symbols: BTreeMap::new(), parts: BTreeMap::new() };
        each(context, "symbols", |entry| this.add_symbols(entry))?;
        each(context, "specials", |entry| this.add_special(entry))?;
        each(context, "constants", |entry: &Entry<Constant>| {
            if let Constant::Float { f16, bf16, f32, f64, .. } = &entry.value {
                [f16, bf16, f32, f64].into_iter().try_for_each(|bits| parse_hex(bits).map(drop))?;
            }
            this.constants.push((entry.value.clone(), entry.on));
            Ok(())
        })?;
        each(context, "parts", |entry| this.add_part(entry))?;
        Ok(this)
    }

    /// The dimensions that an image may have.
    pub(super) fn dimensions(&self, multisampled: bool) -> Vec<&Symbol> {
        let set = |name: &str| self.symbols.get(name).into_iter().flatten();
        set("dimension")
            .filter(|symbol| !multisampled || set("multisampled").any(|other| other.value == symbol.value))
            .collect()
    }

    fn add_special(&mut self, entry: &Entry<Special>) -> Result<(), String> {
        let special = &entry.value;
        variant(&special.name)?;
        let mut namesakes = self.specials.iter().filter(|(other, _)| other.name == special.name).peekable();
        if namesakes.peek().is_none() != special.doc.is_some() {
            return Err(format!("the first entry for {}, and no other, needs a `doc`", special.name));
        }
        if namesakes.any(|(other, on)| other.code != special.code && !(*on & entry.on).is_empty()) {
            return Err(format!("{} has two codes on one processor", special.name));
        }
        if let Some(class) = special.class.as_deref().filter(|class| !CLASS_FLAGS.contains(class)) {
            return Err(format!("`{class}` is not a word of an operand class"));
        }
        let is_known = |name: &str| self.symbols.get("hwreg").is_some_and(|all| all.iter().any(|it| it.name == name));
        if let Some(name) = special.hwreg.as_deref().filter(|name| !is_known(name)) {
            return Err(format!("there is no hardware register `{name}`"));
        }
        self.specials.push((special.clone(), entry.on));
        Ok(())
    }

    fn add_symbols(&mut self, entry: &Entry<SymbolEntry>) -> Result<(), String> {
        let SymbolEntry { set, prefix, names, pair } = &entry.value;
        check_snake_case(set)?;
        let symbols = self.symbols.entry(set.clone()).or_default();
        let mut next = 0_u16;
        for word in names.split_whitespace().filter(|_| !entry.dormant) {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, value.parse().map_err(|_| format!("`{word}` is not NAME=NUMBER"))?),
                None => (word, next),
            };
            symbols.push(Symbol {
                name: format!("{prefix}{name}"),
                value,
                pair: pair.unwrap_or((0, u8::MAX)),
                on: entry.on,
            });
            next = value.wrapping_add(1);
        }
        Ok(())
    }

    fn add_part(&mut self, entry: &Entry<PartEntry>) -> Result<(), String> {
        let PartEntry { name, bits } = &entry.value;
        check_snake_case(name)?;
        let segment = |text| Segment::parse(text).ok_or_else(|| format!("`{text}` is not [FIRST-LAST]@POSITION"));
        let segments = bits.split_whitespace().map(segment).collect::<Result<_, _>>()?;
        let places = self.parts.entry(name.clone()).or_default();
        if places.iter().any(|&(on, _)| !(on & entry.on).is_empty()) {
            return Err(format!("{name} has two places on one processor"));
        }
        places.push((entry.on, segments));
        Ok(())
    }
}

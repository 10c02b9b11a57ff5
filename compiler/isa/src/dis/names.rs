//! The names of places: the object's symbols, and labels of our own.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};

use super::put;
use crate::asm::is_plain_name;
use crate::object::unit::{Definition, Location, Relocation, Symbol, Unit};
use crate::syntax::Text;

/// `name` as assembly has it.
pub(super) fn quoted(name: &str) -> Cow<'_, str> {
    if is_plain_name(name) {
        return name.into();
    }
    let mut text = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => put!(text, "\\{c}"),
            _ if c.is_control() => c.to_string().bytes().for_each(|byte| put!(text, "\\{byte:03o}")),
            _ => text.push(c),
        }
    }
    (text + "\"").into()
}

/// What names one place.
#[derive(Default)]
struct Mark {
    symbols: Vec<usize>,
    has_label: bool,
}

pub(super) struct Names<'a> {
    unit: &'a Unit,
    /// Whether an address alone tells places apart.
    has_addresses: bool,
    marks: BTreeMap<Location, Mark>,
    /// Whether each symbol goes by its name. Of several with one name, only one can.
    is_named: Vec<bool>,
    /// The descriptor of each kernel that gets a block, and those descriptors.
    kernels: FxHashMap<usize, usize>,
    descriptors: FxHashSet<usize>,
}

impl<'a> Names<'a> {
    pub(super) fn new(unit: &'a Unit, is_linked: bool) -> Self {
        let mut names = Self {
            unit,
            has_addresses: is_linked,
            marks: BTreeMap::new(),
            is_named: vec![false; unit.symbols.len()],
            kernels: FxHashMap::default(),
            descriptors: FxHashSet::default(),
        };
        let mut order: Vec<_> = unit.symbols.iter().enumerate().collect();
        order.sort_by_key(|(_, symbol)| !symbol.is_exported());
        let mut taken = FxHashSet::default();
        for (index, symbol) in order {
            let is_reserved =
                symbol.name.is_empty() || [".L", ".amdgcn."].iter().any(|start| symbol.name.starts_with(start));
            let is_wanted = symbol.location().is_some() || symbol.binding != elf::STB_LOCAL;
            names.is_named[index] = is_wanted && !is_reserved && taken.insert(&symbol.name);
            if let Some(at) = symbol.location().filter(|_| names.is_named[index]) {
                names.marks.entry(at).or_default().symbols.push(index);
                if let Some(end) = names.end_of(symbol) {
                    names.label(end);
                }
            }
        }
        names
    }

    /// Where a function ends. Its size is printed as a distance, which stays true when the text is edited.
    fn end_of(&self, symbol: &Symbol) -> Option<Location> {
        let at = symbol.location().filter(|_| symbol.kind == elf::STT_FUNC && symbol.size > 0)?;
        (symbol.size <= self.unit.sections[at.section].size() - at.offset).then(|| at.plus(symbol.size))
    }

    pub(super) fn describe(&mut self, kernel: usize, descriptor: usize) {
        self.kernels.insert(kernel, descriptor);
        self.descriptors.insert(descriptor);
    }

    pub(super) fn symbols_at(&self, at: Location) -> &[usize] {
        self.marks.get(&at).map_or(&[], |mark| &mark.symbols)
    }

    /// The named offsets of `section` within `offsets`.
    pub(super) fn within(&self, section: usize, offsets: Range<u64>) -> impl Iterator<Item = u64> {
        let place = |offset| Location { section, offset };
        self.marks.range(place(offsets.start)..place(offsets.end.max(offsets.start))).map(|(at, _)| at.offset)
    }

    pub(super) fn has_any_in(&self, section: usize) -> bool {
        self.within(section, 0..u64::MAX).next().is_some()
    }

    /// Asks for a label at `at`, and gives its name.
    pub(super) fn label(&mut self, at: Location) -> String {
        self.marks.entry(at).or_default().has_label = true;
        self.label_name(at)
    }

    fn label_name(&self, at: Location) -> String {
        // The end of one section may have the address of the next one's start.
        let is_inside = at.offset < self.unit.sections[at.section].size();
        if self.has_addresses && is_inside || self.unit.sections.len() == 1 {
            let mut name = Text::default();
            name.reserve(24);
            name.push_str(".L");
            name.hex_digits(self.unit.address(at));
            name.into_string()
        } else {
            format!(".L{}_{:x}", at.section, at.offset)
        }
    }

    /// A name for `at`: that of a symbol there, or else a label.
    pub(super) fn place(&mut self, at: Location) -> String {
        match self.symbols_at(at).first() {
            Some(&symbol) => quoted(&self.unit.symbols[symbol].name).into_owned(),
            None => self.label(at),
        }
    }

    pub(super) fn symbol(&mut self, index: usize) -> String {
        let symbol = &self.unit.symbols[index];
        match symbol.definition {
            _ if self.is_named[index] => quoted(&symbol.name).into_owned(),
            // A name that another object could take over would not mean this very place.
            Definition::At(at)
                if self.symbols_at(at).first().is_some_and(|&other| self.unit.symbols[other].is_preemptible()) =>
            {
                self.label(at)
            }
            Definition::At(at) => self.place(at),
            Definition::Absolute(value) => format!("({value:#x})"),
            Definition::Undefined => quoted(&symbol.name).into_owned(),
        }
    }

    /// The expression that asks for `relocation`.
    pub(super) fn reference(&mut self, relocation: &Relocation) -> String {
        with_addend(self.symbol(relocation.symbol) + relocation.kind.suffix(), relocation.addend)
    }

    /// Names `first` in that order, and then declares the symbols that are at no place.
    pub(super) fn declare_ahead(&mut self, text: &mut Text, first: impl Iterator<Item = usize>) {
        let unit = self.unit;
        let named = |index: usize| match unit.symbols[index].location() {
            _ if self.is_named[index] => Some(index),
            at => self.symbols_at(at?).first().copied(),
        };
        let placeless =
            (0..unit.symbols.len()).filter(|&index| self.is_named[index] && unit.symbols[index].location().is_none());
        let mut declared = FxHashSet::default();
        for symbol in first
            .filter_map(named)
            .chain(placeless)
            .filter(|&index| declared.insert(index))
            .map(|index| &unit.symbols[index])
        {
            self.attributes(text, symbol, symbol.visibility);
            if let Definition::Absolute(value) = symbol.definition {
                put!(text, "\t.set {}, {value:#x}\n", quoted(&symbol.name));
            }
        }
    }

    fn attributes(&self, text: &mut Text, symbol: &Symbol, visibility: elf::SymbolVisibility) {
        let name = quoted(&symbol.name);
        match symbol.binding {
            elf::STB_LOCAL => {}
            elf::STB_WEAK => put!(text, "\t.weak {name}\n"),
            _ => put!(text, "\t.globl {name}\n"),
        }
        match visibility {
            elf::STV_PROTECTED => put!(text, "\t.protected {name}\n"),
            elf::STV_HIDDEN => put!(text, "\t.hidden {name}\n"),
            elf::STV_INTERNAL => put!(text, "\t.internal {name}\n"),
            _ => {}
        }
        match symbol.kind {
            elf::STT_FUNC => put!(text, "\t.type {name},@function\n"),
            elf::STT_OBJECT => put!(text, "\t.type {name},@object\n"),
            _ => {}
        }
    }

    /// Defines the names of `at`, which lies `ahead` bytes into what is printed next.
    pub(super) fn define(&self, text: &mut Text, at: Location, ahead: u64) {
        let Some(mark) = self.marks.get(&at) else { return };
        let define = |text: &mut Text, name: &str| match ahead {
            0 => text.extend([name, ":\n"]),
            _ => put!(text, "\t.set {name}, . + {ahead}\n"),
        };
        if mark.has_label {
            define(text, &self.label_name(at));
        }
        for &index in mark.symbols.iter().filter(|index| !self.descriptors.contains(index)) {
            let (symbol, descriptor) = (&self.unit.symbols[index], self.kernels.get(&index));
            let name = quoted(&symbol.name);
            if symbol.kind == elf::STT_FUNC {
                text.push('\n');
            }
            // A block gives the descriptor its kernel's visibility, and then protects the kernel.
            self.attributes(text, symbol, descriptor.map_or(symbol, |&it| &self.unit.symbols[it]).visibility);
            match self.end_of(symbol) {
                Some(end) => put!(text, "\t.size {name}, {}-{name}\n", self.label_name(end)),
                None if symbol.size > 0 => put!(text, "\t.size {name}, {}\n", symbol.size),
                None => {}
            }
            let align = crate::object::Descriptor::ENTRY_ALIGN;
            if descriptor.is_some() && ahead == 0 && at.offset > 0 && at.offset.is_multiple_of(align) {
                put!(text, "\t.p2align {}\n", align.ilog2());
            }
            define(text, &name);
        }
    }
}

pub(super) fn with_addend(name: String, addend: i64) -> String {
    if addend == 0 { name } else { format!("{name}{addend:+}") }
}

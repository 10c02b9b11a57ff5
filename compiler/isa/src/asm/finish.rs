//! After the last statement: fills in what referred forward, and makes the output.

use object::elf;

use super::data::low_bytes;
use super::source::Site;
use super::state::{Assembler, Flow, NO_TARGET, Pending, Slot};
use super::symbols::Value;
use super::{Assembled, Diagnostics, Severity};
use crate::Target;
use crate::object::unit::{Definition, Relocation, RelocationKind, Unit};
use crate::object::{Header, SectionKind};

/// Labels that start so, or with a digit, stay out of the symbol table.
const TEMPORARY: &str = ".L";

impl<'o> Assembler<'o> {
    pub(super) fn finish(mut self) -> Result<Assembled, Diagnostics> {
        let start = self.buffer.site(&self.buffer.text[..0]);
        let output = match self.symbols.target {
            _ if self.flow == Flow::GiveUp => None,
            Some(target) => self.output(target, &start).map(|bytes| (bytes, target)),
            None => {
                self.report(Severity::Error, &start, NO_TARGET.into());
                None
            }
        };
        let output = output.filter(|_| !self.has_errors());
        self.diagnostics.sort_by(|a, b| a.0.cmp(&b.0));
        let all = self.diagnostics.into_iter().map(|(_, diagnostic)| diagnostic).collect();
        match output {
            Some((bytes, target)) => Ok(Assembled { bytes, target, warnings: all }),
            None => Err(Diagnostics(all)),
        }
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|(_, diagnostic)| diagnostic.severity == Severity::Error)
    }

    fn output(&mut self, target: Target, start: &Site<'o>) -> Option<Vec<u8>> {
        self.symbols.is_final = true;
        let mut header = Header { os: self.os, ..Header::hsa(target) };
        if let Some(version) = self.version {
            if target.processor.is_generic() && version < header.version {
                self.report(Severity::Error, start, format!("{target} needs code object version {}", header.version));
            }
            header.version = version;
        }
        let (mut unit, mut sites) = (Unit::new(header), Vec::new());
        for pending in std::mem::take(&mut self.pending) {
            match self.resolve(&pending) {
                Ok(None) => {}
                Ok(Some(relocation)) => {
                    unit.relocations.push(relocation);
                    sites.push(pending.site);
                }
                Err(message) => self.report(Severity::Error, &pending.site, message),
            }
        }
        let kernels = std::mem::take(&mut self.kernels);
        for kernel in &kernels {
            self.pack(kernel);
        }
        self.settle_symbols();
        (unit.sections, unit.symbols) = (std::mem::take(&mut self.sections), std::mem::take(&mut self.symbols.table));
        if self.options.raw {
            return self.bare_code(unit, &sites, start);
        }
        for kernel in kernels {
            sites.push(self.connect(&mut unit, kernel));
        }
        let linked = unit.link().map_err(|error| self.report(Severity::Error, start, error.to_string())).ok()?;
        for (index, message) in linked.unresolved {
            // A kernel without code has been reported.
            if unit.symbols[unit.relocations[index].symbol].definition != Definition::Undefined || !self.has_errors() {
                self.report(Severity::Error, &sites[index], message);
            }
        }
        Some(linked.bytes)
    }

    /// Writes a value that is known, or else says what the linker must write.
    fn resolve(&mut self, pending: &Pending) -> Result<Option<Relocation>, String> {
        let Pending { at, slot, term, .. } = *pending;
        if self.sections[at.section].name.starts_with(".debug_") {
            return Ok(None);
        }
        let size = match slot {
            Slot::Branch => RelocationKind::Branch.size(),
            Slot::Literal(size) | Slot::Data(size) => size,
        };
        let Value { number, plus, minus, suffix } = self.symbols.value(term)?;
        let field = &mut self.sections[at.section].bytes[at.offset as usize..][..size];
        let Some(symbol) = plus.or(minus) else {
            field.iter_mut().zip(low_bytes(number, size)?).for_each(|(byte, value)| *byte = value);
            return Ok(None);
        };
        let undefined = [plus, minus].into_iter().flatten().find(|&symbol| !self.symbols.is_defined(symbol));
        let base =
            minus.and_then(|minus| self.symbols.table[minus].location()).filter(|base| base.section == at.section);
        let kind = match (slot, suffix) {
            _ if minus.is_some() && (plus.is_none() || base.is_none() || suffix.is_some()) => None,
            (_, Some(kind)) => Some(kind),
            (Slot::Branch, _) => Some(RelocationKind::Branch).filter(|_| minus.is_none()),
            (Slot::Data(4), _) if minus.is_none() => Some(RelocationKind::Abs32),
            (Slot::Data(8), _) if minus.is_none() => Some(RelocationKind::Abs64),
            (Slot::Literal(8) | Slot::Data(8), _) => Some(RelocationKind::Rel64),
            _ => Some(RelocationKind::Rel32),
        };
        if let Some(symbol) = undefined {
            let is_import = kind.is_some_and(|kind| kind.uses_got() || kind == RelocationKind::Abs64);
            self.import(symbol, is_import, &pending.site)?;
        }
        let kind = kind.ok_or("only a label of this section can be subtracted from a label of another")?;
        if kind.size() != size {
            return Err(format!("this address takes {} bytes, and there is room for {size}", kind.size()));
        }
        let addend = number.wrapping_add(base.map_or(0, |base| at.offset.wrapping_sub(base.offset) as i64));
        Ok(Some(Relocation { at, kind, symbol, addend }))
    }

    /// Leaves an undefined symbol to the loader, if the loader can fill in this use of it.
    fn import(&mut self, symbol: usize, is_possible: bool, site: &Site) -> Result<(), String> {
        let entry = &self.symbols.table[symbol];
        if !is_possible || self.options.raw || is_temporary(&entry.name) || entry.visibility == elf::STV_HIDDEN {
            return Err(self.symbols.undefined(symbol));
        }
        if entry.binding == elf::STB_LOCAL {
            let message = format!("`{}` is not defined, so the loader must supply it; `.extern` says so", entry.name);
            self.report(Severity::Warning, site, message);
            self.symbols.table[symbol].binding = elf::STB_GLOBAL;
        }
        Ok(())
    }

    /// Gives symbols their sizes and variables their last values, and takes the names of those that no tool needs.
    fn settle_symbols(&mut self) {
        for (symbol, term, site) in std::mem::take(&mut self.sizes) {
            match self.symbols.number(term) {
                Ok(size) => self.symbols.table[symbol].size = size as u64,
                Err(message) => self.report(Severity::Error, &site, message),
            }
        }
        for symbol in 0..self.symbols.table.len() {
            let is_local = self.symbols.table[symbol].binding == elf::STB_LOCAL;
            if let Some(variable) = self.symbols.variables[symbol] {
                match (self.definition(variable.current), self.assignments.get(&symbol).cloned()) {
                    (Ok(definition), _) => self.symbols.table[symbol].definition = definition,
                    (Err(message), Some(site)) if !is_local => self.report(Severity::Error, &site, message),
                    (Err(_), _) => {}
                }
            }
        }
        for symbol in self.symbols.table.iter_mut().filter(|symbol| symbol.binding == elf::STB_LOCAL) {
            if is_temporary(&symbol.name) || symbol.location().is_none() {
                symbol.name.clear();
            }
        }
        // Without the line tables that `.loc` asks for, the rest of the debug information would mislead.
        for section in self.sections.iter_mut().filter(|section| section.name.starts_with(".debug_")) {
            section.bytes.clear();
        }
    }

    fn definition(&mut self, term: super::expression::Term) -> Result<Definition, String> {
        let value = self.symbols.value(term)?;
        let label = value.plus.filter(|_| value.minus.is_none()).and_then(|label| self.symbols.table[label].location());
        match label.map(|at| at.plus(value.number as u64)) {
            Some(at) if at.offset <= self.sections[at.section].size() => Ok(Definition::At(at)),
            Some(_) => Err("the address lies outside its section".into()),
            None => self.symbols.number(term).map(|number| Definition::Absolute(number as u64)),
        }
    }

    /// The one section of code, with the references within it filled in.
    fn bare_code(&mut self, mut unit: Unit, sites: &[Site], start: &Site) -> Option<Vec<u8>> {
        let has_code =
            |&index: &usize| unit.sections[index].kind == SectionKind::Code && unit.sections[index].size() > 0;
        let filled: Vec<_> = (0..unit.sections.len()).filter(has_code).collect();
        if filled.len() > 1 {
            self.report(Severity::Error, start, "bare code must be all in one section".into());
        }
        let section = filled.first().copied().unwrap_or(0);
        let mut code = std::mem::take(&mut unit.sections[section].bytes);
        for (relocation, site) in unit.relocations.iter().zip(sites).filter(|(it, _)| it.at.section == section) {
            let Relocation { at, kind, symbol, addend } = *relocation;
            let applied = match unit.symbols[symbol].location() {
                Some(to) if to.section == section && !kind.uses_got() => {
                    kind.apply(&mut code[at.offset as usize..], at.offset, to.offset.wrapping_add_signed(addend))
                }
                _ => Err("bare code cannot refer to anything outside itself".into()),
            };
            if let Err(message) = applied {
                self.report(Severity::Error, site, message);
            }
        }
        Some(code)
    }
}

fn is_temporary(name: &str) -> bool {
    name.starts_with(TEMPORARY) || name.starts_with(|c: char| c.is_ascii_digit())
}

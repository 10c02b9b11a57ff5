//! Which directive does what, and those for sections and symbols.

use std::borrow::Cow;

use object::elf;

use super::Severity;
use super::cursor::Cursor;
use super::source::{Fault, Lines, Outcome, fault};
use super::state::{Assembler, Flow};
use crate::object::SectionKind;
use crate::object::unit::{MAX_ALIGN, MAX_BYTES, Section, Symbol};

/// More sections than this are refused, since each is found by a search.
const MAX_SECTIONS: usize = 10_000;

pub(super) fn lower_case(word: &str) -> Cow<'_, str> {
    if word.bytes().any(|byte| byte.is_ascii_uppercase()) { word.to_ascii_lowercase().into() } else { word.into() }
}

impl Assembler<'_> {
    pub(super) fn directive<'a>(
        &mut self,
        word: &'a str,
        cursor: &mut Cursor<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        match &*lower_case(word) {
            ".byte" => self.integers(cursor, 1)?,
            ".short" | ".hword" | ".value" | ".2byte" => self.integers(cursor, 2)?,
            ".long" | ".int" | ".4byte" => self.integers(cursor, 4)?,
            ".quad" | ".8byte" => self.integers(cursor, 8)?,
            ".float" | ".single" => self.floats(cursor, |text| Some(crate::float::parse_f32(text)?.to_le_bytes()))?,
            ".double" => self.floats(cursor, |text| Some(crate::float::parse_f64(text)?.to_le_bytes()))?,
            ".uleb128" => self.variable_length(cursor, false)?,
            ".sleb128" => self.variable_length(cursor, true)?,
            ".ascii" => self.strings(cursor, false)?,
            ".asciz" | ".string" => self.strings(cursor, true)?,
            ".zero" | ".skip" | ".space" => self.space(word, cursor)?,
            ".fill" => self.fill(word, cursor)?,
            ".org" => self.move_to(cursor)?,
            ".incbin" => self.include_bytes(word, cursor)?,
            ".p2align" => self.align(word, cursor, true, 1)?,
            ".p2alignw" => self.align(word, cursor, true, 2)?,
            ".p2alignl" => self.align(word, cursor, true, 4)?,
            ".align" | ".balign" => self.align(word, cursor, false, 1)?,
            ".balignw" => self.align(word, cursor, false, 2)?,
            ".balignl" => self.align(word, cursor, false, 4)?,

            name @ (".text" | ".data" | ".rodata" | ".bss") => self.switch_to(word, name, None)?,
            ".section" => self.section(cursor)?,
            ".pushsection" => {
                self.section_stack.push((self.section, self.previous_section));
                self.section(cursor)?;
            }
            ".popsection" => match self.section_stack.pop() {
                Some(sections) => (self.section, self.previous_section) = sections,
                None => return fault(word, "no `.pushsection` is open"),
            },
            ".previous" => std::mem::swap(&mut self.section, &mut self.previous_section),

            ".globl" | ".global" | ".extern" => self.each_symbol(cursor, |symbol| symbol.binding = elf::STB_GLOBAL)?,
            ".weak" => self.each_symbol(cursor, |symbol| symbol.binding = elf::STB_WEAK)?,
            ".local" => self.each_symbol(cursor, |symbol| symbol.binding = elf::STB_LOCAL)?,
            ".hidden" => self.each_symbol(cursor, |symbol| symbol.visibility = elf::STV_HIDDEN)?,
            ".protected" => self.each_symbol(cursor, |symbol| symbol.visibility = elf::STV_PROTECTED)?,
            ".internal" => self.each_symbol(cursor, |symbol| symbol.visibility = elf::STV_INTERNAL)?,
            ".type" => self.symbol_type(cursor)?,
            ".size" => {
                let symbol = self.symbols.intern(&cursor.name()?);
                cursor.expect(",")?;
                let (term, at) = self.term(cursor)?;
                self.sizes.push((symbol, term, self.buffer.site(at)));
            }
            ".set" | ".equ" => self.set(cursor, true)?,
            ".equiv" => self.set(cursor, false)?,
            ".comm" => self.common(word, cursor, elf::STB_GLOBAL)?,
            ".lcomm" => self.common(word, cursor, elf::STB_LOCAL)?,

            ".macro" => self.define_macro(word, cursor, lines)?,
            ".purgem" => {
                let at = cursor.rest;
                if self.macros.remove(&*cursor.name()?).is_none() {
                    return fault(at, "no such macro is defined");
                }
            }
            ".exitm" if self.depth > 0 => self.flow = Flow::LeaveMacro,
            ".rept" | ".rep" => self.repeat(word, cursor, lines)?,
            ".irp" => self.repeat_over(word, cursor, lines, false)?,
            ".irpc" => self.repeat_over(word, cursor, lines, true)?,
            ".include" => self.include(cursor)?,
            ".end" => self.flow = Flow::End,
            ".err" => return fault(word, "`.err` was reached"),
            ".error" => return fault(word, cursor.text()?),
            ".warning" | ".print" => self.report(Severity::Warning, &self.buffer.site(word), cursor.text()?),

            ".amdgcn_target" | ".amd_amdgpu_isa" => self.declare_target(cursor)?,
            ".amdhsa_code_object_version" => self.version = Some(self.number(cursor, 4..=6)? as u8),
            ".amdhsa_kernel" => self.kernel(word, cursor, lines)?,
            ".amdgpu_metadata" => self.metadata(word, lines, ".end_amdgpu_metadata")?,
            ".amdgpu_pal_metadata" => self.metadata(word, lines, ".end_amdgpu_pal_metadata")?,

            // Notes for a debugger or a linker: the output has no use for them.
            name if name.starts_with(".cfi_") => return Ok(()),
            ".file" | ".loc" | ".ident" | ".addrsig" | ".addrsig_sym" => return Ok(()),
            other => return fault(word, refusal(other)),
        }
        cursor.end()
    }

    fn section<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let start = cursor.rest;
        let name = match cursor.peek() {
            Some(b'"') => cursor.name()?,
            _ => cursor.take(start.find([',', ' ', '\t']).unwrap_or(start.len())).into(),
        };
        if name.is_empty() {
            return cursor.expected("the name of a section");
        }
        let at = cursor.since(start);
        let kind = if cursor.eat(",") { section_kind(cursor)? } else { None };
        self.switch_to(at, &name, kind)
    }

    fn switch_to<'a>(&mut self, at: &'a str, name: &str, stated: Option<SectionKind>) -> Outcome<'a> {
        let is_in =
            |family: &str| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let usual = [
            (".text", SectionKind::Code),
            (".rodata", SectionKind::ReadOnly),
            (".data", SectionKind::Writable),
            (".bss", SectionKind::Zeroed),
            (".note", SectionKind::Note),
        ];
        let usual = usual.into_iter().find(|(family, _)| is_in(family)).map(|(_, kind)| kind);
        // Flags add to those that the name implies.
        let kind = match (stated, usual) {
            (None | Some(SectionKind::Unloaded | SectionKind::ReadOnly), Some(usual)) => usual,
            (Some(SectionKind::Writable), Some(SectionKind::Zeroed)) => SectionKind::Zeroed,
            _ => stated.unwrap_or(SectionKind::Unloaded),
        };
        let index = self.sections.iter().position(|section| section.name == name).unwrap_or(self.sections.len());
        if index == MAX_SECTIONS {
            return self.give_up(at, format!("there are more than {MAX_SECTIONS} sections, which is the limit"));
        } else if index == self.sections.len() {
            self.sections.push(Section::new(name, kind, if kind == SectionKind::Code { 4 } else { 1 }));
        }
        self.previous_section = std::mem::replace(&mut self.section, index);
        if stated.is_some() && self.sections[index].kind != kind {
            return fault(at, format!("the section `{name}` was started with other flags"));
        }
        Ok(())
    }

    fn each_symbol<'a>(&mut self, cursor: &mut Cursor<'a>, change: fn(&mut Symbol)) -> Outcome<'a> {
        loop {
            let symbol = self.symbols.intern(&cursor.name()?);
            change(&mut self.symbols.table[symbol]);
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn symbol_type<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let symbol = self.symbols.intern(&cursor.name()?);
        cursor.eat(",");
        let at = cursor.take_rest();
        self.symbols.table[symbol].kind = match at.trim_matches(['@', '%', '#', '"']) {
            "function" | "STT_FUNC" => elf::STT_FUNC,
            "object" | "STT_OBJECT" => elf::STT_OBJECT,
            "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
            _ => return fault(at, "expected `@function`, `@object` or `@notype`"),
        };
        Ok(())
    }

    fn set<'a>(&mut self, cursor: &mut Cursor<'a>, may_change: bool) -> Outcome<'a> {
        let start = cursor.rest;
        let (name, at) = (cursor.name()?, cursor.since(start));
        if !may_change && self.symbols.find(&name).is_some_and(|symbol| self.symbols.is_defined(symbol)) {
            return fault(at, format!("`{name}` is already defined"));
        }
        cursor.expect(",")?;
        self.assignment(&name, at, cursor)
    }

    /// `.comm` and `.lcomm`: a variable that starts as zero.
    fn common<'a>(&mut self, word: &'a str, cursor: &mut Cursor<'a>, binding: elf::SymbolBind) -> Outcome<'a> {
        let start = cursor.rest;
        let (name, at) = (cursor.name()?, cursor.since(start));
        cursor.expect(",")?;
        let size = self.number(cursor, 0..=MAX_BYTES as i64)? as u64;
        let align =
            if cursor.eat(",") { (self.number(cursor, 0..=MAX_ALIGN as i64)? as u64).next_power_of_two() } else { 1 };
        // `.local` before `.comm` is how llc writes a private variable.
        let is_declared =
            self.symbols.find(&name).is_some_and(|symbol| self.symbols.table[symbol].kind == elf::STT_OBJECT);
        let outer = (self.section, self.previous_section);
        self.switch_to(word, ".bss", None)?;
        let placed = self.pad_to(word, align, &[0]).and_then(|()| {
            let symbol = self.symbols.define_label(&name, self.here()).map_err(|message| Fault { at, message })?;
            let symbol = &mut self.symbols.table[symbol];
            (symbol.kind, symbol.size) = (elf::STT_OBJECT, size);
            if !is_declared {
                symbol.binding = binding;
            }
            self.repeat_bytes(word, size, &[0])
        });
        (self.section, self.previous_section) = outer;
        placed
    }
}

/// Reads a section's flags and type. Its group, entry size and the like mean nothing without a linker.
fn section_kind<'a>(cursor: &mut Cursor<'a>) -> Outcome<'a, Option<SectionKind>> {
    let start = cursor.rest;
    let (flags, rest) = if cursor.peek() == Some(b'#') {
        let names = cursor.take_rest();
        let letters = [("#alloc", 'a'), ("#write", 'w'), ("#execinstr", 'x')];
        (letters.into_iter().filter(|(name, _)| names.contains(name)).map(|(_, letter)| letter).collect(), "")
    } else {
        (cursor.text()?, cursor.take_rest())
    };
    if let Some(flag) = flags.chars().find(|&flag| !"awxMSGRoe?".contains(flag)) {
        return fault(start, format!("the section flag `{flag}` is not supported"));
    }
    Ok(Some(match rest.split(',').nth(1).map(|kind| kind.trim().trim_matches(['@', '%', '"'])) {
        Some("note") => SectionKind::Note,
        _ if !flags.contains('a') => SectionKind::Unloaded,
        Some("nobits") => SectionKind::Zeroed,
        _ if flags.contains('x') => SectionKind::Code,
        _ if flags.contains('w') => SectionKind::Writable,
        _ => SectionKind::ReadOnly,
    }))
}

fn refusal(directive: &str) -> String {
    match directive {
        ".endm" | ".endmacro" | ".exitm" => "no macro is open".into(),
        ".endr" => "no `.rept`, `.irp` or `.irpc` is open".into(),
        ".end_amdhsa_kernel" | ".end_amdgpu_metadata" | ".end_amdgpu_pal_metadata" => "this closes nothing".into(),
        ".word" | ".dword" => "the size of a word depends on the assembler: write `.short`, `.long` or `.quad`".into(),
        ".amdgpu_lds" => "`.amdgpu_lds` needs a linker that places LDS: give the variable an offset with `.set`".into(),
        ".hsa_code_object_version" | ".hsa_code_object_isa" | ".amdgpu_hsa_kernel" | ".amd_kernel_code_t" => {
            "code object version 2 is not supported: describe the kernel with `.amdhsa_kernel`".into()
        }
        ".altmacro" | ".subsection" | ".reloc" | ".octa" => format!("`{directive}` is not supported"),
        _ if directive.starts_with(".amdhsa_") => {
            "this belongs between `.amdhsa_kernel` and `.end_amdhsa_kernel`".into()
        }
        _ => format!("unknown directive `{directive}`"),
    }
}

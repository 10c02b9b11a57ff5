//! The directives that are AMD's own: the target, descriptors and metadata.

use memchr::{memmem, memrchr};

use super::conditions::Conditions;
use super::cursor::Cursor;
use super::expression::Term;
use super::macros::block;
use super::source::{Fault, Lines, Outcome, Site, fault};
use super::state::Assembler;
use super::symbols::WAVE_SYMBOL;
use super::{Severity, yaml};
use crate::object::unit::{DESCRIPTOR_SUFFIX, Location, Section, Unit};
use crate::object::{Descriptor, Field, Metadata, Os, SectionKind, Settings};
use crate::{Target, WaveSize};

const OPENING: &str = ".amdhsa_kernel";
const CLOSING: &str = ".end_amdhsa_kernel";
const PREFIX: &str = ".amdhsa_";

/// An `.amdhsa_kernel` block, whose values may name what comes later.
pub(super) struct PendingKernel<'o> {
    kernel: usize,
    descriptor: usize,
    at: Location,
    /// The target, with the wave size that holds unless the block states one.
    target: Target,
    site: Site<'o>,
    values: Vec<(Field, Term, Site<'o>)>,
    /// A directive of the block was refused, so that its absence is no news.
    is_broken: bool,
}

impl<'o> Assembler<'o> {
    /// Starts to assemble for `target`.
    pub(super) fn adopt(&mut self, target: Target) -> Result<(), String> {
        let version = target.processor.version();
        for (name, value) in [("number", version.major), ("minor", version.minor), ("stepping", version.stepping)] {
            let symbol = self.symbols.intern(&format!(".amdgcn.gfx_generation_{name}"));
            self.symbols.assign(symbol, Term::Number(value.into()));
        }
        self.symbols.target = Some(target);
        // Functions that come before any kernel are called by kernels, and so have their size.
        let mut stated = self.kernel_waves.values().copied().filter(|&wave| target.processor.supports_wave(wave));
        let common = stated.next().filter(|&first| stated.all(|wave| wave == first));
        self.set_wave(self.options.wave.or(common).unwrap_or(target.wave))
    }

    pub(super) fn set_wave(&mut self, wave: WaveSize) -> Result<(), String> {
        if let Some(target) = &mut self.symbols.target {
            *target = target.with_wave(wave).map_err(|error| error.to_string())?;
            let symbol = self.symbols.intern(WAVE_SYMBOL);
            self.symbols.assign(symbol, Term::Number(wave.lanes().into()));
        }
        Ok(())
    }

    /// Looks ahead for wave sizes: a kernel's code is read in the size that its descriptor states.
    pub(super) fn note_kernel_waves(&mut self, text: &str) {
        for at in memmem::find_iter(text.as_bytes(), OPENING) {
            let line_start = memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |at| at + 1);
            let mut statements = Lines::new(&text[line_start..]).map(Cursor::new).map(|mut it| (it.word(), it));
            let Some((OPENING, mut cursor)) = statements.next() else { continue };
            let name = cursor.name().unwrap_or_default();
            for (word, value) in statements.take_while(|&(word, _)| word != CLOSING && word != OPENING) {
                if word.strip_prefix(PREFIX) == Some(Field::WavefrontSize32.name()) && matches!(value.rest, "0" | "1") {
                    let wave = if value.rest == "1" { WaveSize::Wave32 } else { WaveSize::Wave64 };
                    self.kernel_waves.insert(name.to_string(), wave);
                }
            }
        }
    }

    /// `.amdgcn_target`
    pub(super) fn declare_target<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let start = cursor.rest;
        let (text, at) = (cursor.text()?, cursor.since(start));
        let parts: Vec<_> = text.splitn(5, '-').collect();
        let ["amdgcn", _, os, _, id] = parts[..] else {
            return self
                .give_up(at, "expected a triple and a target id, such as \"amdgcn-amd-amdhsa--gfx1100\"".into());
        };
        self.os = Os::ALL.into_iter().find(|known| known.name() == os).unwrap_or(Os::None);
        let declared: Target = match id.parse() {
            Ok(target) => target,
            Err(error) => return self.give_up(at, error.to_string()),
        };
        let Some(target) = &mut self.symbols.target else {
            return self.adopt(declared).or_else(|message| self.give_up(at, message));
        };
        match target.merge(declared) {
            Some(merged) => *target = merged,
            None => {
                let message = format!("the text is for {declared}, but the target is {target}");
                return self.give_up(at, message);
            }
        }
        Ok(())
    }

    /// `.amdhsa_kernel`
    pub(super) fn kernel<'a>(&mut self, word: &'a str, cursor: &mut Cursor<'a>, lines: &mut Lines<'a>) -> Outcome<'a> {
        let body = block(word, lines, &[], &[CLOSING])?;
        let (start, target) = (cursor.rest, self.target(word)?);
        let (name, spelling) = (cursor.name()?, cursor.since(start));
        self.pad_to(word, Descriptor::SIZE as u64, &[0])?;
        let at = self.here();
        self.grow(word, Descriptor::SIZE as u64, false)?.extend([0; Descriptor::SIZE]);
        let descriptor = self.symbols.define_label(&format!("{name}{DESCRIPTOR_SUFFIX}"), at);
        let descriptor = descriptor.map_err(|message| Fault { at: spelling, message })?;
        let (kernel, site) = (self.symbols.intern(&name), self.buffer.site(spelling));
        let mut pending = PendingKernel { kernel, descriptor, at, target, site, values: Vec::new(), is_broken: false };
        let mut conditions = Conditions::default();
        for statement in Lines::new(body).filter(|statement| !statement.is_empty()) {
            let outcome = self.kernel_directive(Cursor::new(statement), &mut pending, &mut conditions);
            pending.is_broken |= outcome.is_err();
            self.note(outcome);
        }
        self.kernels.push(pending);
        conditions.end()
    }

    fn kernel_directive<'a>(
        &mut self,
        mut cursor: Cursor<'a>,
        pending: &mut PendingKernel<'o>,
        conditions: &mut Conditions<'a>,
    ) -> Outcome<'a> {
        let (start, word) = (cursor, cursor.word());
        if self.condition(word, &mut cursor, conditions)? || conditions.is_skipping() {
            return Ok(());
        }
        let Some(name) = word.strip_prefix(PREFIX) else {
            return start.expected(&format!("`{PREFIX}…` or `{CLOSING}`"));
        };
        let fields = || Field::all().filter(|field| !field.is_computed());
        let processor = pending.target.processor;
        let Some(field) = fields().find(|field| field.name() == name) else {
            let distance = |field: &Field| strsim::levenshtein(field.name(), &name[..name.floor_char_boundary(64)]);
            let closest =
                fields().filter(|field| field.exists_on(processor)).min_by_key(distance).map_or("", Field::name);
            return fault(word, format!("unknown directive; the closest is `{PREFIX}{closest}`"));
        };
        if !field.exists_on(processor) {
            return fault(word, format!("a descriptor for {processor} has no `{name}`"));
        }
        if pending.values.iter().any(|value| value.0 == field) {
            return fault(word, format!("`{name}` is already set"));
        }
        let (term, at) = self.term(&mut cursor)?;
        pending.values.push((field, term, self.buffer.site(at)));
        cursor.end()
    }

    /// Fills in a descriptor's bytes, now that every symbol is known.
    pub(super) fn pack(&mut self, pending: &PendingKernel) {
        let (mut settings, mut is_broken) = (Settings::default(), pending.is_broken);
        for (field, term, site) in &pending.values {
            let fits = |number| u32::try_from(number).map_err(|_| format!("{number} is not from 0 to {}", u32::MAX));
            match self.symbols.number(*term).and_then(fits) {
                Ok(value) => settings.set(*field, value),
                Err(message) => {
                    is_broken = true;
                    self.report(Severity::Error, site, message);
                }
            }
        }
        match Descriptor::new(pending.target, &settings) {
            Ok(descriptor) => {
                let bytes = &mut self.sections[pending.at.section].bytes[pending.at.offset as usize..];
                bytes[..Descriptor::SIZE].copy_from_slice(&descriptor.to_bytes());
            }
            Err((field, message)) => match pending.values.iter().find(|value| value.0 == field) {
                Some((.., site)) => self.report(Severity::Error, site, message),
                None if is_broken => {}
                None => self.report(Severity::Error, &pending.site, message),
            },
        }
    }

    /// Points a descriptor at its kernel, and returns the place to blame for that relocation.
    pub(super) fn connect(&mut self, unit: &mut Unit, pending: PendingKernel<'o>) -> Site<'o> {
        let symbol = &unit.symbols[pending.kernel];
        let remark = match symbol.location() {
            None => Some((Severity::Error, "no label of this name starts the kernel's code")),
            Some(at) if unit.sections[at.section].kind != SectionKind::Code => {
                Some((Severity::Error, "the kernel's label is not in a section of code"))
            }
            Some(at) if at.offset % Descriptor::ENTRY_ALIGN != 0 => Some((
                Severity::Warning,
                "a kernel must start at a multiple of 256 bytes: put `.p2align 8` before its label",
            )),
            Some(at) => {
                let align = &mut unit.sections[at.section].align;
                *align = Descriptor::ENTRY_ALIGN.max(*align);
                (!symbol.is_exported())
                    .then_some((Severity::Warning, "no runtime will find this kernel unless it is `.globl`"))
            }
        };
        if let Some((severity, message)) = remark {
            self.report(severity, &pending.site, message.into());
        }
        unit.describe(pending.kernel, pending.descriptor, pending.at);
        pending.site
    }

    /// `.amdgpu_metadata` and `.amdgpu_pal_metadata`
    pub(super) fn metadata<'a>(&mut self, word: &'a str, lines: &mut Lines<'a>, closing: &str) -> Outcome<'a> {
        let body = block(word, lines, &[], &[closing])?;
        let line = |index: usize| body.lines().nth(index).map_or(word, str::trim);
        let bytes = yaml::to_message_pack(body).map_err(|(index, message)| Fault { at: line(index), message })?;
        if closing == ".end_amdgpu_metadata" {
            let metadata =
                Metadata::decode(&bytes).or_else(|error| fault(word, format!("in the metadata: {error}")))?;
            if let Some(index) = metadata.unknown_argument() {
                let at = body.match_indices(".value_kind").nth(index).map_or(word, |(_, key)| key);
                return fault(at, "unknown kind of argument; the usual ones are `global_buffer` and `by_value`");
            }
        }
        let note = Section::metadata(&bytes);
        self.sections.push(note);
        Ok(())
    }
}

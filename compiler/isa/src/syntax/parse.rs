//! Reads one instruction, by trying each encoding that its mnemonic may mean.

use std::ops::Range;

use super::cursor::{Cursor, Number, Parse, word_length};
use super::failure::{Failure, Reason, unknown_mnemonic};
use super::sources::Source;
use super::{Expressions, Fixup, FixupKind, ParseError, Parsed, Value, fields};
use crate::codec::{Cause, Fault, Packed, encode_as};
use crate::generated::symbols::{MAX_OPERANDS, class};
use crate::tables::{Field, Kind, Mnemonic, Piece, Style};
use crate::{
    Encoding, Feature, Form, Format, Inst, Opcode, Operand, OperandInfo, Property, RegFile, Role, Special, Target,
};

/// A mnemonic without a suffix such as `_e32`, and the forms that the suffix allows.
#[inline]
pub(crate) fn split_suffix(word: &str) -> (&str, Option<[Form; 2]>) {
    let without = |suffix, forms| Some((word.strip_suffix(suffix)?, Some(forms)));
    without("_e32", [Form::E32, Form::Native])
        .or_else(|| without("_e64", [Form::E64, Form::Dual3]))
        .or_else(|| without("_e64_dpp", [Form::E64Dpp16, Form::E64Dpp8]))
        .or_else(|| without("_dpp", [Form::Dpp16, Form::Dpp8]))
        .or_else(|| without("_sdwa", [Form::Sdwa; 2]))
        .unwrap_or((word, None))
}

pub(super) struct NoExpressions;

impl Expressions for NoExpressions {
    fn evaluate(&mut self, text: &str, _: bool) -> Result<(Value, usize), ParseError> {
        let end = text.find([' ', '\t', ',', ')', ']']).unwrap_or(text.len());
        Err(ParseError { span: 0..end, message: "expected a register or a number".into() })
    }
}

/// Reads and checks one instruction whose constants are plain numbers.
pub fn parse(line: &str, target: Target) -> Result<Inst, ParseError> {
    parse_with(line, target, &mut NoExpressions).map(|parsed| parsed.inst)
}

/// Reads, checks and encodes one instruction. The line has no label and no comment.
pub fn parse_with(line: &str, target: Target, expressions: &mut dyn Expressions) -> Result<Parsed, ParseError> {
    let (line_start, mut inst) = (line.len() - line.trim_ascii_start().len(), Inst::new(Opcode::SNop));
    let end = line_start + word_length(&line[line_start..]);
    let Reading { packed, fixup, .. } = parse_into(&mut inst, line, line_start..end, target, expressions)?;
    Ok(Parsed { inst, code: packed.code, fixup })
}

/// How a line was read.
pub(super) struct Reading {
    pub encoding: Encoding,
    pub packed: Packed,
    pub fixup: Option<Fixup>,
    /// With other numbers for its registers, and at any later time, the line would be read as no earlier encoding.
    pub is_repeatable: bool,
}

/// The same into `inst`, for a line whose first word is already found.
pub(super) fn parse_into(
    inst: &mut Inst,
    line: &str,
    word: Range<usize>,
    target: Target,
    expressions: &mut dyn Expressions,
) -> Result<Reading, ParseError> {
    let mut cursor = Cursor { text: line, at: word.end, target, expressions, has_expression: false };
    let mut is_repeatable = true;
    let (name, forms) = split_suffix(&line[word.clone()]);
    for mnemonic in Mnemonic::find(name) {
        let second = mnemonic.is_paired().then(|| second_mnemonic(line));
        for encoding in mnemonic.encodings_on(target, second) {
            if forms.is_none_or(|forms| forms.contains(&encoding.form())) {
                cursor.at = word.end;
                match Attempt::new(encoding, inst, &word).run(&mut cursor) {
                    Ok(reading) => {
                        return Ok(Reading { is_repeatable: is_repeatable && !cursor.has_expression, ..reading });
                    }
                    Err(Failure { reason: Reason::Fault(fault), .. }) => is_repeatable &= fault.cause.is_of_kind(),
                    Err(_) => {}
                }
            }
        }
    }
    parse_unusual(inst, &mut cursor, &word)
}

/// The word after `::`.
fn second_mnemonic(line: &str) -> &str {
    let colons = memchr::memchr_iter(b':', line.as_bytes()).find(|&at| line[at..].starts_with("::"));
    let rest = colons.map_or("", |at| line[at + 2..].trim_ascii_start());
    &rest[..word_length(rest)]
}

/// Allows for capitals and a missing `vcc`, and notes what an error needs.
#[cold]
fn parse_unusual(inst: &mut Inst, cursor: &mut Cursor, word: &Range<usize>) -> Result<Reading, ParseError> {
    let (line, target) = (cursor.text, cursor.target);
    let lowered = line[word.clone()].to_ascii_lowercase();
    let (name, forms) = split_suffix(&lowered);
    let mut closest: Option<(Rank, Failure, Encoding)> = None;
    let encodings = Mnemonic::encodings_of(name, target);
    let encodings = encodings.filter(|encoding| forms.is_none_or(|forms| forms.contains(&encoding.form())));
    for encoding in encodings.clone() {
        cursor.at = word.end;
        let mut spans = [const { 0..0 }; MAX_OPERANDS];
        let mut attempt = Attempt { spans: &mut spans, ..Attempt::new(encoding, inst, word) };
        let failure = match attempt.run(cursor) {
            Ok(parsed) => return Ok(parsed),
            Err(failure) => failure,
        };
        let rank = attempt.rank(&failure);
        if closest.as_ref().is_none_or(|(best, ..)| rank > *best) {
            closest = Some((rank, failure, encoding));
        }
    }
    // The `vcc` of a short form may be left out.
    for encoding in encodings.filter(|encoding| encoding.operands().any(|info| matches!(info.kind, Kind::Vcc))) {
        cursor.at = word.end;
        if let Ok(parsed) = (Attempt { omits_vcc: true, ..Attempt::new(encoding, inst, word) }).run(cursor) {
            return Ok(parsed);
        }
    }
    Err(match closest {
        Some((_, failure, encoding)) => failure.into_error(line, encoding, target),
        None if word.is_empty() => {
            ParseError { span: cursor.here(Reason::TooFew).span, message: "expected an instruction".into() }
        }
        None => ParseError { span: word.clone(), message: unknown_mnemonic(&lowered, name, target) },
    })
}

/// How close an attempt came: whether the whole line was read, how far it or packing came, and whether the form is
/// the most general one, whose limits are the ones worth reporting.
type Rank = (bool, usize, bool);

/// The reading of a line as one encoding.
struct Attempt<'a> {
    encoding: Encoding,
    inst: &'a mut Inst,
    mnemonic: &'a Range<usize>,
    /// Where each of the encoding's operands is in the line. It is empty unless an error will be shown.
    spans: &'a mut [Range<usize>],
    fixup: Option<(Fixup, Role)>,
    /// The first operand that is well formed and cannot be held.
    refused: Option<Fault>,
    omits_vcc: bool,
    is_read: bool,
}

impl<'a> Attempt<'a> {
    #[inline]
    fn new(encoding: Encoding, inst: &'a mut Inst, mnemonic: &'a Range<usize>) -> Self {
        inst.reset(encoding);
        Self { encoding, inst, mnemonic, spans: &mut [], fixup: None, refused: None, omits_vcc: false, is_read: false }
    }

    fn run(&mut self, cursor: &mut Cursor) -> Parse<Reading> {
        self.read(cursor)?;
        self.encode(cursor.target)
    }

    #[inline]
    fn note_span(&mut self, index: usize, span: Range<usize>) {
        if let Some(own) = self.spans.get_mut(index) {
            *own = span;
        }
    }

    fn rank(&self, failure: &Failure) -> Rank {
        let progress = match &failure.reason {
            Reason::Fault(fault) if self.is_read => fault.progress.into(),
            Reason::Fault(Fault { cause: Cause::Missing, .. }) => u32::MAX as usize,
            _ => failure.span.start,
        };
        (self.is_read, progress, self.encoding.form() == Form::E64 && !self.encoding.is_true16())
    }

    #[inline]
    fn read(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let mut operands = self.encoding.operands().enumerate();
        for piece in self.encoding.pieces() {
            match piece {
                Piece::Next => {
                    let (index, info) = operands.next().expect("each piece has an operand");
                    let start = cursor.start();
                    let is_plain = matches!(info.kind, Kind::Plain) && !info.allows(class::HALF);
                    match is_plain.then(|| cursor.usual_register()).flatten() {
                        Some(register) => self.inst.set_usual(info.role(), register, 0),
                        None => self.positional(cursor, index, info)?,
                    }
                    self.note_span(index, start..cursor.at);
                }
                Piece::Off if cursor.eat_word("off") => {}
                Piece::Off => return Err(cursor.here(Reason::Expected("`off`"))),
                Piece::Open => cursor.expect(b'[')?,
                Piece::Close => cursor.expect(b']')?,
                Piece::Partner => {
                    cursor.expect(b':').and_then(|()| cursor.expect(b':'))?;
                    if !cursor.eat_word(self.encoding.partner_mnemonic()) {
                        return Err(cursor.here(Reason::Expected("an instruction that can be issued with the first")));
                    }
                }
            }
            cursor.skip_separator();
        }
        while !cursor.at_end() {
            self.named(cursor)?;
            cursor.skip_separator();
        }
        for (_, info) in operands.filter(|(_, info)| !info.is_quiet) {
            self.complete(cursor, info)?;
        }
        self.is_read = true;
        Ok(())
    }

    #[inline(never)]
    fn positional(&mut self, cursor: &mut Cursor, index: usize, info: &OperandInfo) -> Parse<()> {
        let (role, start, target) = (info.role(), cursor.at, cursor.target);
        let field = info.field(target.processor);
        let is_optional = field.is_some_and(|field| field.style == Style::Optional || role == Role::Offset);
        if is_optional
            && (cursor.at_end()
                || !cursor.peek().is_ascii_digit() && self.modifier(cursor.peek_word(), target).is_some())
        {
            self.inst.set(role, 0);
            return Ok(());
        }
        if cursor.at_end() && !(self.omits_vcc && matches!(info.kind, Kind::Vcc)) {
            return Err(cursor.here(Reason::TooFew));
        }
        match (info.kind, field) {
            (_, Some(field)) if field.style == Style::Branch => match cursor.number(false)? {
                Number::Integer(words) => self.inst.set(role, words),
                Number::Deferred(id) => self.defer(cursor, start, FixupKind::Branch, id, role)?,
                Number::Float(_) => return Err(cursor.since(start, Reason::Expected("a label or a number of words"))),
            },
            (_, Some(field)) => self.inst.set(role, fields::read_value(cursor, field, self.inst)?),
            (Kind::ExportSource, _) if cursor.eat_word("off") => {}
            (Kind::Vcc, _) => {
                let given = if self.omits_vcc { None } else { cursor.register()? };
                if given.is_none() && !self.omits_vcc {
                    return Err(cursor.here(Reason::Expected("vcc")));
                }
                self.inst.set(role, given.unwrap_or(Special::vcc(target.wave).into()));
            }
            _ => self.source(cursor, index, info)?,
        }
        Ok(())
    }

    #[inline]
    fn source(&mut self, cursor: &mut Cursor, index: usize, info: &OperandInfo) -> Parse<()> {
        // The format of a typed buffer access may come before its scalar offset.
        while info.role() == Role::Soffset && self.encoding.operand(Role::Format).is_some() && fields::at_format(cursor)
        {
            self.named(cursor)?;
            cursor.eat(b',');
        }
        let (role, start) = (info.role(), cursor.start());
        let (source, mods) = cursor.source(info, self.inst.form)?;
        // Where an image address may be a list of separate registers, a list is never a tuple.
        if role == Role::Vaddr
            && cursor.byte(start) == b'['
            && cursor.text[start..cursor.at].contains(',')
            && self.encoding.format() == Format::Mimg
            && cursor.target.has(Feature::NsaEncoding)
        {
            return Err(Failure { span: start..start + 1, reason: Reason::Expected("a tuple of registers") });
        }
        let refuse = |cause| Some(Fault { role: Some(role), cause, progress: index as u8 });
        match source {
            // The encoder takes a whole register for its low half, but the text must not mix the two spellings.
            Source::Operand(Operand::Reg(reg))
                if info.allows(class::HALF) && reg.file == RegFile::Vgpr && reg.half.is_none() =>
            {
                self.refused = self.refused.or(refuse(Cause::Class));
            }
            Source::Operand(operand) => self.inst.set_source(role, operand, mods),
            Source::Deferred(id) => {
                let is_wide =
                    info.ty().bits() == 64 && cursor.target.has(Feature::Literal64) && self.inst.form != Form::E64;
                self.inst.set_source(role, if is_wide { Operand::Literal64(0) } else { Operand::Literal(0) }, mods);
                self.defer(cursor, start, if is_wide { FixupKind::Literal64 } else { FixupKind::Literal32 }, id, role)?;
            }
            Source::Refused(cause) => self.refused = self.refused.or(refuse(cause)),
        }
        Ok(())
    }

    fn defer(&mut self, cursor: &Cursor, start: usize, kind: FixupKind, id: u32, role: Role) -> Parse<()> {
        let span = cursor.since(start, Reason::TooFew).span;
        match self.fixup.replace((Fixup { kind, offset: 0, id, span }, role)) {
            None => Ok(()),
            Some(_) => {
                Err(cursor.since(start, Reason::Expected("a value that is known here, as there is only one literal")))
            }
        }
    }

    /// The field that a word names, with its operand and the operand's index.
    #[inline]
    fn modifier(
        &self,
        word: &str,
        Target { processor, .. }: Target,
    ) -> Option<(usize, &'static OperandInfo, &'static Field)> {
        self.encoding.operands().enumerate().find_map(|(index, info)| {
            Some((index, info, info.field(processor).filter(|field| fields::is_named(field, word, processor))?))
        })
    }

    /// A modifier such as `glc` or `offset:4`.
    #[inline(never)]
    fn named(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let (start, word) = (cursor.start(), cursor.peek_word());
        let Some((index, info, field)) = self.modifier(word, cursor.target) else {
            // An atomic with no result has no bit for `glc`, and may still say `noglc`.
            let is_denied = self.inst.opcode.is(Property::Atomic)
                && word.strip_prefix("no").is_some_and(|name| {
                    let others = cursor.target.encodings(self.inst.opcode).flat_map(Encoding::operands);
                    others
                        .filter(|info| info.marks_result())
                        .any(|info| info.field(cursor.target.processor).is_some_and(|field| field.name == name))
                });
            return if is_denied && cursor.eat_word(word) { Ok(()) } else { Err(cursor.here(Reason::UnknownModifier)) };
        };
        if self.inst.has(info.role()) && !fields::comes_in_parts(word) {
            return Err(cursor.here(Reason::Repeated));
        }
        self.inst.set(info.role(), fields::read_named(cursor, word, field, self.inst)?);
        self.note_span(index, start..cursor.at);
        Ok(())
    }

    /// Fills in an operand that the text does not show, or sees that a modifier which must be there is.
    #[inline(never)]
    fn complete(&mut self, cursor: &mut Cursor, info: &OperandInfo) -> Parse<()> {
        let role = info.role();
        match (info.kind, info.field(cursor.target.processor)) {
            (Kind::Tied(other), _) => self.inst.get(other).into_iter().for_each(|operand| self.inst.set(role, operand)),
            (Kind::Vcc, _) => self.inst.set(role, Special::vcc(cursor.target.wave)),
            (_, Some(field)) => {
                let is_selector = info.covered == 0 || info.marks_result();
                if field.required && !self.inst.has(role) || is_selector && self.inst.imm(role) & 1 == 0 {
                    let fault = Fault { role: Some(role), cause: Cause::Missing, progress: 0 };
                    return Err(Failure { span: self.mnemonic.clone(), reason: Reason::Fault(fault) });
                }
                if i64::from(field.default) != role.default_value() && !self.inst.has(role) {
                    self.inst.set(role, field.default);
                }
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn encode(&mut self, target: Target) -> Parse<Reading> {
        let packed = self.refused.map_or_else(|| encode_as(self.inst, self.encoding, target), Err);
        let packed = packed.map_err(|fault| {
            let index = self.encoding.operands().position(|info| Some(info.role()) == fault.role);
            let span = index.and_then(|index| self.spans.get(index)).filter(|span| !span.is_empty());
            Failure { span: span.unwrap_or(self.mnemonic).clone(), reason: Reason::Fault(fault) }
        })?;
        let fixup = match self.fixup.take() {
            Some((fixup, _)) if fixup.kind == FixupKind::Branch => Some(fixup),
            Some((fixup, role)) if packed.reads.literal == self.inst.bit(role) => {
                Some(Fixup { offset: packed.code.literal_offset().unwrap_or_default(), ..fixup })
            }
            Some((fixup, _)) => {
                let reason = Reason::Expected("a value that is known here, as there is only one literal");
                return Err(Failure { span: fixup.span, reason });
            }
            None => None,
        };
        Ok(Reading { encoding: self.encoding, packed, fixup, is_repeatable: false })
    }
}

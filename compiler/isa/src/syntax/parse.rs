//! Reads one instruction, by trying each encoding that its mnemonic may mean.

use std::ops::Range;

use super::cursor::{Cursor, Number, Parse};
use super::failure::{Failure, Reason, unknown_mnemonic};
use super::sources::Source;
use super::{Expressions, Fixup, FixupKind, ParseError, Parsed, Value, fields};
use crate::codec::{Cause, Fault, encode_as};
use crate::generated::symbols::{MAX_OPERANDS, class};
use crate::tables::{Kind, Mnemonic, Piece, Style};
use crate::{Encoding, Feature, Form, Inst, Operand, OperandInfo, RegFile, Role, Target};

const SUFFIXES: [(&str, &[Form]); 5] = [
    ("_e32", &[Form::E32, Form::Native]),
    ("_e64", &[Form::E64]),
    ("_e64_dpp", &[Form::E64Dpp16, Form::E64Dpp8]),
    ("_dpp", &[Form::Dpp16, Form::Dpp8, Form::E64Dpp16, Form::E64Dpp8]),
    ("_sdwa", &[Form::Sdwa]),
];

/// A mnemonic without a suffix such as `_e32`, and the forms that the suffix allows.
#[inline]
pub(crate) fn split_suffix(word: &str) -> (&str, Option<&'static [Form]>) {
    SUFFIXES.iter().find_map(|&(suffix, forms)| Some((word.strip_suffix(suffix)?, Some(forms)))).unwrap_or((word, None))
}

struct NoExpressions;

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
    let mut cursor = Cursor { text: line, at: 0, target, expressions };
    let (start, word) = (cursor.start(), cursor.word());
    let operands = cursor.at;
    let lowered;
    let word = if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
        lowered = word.to_ascii_lowercase();
        &lowered
    } else {
        word
    };
    let (name, forms) = split_suffix(word);
    let mut closest: Option<(Rank, Failure, Encoding)> = None;
    for encoding in Mnemonic::find(name).into_iter().flat_map(|mnemonic| mnemonic.encodings(target)) {
        if forms.is_some_and(|forms| !forms.contains(&encoding.form())) {
            continue;
        }
        cursor.at = operands;
        let mut attempt = Attempt::new(encoding, start..operands);
        let failure = match attempt.read(&mut cursor).and_then(|()| attempt.encode(target)) {
            Ok(parsed) => return Ok(parsed),
            Err(failure) => failure,
        };
        let rank = attempt.rank(&failure);
        if closest.as_ref().is_none_or(|(best, ..)| rank > *best) {
            closest = Some((rank, failure, encoding));
        }
    }
    Err(match closest {
        Some((_, failure, encoding)) => failure.into_error(line, encoding, target),
        None if word.is_empty() => {
            ParseError { span: cursor.here(Reason::TooFew).span, message: "expected an instruction".into() }
        }
        None => ParseError { span: start..operands, message: unknown_mnemonic(word, name, target) },
    })
}

/// How close an attempt came: whether the whole line was read, how far it or packing came, and whether the form is
/// the most general one, whose limits are the ones worth reporting.
type Rank = (bool, usize, bool);

/// The reading of a line as one encoding.
struct Attempt {
    encoding: Encoding,
    inst: Inst,
    mnemonic: Range<usize>,
    /// Where each of the encoding's operands is in the line.
    spans: [(u32, u32); MAX_OPERANDS],
    fixup: Option<(Fixup, Role)>,
    /// The first operand that is well formed and cannot be held.
    refused: Option<Fault>,
    is_read: bool,
}

impl Attempt {
    #[inline]
    fn new(encoding: Encoding, mnemonic: Range<usize>) -> Self {
        let mut inst = Inst::new(encoding.opcode());
        (inst.form, inst.partner) = (encoding.form(), encoding.partner());
        Self { encoding, inst, mnemonic, spans: [(0, 0); MAX_OPERANDS], fixup: None, refused: None, is_read: false }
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
                    self.positional(cursor, index, info)?;
                    self.spans[index] = (start as u32, cursor.at as u32);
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
            cursor.eat(b',');
        }
        while !cursor.at_end() {
            self.named(cursor)?;
            cursor.eat(b',');
        }
        for (_, info) in operands {
            self.complete(cursor, info)?;
        }
        self.is_read = true;
        Ok(())
    }

    #[inline]
    fn positional(&mut self, cursor: &mut Cursor, index: usize, info: &OperandInfo) -> Parse<()> {
        let (role, start, target) = (info.role(), cursor.at, cursor.target);
        let field = info.field(target.processor);
        if cursor.at_end() && !matches!(info.kind, Kind::Vcc) {
            let is_optional = field.is_some_and(|field| field.style == Style::Optional);
            return if is_optional { Ok(()) } else { Err(cursor.here(Reason::TooFew)) };
        }
        match (info.kind, field) {
            (_, Some(field)) if field.style == Style::Branch => match cursor.number(false)? {
                Number::Integer(words) => self.inst.set(role, words),
                Number::Deferred(id) => self.defer(cursor, start, FixupKind::Branch, id, role)?,
                Number::Float(_) => return Err(cursor.since(start, Reason::Expected("a label or a number of words"))),
            },
            (_, Some(field)) => self.inst.set(role, fields::read_value(cursor, field, &self.inst)?),
            (Kind::ExportSource, _) if cursor.eat_word("off") => {}
            (Kind::Vcc, _) => {
                // It may be left out, so anything else is the next operand, unless there is none or it is a lane mask.
                let vcc = crate::Special::vcc(target.wave).into();
                let operand = cursor.register()?.filter(|&operand| {
                    let is_last = cursor.at_end() && role == Role::Src2;
                    operand == vcc || is_last || role == Role::Sdst && self.has_all_operands(cursor, index)
                });
                self.inst.set(role, operand.unwrap_or(vcc));
                cursor.at = if operand.is_some() { cursor.at } else { start };
            }
            _ => self.source(cursor, index, info)?,
        }
        Ok(())
    }

    /// Whether the rest of the line has a comma before each of the operands that follow this one.
    fn has_all_operands(&self, cursor: &Cursor, index: usize) -> bool {
        let rest = cursor.text[cursor.at..].split(':').next().unwrap_or_default();
        let needed =
            self.encoding.operands().skip(index + 1).filter(|info| matches!(info.kind, Kind::Plain | Kind::SdwaSource));
        rest.bytes().filter(|&byte| byte == b',').count() >= needed.count() || cursor.text[cursor.at..].contains('[')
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
        let (source, mods) = cursor.source(info)?;
        let refuse = |cause| Some(Fault { role: Some(role), cause, progress: index as u8 });
        match source {
            // The encoder takes a whole register for its low half, but the text must not mix the two spellings.
            Source::Operand(Operand::Reg(reg))
                if info.allows(class::HALF) && reg.file == RegFile::Vgpr && reg.half.is_none() =>
            {
                self.refused = self.refused.or(refuse(Cause::Class));
            }
            Source::Operand(operand) => {
                self.inst.set(role, operand);
                self.inst.set_mods(role, mods);
            }
            Source::Deferred(id) => {
                let is_wide =
                    info.ty().bits() == 64 && cursor.target.has(Feature::Literal64) && self.inst.form != Form::E64;
                self.inst.set(role, if is_wide { Operand::Literal64(0) } else { Operand::Literal(0) });
                self.inst.set_mods(role, mods);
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

    /// A modifier such as `glc` or `offset:4`.
    fn named(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let (start, word, processor) = (cursor.start(), cursor.peek_word(), cursor.target.processor);
        let found = self.encoding.operands().enumerate().find_map(|(index, info)| {
            Some((index, info, info.field(processor).filter(|field| fields::is_named(field, word, processor))?))
        });
        let (index, info, field) = found.ok_or_else(|| cursor.here(Reason::UnknownModifier))?;
        if self.inst.has(info.role()) && !fields::comes_in_parts(word) {
            return Err(cursor.here(Reason::Repeated));
        }
        self.inst.set(info.role(), fields::read_named(cursor, field, &self.inst)?);
        self.spans[index] = (start as u32, cursor.at as u32);
        Ok(())
    }

    /// Fills in an operand that the text does not show, or sees that a modifier which must be there is.
    #[inline]
    fn complete(&mut self, cursor: &mut Cursor, info: &OperandInfo) -> Parse<()> {
        let role = info.role();
        match (info.kind, info.field(cursor.target.processor)) {
            (Kind::Tied(other), _) => self.inst.get(other).into_iter().for_each(|operand| self.inst.set(role, operand)),
            (Kind::Vcc, _) => self.inst.set(role, crate::Special::vcc(cursor.target.wave)),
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
    fn encode(&mut self, target: Target) -> Parse<Parsed> {
        let packed = self.refused.map_or_else(|| encode_as(&self.inst, self.encoding, target), Err);
        let packed = packed.map_err(|fault| {
            let index = self.encoding.operands().position(|info| Some(info.role()) == fault.role);
            let span = index.map(|index| self.spans[index]).filter(|(start, end)| start < end);
            Failure {
                span: span.map_or(self.mnemonic.clone(), |(start, end)| start as usize..end as usize),
                reason: Reason::Fault(fault),
            }
        })?;
        let fixup = match self.fixup.take() {
            Some((fixup, _)) if fixup.kind == FixupKind::Branch => Some(fixup),
            Some((fixup, role)) if packed.literal_roles == 1 << role as u8 => {
                Some(Fixup { offset: packed.code.literal_offset().unwrap_or_default(), ..fixup })
            }
            Some((fixup, _)) => {
                let reason = Reason::Expected("a value that is known here, as there is only one literal");
                return Err(Failure { span: fixup.span, reason });
            }
            None => None,
        };
        Ok(Parsed { inst: self.inst, code: packed.code, fixup })
    }
}

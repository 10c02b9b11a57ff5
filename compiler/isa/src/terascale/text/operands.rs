//! Reads operands and fields.

use super::cursor::{Cursor, Result};
use super::{CHANNEL_LETTERS, SELECT_LETTERS};
use crate::terascale::program::{SELECT_BITS, check_value};
use crate::terascale::tables::{Style, unknown};
use crate::terascale::{Chan, Dst, Field, Inst, Processor, Source, Special, Src, Symbol};

const REGISTERS: u8 = 128;

impl<'a> Cursor<'a> {
    /// The number of a word such as `r12`, if that comes next.
    fn numbered(&mut self, prefix: &str) -> Result<Option<u8>> {
        let mut ahead = *self;
        let word = ahead.word();
        let Some(digits) =
            word.strip_prefix(prefix).filter(|it| !it.is_empty() && it.bytes().all(|c| c.is_ascii_digit()))
        else {
            return Ok(None);
        };
        let number = digits.parse().ok().filter(|&number| prefix != "r" || number < REGISTERS);
        let number = number.ok_or_else(|| self.error(format!("there is no {word}")))?;
        *self = ahead;
        Ok(Some(number))
    }

    pub(super) fn gpr(&mut self) -> Result<u8> {
        self.numbered("r")?.ok_or_else(|| self.expected("a register"))
    }

    fn subscript<T: TryFrom<i64>>(&mut self) -> Result<T> {
        self.expect("[")?;
        let index = self.number()?;
        self.expect("]").map(|()| index)
    }

    fn chan(&mut self) -> Result<Chan> {
        if !self.eat(".") {
            return Err(self.expected("a channel, such as `.x`"));
        }
        Ok(Chan::ALL[self.value(Field::DstChan)? as usize])
    }

    /// `r1.x`, `(r1.x)` if it is not written, or `_.x`.
    pub(super) fn dst(&mut self) -> Result<Dst> {
        if self.eat("_") {
            return self.chan().map(Dst::none);
        }
        let write = !self.eat("(");
        let dst = Dst { gpr: self.gpr()?, rel: self.eat("[i]"), chan: self.chan()?, write };
        if write { Ok(dst) } else { self.expect(")").map(|()| dst) }
    }

    pub(super) fn src(&mut self) -> Result<Src> {
        let is_call = self.eat("neg(");
        let neg = is_call || !self.is_at_number() && self.eat("-");
        let abs = self.eat("|");
        let source = self.source()?;
        let rel = self.eat("[i]");
        let chan = if source.is_vector() { self.chan()? } else { Chan::X };
        for (is_open, closing) in [(abs, "|"), (is_call, ")")] {
            if is_open {
                self.expect(closing)?;
            }
        }
        Ok(Src { source, chan, neg, abs, rel })
    }

    fn source(&mut self) -> Result<Source> {
        Ok(if self.is_at_number() {
            Src::bits(self.bits()?).source
        } else if self.eat("lit(") {
            let bits = self.bits()?;
            self.expect(")")?;
            Source::Literal(bits)
        } else if let Some(gpr) = self.numbered("r")? {
            Source::Gpr(gpr)
        } else if let Some(buffer) = self.numbered("cb")? {
            Source::Constant { buffer, index: self.subscript()? }
        } else if let Some(set) = self.numbered("kc")? {
            Source::Cache { set, index: self.subscript()? }
        } else if let Some(index) = self.numbered("c")? {
            Source::File(index)
        } else if let Some(index) = self.numbered("param")? {
            Source::Parameter(index)
        } else {
            Source::Special(self.choice("source", Special::ALL.iter().map(|&special| (special.name(), special)))?)
        })
    }

    /// A value in the style of `field`.
    pub(super) fn value(&mut self, field: Field) -> Result<i32> {
        let start = *self;
        match field.style() {
            Style::Number | Style::Flag | Style::Address => self.number(),
            Style::Symbol(symbols) => {
                self.choice(field.name(), symbols.iter().map(|symbol| (symbol.0, symbol.1.into())))
            }
            Style::Chan => {
                let word = self.word();
                let place = CHANNEL_LETTERS.find(word).filter(|_| word.len() == 1);
                place.map(|place| place as i32).ok_or_else(|| start.expected("x, y, z or w"))
            }
            Style::Swizzle => {
                let word = self.word();
                let add = |bits, letter| Some(bits << SELECT_BITS | SELECT_LETTERS.find(letter)? as i32);
                let bits = word.chars().rev().try_fold(0, add).filter(|_| word.len() == 4);
                bits.ok_or_else(|| start.expected("four of x, y, z, w, 0, 1 and _"))
            }
            Style::Mask => {
                let word = self.word();
                let add = |bits, letter| {
                    if letter == '_' { Some(bits) } else { Some(bits | 1 << CHANNEL_LETTERS.find(letter)?) }
                };
                word.chars()
                    .try_fold(0, add)
                    .filter(|_| !word.is_empty())
                    .ok_or_else(|| start.expected("some of x, y, z and w, or _"))
            }
        }
    }

    /// Reads the rest of the line as fields of `inst`, of those that `allowed` lets through. Returns them.
    pub(super) fn fields(
        &mut self,
        inst: &mut Inst,
        allowed: impl Fn(Field) -> bool,
        processor: Processor,
    ) -> Result<Vec<Field>> {
        let (opcode, mut given) = (inst.opcode, Vec::new());
        let known = opcode.layout(processor).1.iter().filter(|(field, _)| allowed(*field));
        while !self.is_done() {
            let (start, name) = (*self, self.word());
            let Some(&(field, pieces)) = known.clone().find(|(field, _)| field.name() == name) else {
                return Err(match Field::all().find(|field| field.name() == name) {
                    _ if name.is_empty() => start.expected("a field or the end of the line"),
                    Some(_) => start.error(format!("`{}` takes no {name} on {processor}", opcode.name())),
                    None => start.error(unknown("field", name, known.map(|(field, _)| field.name()))),
                });
            };
            let value = match field.style() {
                _ if given.contains(&field) => return Err(start.error(format!("{name} is given twice"))),
                _ if self.eat(":") => self.value(field)?,
                Style::Flag => 1,
                _ => return Err(self.expected(&format!("`:` and the value of {name}"))),
            };
            check_value(field, value, pieces, processor).map_err(|cause| start.error(cause))?;
            inst.set(field, value);
            given.push(field);
        }
        Ok(given)
    }
}

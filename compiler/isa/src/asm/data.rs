//! Directives that write data or padding.

use super::cursor::Cursor;
use super::source::{Fault, Outcome, fault};
use super::state::{Assembler, Pending, Slot};
use crate::Opcode;
use crate::object::unit::{MAX_ALIGN, MAX_BYTES};
use crate::object::{SectionKind, filler};

/// The low `size` bytes of `number`, if they hold it as a signed or an unsigned one.
pub(super) fn low_bytes(number: i64, size: usize) -> Result<impl Iterator<Item = u8>, String> {
    let range = range_of(size);
    if !range.contains(&number) {
        return Err(format!(
            "{number} does not fit in {} bits: it is not from {} to {}",
            8 * size,
            range.start(),
            range.end()
        ));
    }
    Ok(number.to_le_bytes().into_iter().take(size))
}

fn range_of(size: usize) -> std::ops::RangeInclusive<i64> {
    if size < 8 { -(1 << (8 * size - 1))..=(1 << (8 * size)) - 1 } else { i64::MIN..=i64::MAX }
}

/// Calls `each` for every item of a list with commas, which may be empty.
fn list<'a>(cursor: &mut Cursor<'a>, mut each: impl FnMut(&mut Cursor<'a>) -> Outcome<'a>) -> Outcome<'a> {
    let mut more = !cursor.is_empty();
    while more {
        each(cursor)?;
        more = cursor.eat(",");
    }
    Ok(())
}

impl Assembler<'_> {
    fn append<'a>(&mut self, at: &'a str, bytes: &[u8]) -> Outcome<'a> {
        self.grow(at, bytes.len() as u64, bytes.iter().all(|&byte| byte == 0))?.extend_from_slice(bytes);
        Ok(())
    }

    /// Appends `size` bytes of `pattern`, over and over.
    pub(super) fn repeat_bytes<'a>(&mut self, at: &'a str, size: u64, pattern: &[u8]) -> Outcome<'a> {
        let all_zero = size == 0 || pattern.iter().all(|&byte| byte == 0);
        let bytes = self.grow(at, size, all_zero)?;
        if all_zero {
            bytes.resize(bytes.len() + size as usize, 0);
        } else {
            bytes.extend_from_slice(&pattern.repeat(size as usize / pattern.len()));
        }
        Ok(())
    }

    pub(super) fn integers<'a>(&mut self, cursor: &mut Cursor<'a>, size: usize) -> Outcome<'a> {
        list(cursor, |cursor| {
            let ((term, at), here) = (self.term(cursor)?, self.here());
            if let Ok(number) = self.symbols.number(term) {
                let bytes = low_bytes(number, size).map_err(|message| Fault { at, message })?;
                self.grow(at, size as u64, number == 0)?.extend(bytes);
            } else {
                self.grow(at, size as u64, false)?.extend(&[0; 8][..size]);
                self.pending.push(Pending { at: here, slot: Slot::Data(size), term, site: self.buffer.site(at) });
            }
            Ok(())
        })
    }

    pub(super) fn floats<'a, const N: usize>(
        &mut self,
        cursor: &mut Cursor<'a>,
        parse: fn(&str) -> Option<[u8; N]>,
    ) -> Outcome<'a> {
        list(cursor, |cursor| {
            let text = cursor.take(cursor.rest.find(',').unwrap_or(cursor.rest.len())).trim_end();
            let Some(bytes) = parse(text) else {
                return fault(text, "expected a number such as 1.5 or 0x1.8p0, `inf` or `nan`");
            };
            self.append(text, &bytes)
        })
    }

    pub(super) fn variable_length<'a>(&mut self, cursor: &mut Cursor<'a>, is_signed: bool) -> Outcome<'a> {
        list(cursor, |cursor| {
            let (at, number) = (cursor.rest, self.number(cursor, range_of(8))?);
            let mut rest = if is_signed { i128::from(number) } else { i128::from(number as u64) };
            loop {
                let is_last = if is_signed { (-64..64).contains(&rest) } else { rest < 128 };
                self.append(at, &[rest as u8 & 0x7f | u8::from(!is_last) << 7])?;
                if is_last {
                    return Ok(());
                }
                rest >>= 7;
            }
        })
    }

    pub(super) fn strings<'a>(&mut self, cursor: &mut Cursor<'a>, end_in_zero: bool) -> Outcome<'a> {
        list(cursor, |cursor| {
            let (start, mut bytes) = (cursor.rest, cursor.string()?);
            while !end_in_zero && cursor.peek() == Some(b'"') {
                bytes.extend(cursor.string()?);
            }
            bytes.extend(end_in_zero.then_some(0));
            self.append(cursor.since(start), &bytes)
        })
    }

    /// Reads `, VALUE` if it is there. The value may be left out before another comma.
    fn optional<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        range: std::ops::RangeInclusive<i64>,
    ) -> Outcome<'a, Option<i64>> {
        let is_given = cursor.eat(",") && cursor.peek() != Some(b',');
        is_given.then(|| self.number(cursor, range)).transpose()
    }

    pub(super) fn space<'a>(&mut self, at: &'a str, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let size = self.number(cursor, 0..=MAX_BYTES as i64)?;
        let byte = self.optional(cursor, range_of(1))?.unwrap_or(0);
        self.repeat_bytes(at, size as u64, &[byte as u8])
    }

    pub(super) fn fill<'a>(&mut self, at: &'a str, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let count = self.number(cursor, 0..=MAX_BYTES as i64)?;
        let size = self.optional(cursor, 0..=8)?.unwrap_or(1);
        // Only four bytes of the pattern count, as in the GNU and LLVM assemblers.
        let pattern = u64::from(self.optional(cursor, range_of(4))?.unwrap_or(0) as u32);
        self.repeat_bytes(at, (count * size) as u64, &pattern.to_le_bytes()[..size as usize])
    }

    /// `.org`, and assignment to `.`.
    pub(super) fn move_to<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let ((term, at), here) = (self.term(cursor)?, self.here());
        let byte = self.optional(cursor, range_of(1))?.unwrap_or(0);
        let value = self.symbols.value(term).map_err(|message| Fault { at, message })?;
        let base = value.plus.map_or(Some(0), |symbol| {
            self.symbols.table[symbol].location().filter(|it| it.section == here.section).map(|it| it.offset)
        });
        let offset = base.filter(|_| value.minus.is_none()).and_then(|base| base.checked_add_signed(value.number));
        match offset.and_then(|offset| offset.checked_sub(here.offset)) {
            Some(size) => self.repeat_bytes(at, size, &[byte as u8]),
            None => fault(at, format!("expected a place in this section, at or after its offset {}", here.offset)),
        }
    }

    pub(super) fn include_bytes<'a>(&mut self, at: &'a str, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let (_, bytes) = self.read_file(cursor)?;
        let bytes = &bytes[self.optional(cursor, 0..=bytes.len() as i64)?.unwrap_or(0) as usize..];
        let count = self.optional(cursor, 0..=i64::MAX)?.map_or(bytes.len(), |count| bytes.len().min(count as usize));
        self.append(at, &bytes[..count])
    }

    /// The alignment is an exponent if `is_power`, and the pattern has `width` bytes.
    pub(super) fn align<'a>(
        &mut self,
        at: &'a str,
        cursor: &mut Cursor<'a>,
        is_power: bool,
        width: usize,
    ) -> Outcome<'a> {
        let start = cursor.rest;
        let number =
            self.number(cursor, 0..=if is_power { MAX_ALIGN.ilog2().into() } else { MAX_ALIGN as i64 })? as u64;
        let align = if is_power { 1 << number } else { number.max(1) };
        if !align.is_power_of_two() {
            return fault(cursor.since(start), "an alignment must be a power of two");
        }
        let pattern = self.optional(cursor, range_of(width))?;
        let most = self.optional(cursor, 1..=i64::MAX)?.map_or(u64::MAX, |most| most as u64);
        let (offset, section) = (self.here().offset, &mut self.sections[self.section]);
        section.align = section.align.max(align);
        let size = offset.next_multiple_of(align) - offset;
        if size > most {
            Ok(())
        } else if pattern.is_none() && section.kind == SectionKind::Code && size > 0 {
            let nop = filler(Opcode::SNop, self.target(at)?);
            self.repeat_bytes(at, size % 4, &[0])?;
            self.repeat_bytes(at, size - size % 4, &nop)
        } else if !size.is_multiple_of(width as u64) {
            fault(at, format!("a gap of {size} bytes cannot be filled with values of {width}"))
        } else {
            self.pad_to(at, align, &pattern.unwrap_or(0).to_le_bytes()[..width])
        }
    }

    pub(super) fn pad_to<'a>(&mut self, at: &'a str, align: u64, pattern: &[u8]) -> Outcome<'a> {
        let (offset, section) = (self.here().offset, &mut self.sections[self.section]);
        section.align = section.align.max(align);
        self.repeat_bytes(at, offset.next_multiple_of(align) - offset, pattern)
    }
}

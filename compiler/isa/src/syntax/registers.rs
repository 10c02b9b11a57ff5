//! Reads registers: `v1`, `v1.h`, `s[2:3]`, `[s2, s3]` and `vcc`.

use super::cursor::{Cursor, Parse, usual_register};
use super::failure::Reason;
use crate::inst::Usual;
use crate::{Half, Operand, Reg, RegFile, Special};

/// The file that a word starts with, and the digits, if any, that follow.
#[inline]
fn split_file(word: &str) -> Option<(RegFile, &str)> {
    let (file, length) = match word.as_bytes() {
        [b'v', ..] => (RegFile::Vgpr, 1),
        [b's', ..] => (RegFile::Sgpr, 1),
        [b'a', b'c', b'c', ..] => (RegFile::Agpr, 3),
        [b'a', ..] => (RegFile::Agpr, 1),
        [b't', b't', b'm', b'p', ..] => (RegFile::Ttmp, 4),
        _ => return None,
    };
    Some((file, &word[length..]))
}

/// The register that a word such as `v12` or `v12.h` names. A number that is too high for any file stays too high.
#[inline]
pub(super) fn file_and_number(word: &str) -> Option<Reg> {
    let (file, rest) = split_file(word)?;
    let (digits, half) = match rest.as_bytes() {
        [digits @ .., b'.', b'l'] => (digits, Some(Half::Low)),
        [digits @ .., b'.', b'h'] => (digits, Some(Half::High)),
        digits => (digits, None),
    };
    let push = |index: u16, digit: &u8| {
        digit.is_ascii_digit().then(|| index.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    let index = digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())?;
    Some(Reg { file, index, dwords: 1, half })
}

impl Cursor<'_> {
    /// A usual register, if one comes next in the usual spelling.
    #[inline(always)]
    pub(super) fn usual_register(&mut self) -> Option<Usual> {
        let (register, end) = usual_register(self.text.as_bytes(), self.start())?;
        self.at = end;
        Some(register)
    }

    /// A register, if one comes next.
    #[inline]
    pub(super) fn register(&mut self) -> Parse<Option<Operand>> {
        match self.peek() {
            b'[' => self.register_list().map(Some),
            b'a'..=b'z' => self.named_register(),
            _ => Ok(None),
        }
    }

    fn named_register(&mut self) -> Parse<Option<Operand>> {
        let (start, word) = (self.start(), self.word());
        if let Some(reg) = file_and_number(word) {
            return Ok(Some(reg.into()));
        }
        if let Some((file, "")) = split_file(word)
            && self.eat(b'[')
        {
            let first = self.integer_in(0..=u16::MAX.into())?;
            let last = if self.eat(b':') { self.integer_in(first..=first + 31)? } else { first };
            self.expect(b']')?;
            let half = [(".l", Half::Low), (".h", Half::High)].into_iter().find(|(suffix, _)| self.eat_word(suffix));
            let (index, dwords) = (first as u16, (last - first + 1) as u8);
            return Ok(Some(Reg { file, index, dwords, half: half.map(|(_, half)| half) }.into()));
        }
        let special = Special::from_name(word);
        if special.is_none() {
            self.at = start;
        }
        Ok(special.map(Operand::Special))
    }

    /// Consecutive registers in brackets, or the two halves of a special register.
    fn register_list(&mut self) -> Parse<Operand> {
        self.expect(b'[')?;
        let mut list = None;
        loop {
            let start = self.start();
            let next = self.named_register()?.ok_or_else(|| self.here(Reason::Expected("a register")))?;
            let joined = match (list, next) {
                (None, _) => Some(next),
                (Some(Operand::Reg(reg)), Operand::Reg(next)) if reg.dwords < 32 && reg.half.is_none() => {
                    let follows = u16::try_from(reg.end()).is_ok_and(|end| next == Reg::new(reg.file, end, 1));
                    follows.then(|| Reg { dwords: reg.dwords + 1, ..reg }.into())
                }
                (Some(Operand::Special(low)), Operand::Special(high)) => {
                    let whole =
                        low.name().strip_suffix("_lo").filter(|&whole| high.name().strip_suffix("_hi") == Some(whole));
                    whole.and_then(Special::from_name).map(Operand::Special)
                }
                _ => None,
            };
            let joined = joined
                .ok_or_else(|| self.since(start, Reason::Expected("the register that follows the previous one")))?;
            if !self.eat(b',') {
                return self.expect(b']').map(|()| joined);
            }
            list = Some(joined);
        }
    }
}

//! The number that each id of a text has been given.

use rustc_hash::FxHashMap;

/// Most ids in a disassembly are written as numbers, and those need no hashing.
#[derive(Default)]
pub(super) struct Ids<'t> {
    /// By the number that is written.
    numbered: Vec<u32>,
    named: FxHashMap<&'t str, u32>,
}

impl<'t> Ids<'t> {
    /// The number of `token`, which starts with `%`. It is 0 until it is set.
    #[inline(always)]
    pub(super) fn slot(&mut self, token: &'t str) -> &mut u32 {
        let Some(index) = small_decimal(&token.as_bytes()[1..]) else { return self.named.entry(token).or_insert(0) };
        if index >= self.numbered.len() {
            self.numbered.resize((index + 1).next_power_of_two(), 0);
        }
        &mut self.numbered[index]
    }
}

/// A number of up to six digits, in its only spelling: `%07` is another id than `%7`.
#[inline]
fn small_decimal(digits: &[u8]) -> Option<usize> {
    let is_candidate = matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= 6;
    let push = |value, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + usize::from(digit - b'0'));
    is_candidate.then(|| digits.iter().try_fold(0, push))?
}

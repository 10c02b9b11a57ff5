//! Remembers how lines were read, so that one which differs from an earlier one only in the numbers of its registers is
//! not parsed again. Its registers are still packed and checked, and so are the rules that span its operands.

use super::cursor::{ONES, eight_bytes, is_word_byte, usual_register};
use super::parse::{Reading, parse_into};
use super::{Expressions, Fixup, ParseError};
use crate::codec::Stencil;
use crate::inst::Usual;
use crate::{Code, Inst, Opcode, Target};

/// A power of two. There are never more patterns than this.
const BUCKETS: usize = 1 << 13;
/// A longer line is always parsed.
const MAX_PIECES: usize = 24;

/// A line with holes in the place of its usual registers.
struct Outline {
    /// Up to seven bytes of text, filled up with 0xff, which no text has; and then the kind of hole after them, or 0.
    pieces: [u64; MAX_PIECES],
    piece_count: usize,
    holes: [Usual; MAX_PIECES],
    hole_count: usize,
}

struct Pattern {
    pieces: Box<[u64]>,
    stencil: Stencil,
}

/// Reads lines as [`parse_with`](super::parse_with) does.
pub(crate) struct Parser {
    /// The hash of the last outline that came here, and one more than the index of the bucket's pattern, or 0.
    buckets: Vec<(u32, u32)>,
    patterns: Vec<Pattern>,
    outline: Outline,
    inst: Inst,
}

impl Parser {
    pub(crate) fn new() -> Self {
        let holes = [Usual::NONE; MAX_PIECES];
        let outline = Outline { pieces: [0; MAX_PIECES], piece_count: 0, holes, hole_count: 0 };
        Self { buckets: vec![(0, 0); BUCKETS], patterns: Vec::new(), outline, inst: Inst::new(Opcode::SNop) }
    }

    /// Reads a line whose first word has this length, and shows the instruction to `note`.
    #[inline]
    pub(crate) fn parse(
        &mut self,
        line: &str,
        mnemonic_length: usize,
        target: Target,
        expressions: &mut dyn Expressions,
        note: impl FnOnce(&Inst),
    ) -> Result<(Code, Option<Fixup>), ParseError> {
        let hash = self.outline.scan(line.as_bytes(), mnemonic_length);
        let bucket = hash.map(|hash| (hash as usize % BUCKETS, hash));
        if let Some((bucket, _)) = bucket
            && let Some(pattern) = self.patterns.get_mut((self.buckets[bucket].1 as usize).wrapping_sub(1))
            && *pattern.pieces == self.outline.pieces[..self.outline.piece_count]
            && let Some(code) = pattern.stencil.fill(&self.outline.holes[..self.outline.hole_count], target)
        {
            note(&pattern.stencil.inst);
            return Ok((code, None));
        }
        let reading = parse_into(&mut self.inst, line, 0..mnemonic_length, target, expressions)?;
        // An outline that comes only once is not worth its memory.
        if let Some((bucket, hash)) = bucket
            && reading.is_repeatable
            && std::mem::replace(&mut self.buckets[bucket].0, hash) == hash
        {
            self.learn(bucket, &reading, target);
        }
        note(&self.inst);
        Ok((reading.packed.code, reading.fixup))
    }

    fn learn(&mut self, bucket: usize, reading: &Reading, target: Target) {
        let holes = &self.outline.holes[..self.outline.hole_count];
        let Some(stencil) = Stencil::cut(&self.inst, reading.encoding, target, &reading.packed, holes) else { return };
        let pattern = Pattern { pieces: self.outline.pieces[..self.outline.piece_count].into(), stencil };
        match self.buckets[bucket].1.checked_sub(1) {
            Some(index) => self.patterns[index as usize] = pattern,
            None => {
                self.patterns.push(pattern);
                self.buckets[bucket].1 = self.patterns.len() as u32;
            }
        }
    }
}

impl Outline {
    /// Makes it that of a line, and gives its hash.
    #[inline(never)]
    fn scan(&mut self, line: &[u8], mnemonic_length: usize) -> Option<u32> {
        let (mut at, mut hash, mut piece_count, mut hole_count) = (0, 0_u64, 0, 0);
        while at < line.len() {
            let bytes = eight_bytes(line, at);
            // The blank after a mnemonic is not a register either.
            let mut length = if at + 6 <= mnemonic_length { 7 } else { before_register(bytes) };
            let mut hole = 0;
            if length < 7 {
                let start = at + length;
                let stands_apart = !is_word_byte(line[start.saturating_sub(1)]);
                match stands_apart.then(|| usual_register(line, start)).flatten() {
                    Some((register, end)) => {
                        *self.holes.get_mut(hole_count)? = register;
                        (hole, hole_count, at) = (register.kind(), hole_count + 1, end);
                    }
                    None => (length, at) = (length + 1, start + 1),
                }
            } else {
                (length, at) = (length.min(line.len() - at), at + 7);
            }
            let piece = (bytes | u64::MAX << (8 * length)) << 8 | u64::from(hole);
            *self.pieces.get_mut(piece_count)? = piece;
            (hash, piece_count) = ((hash.rotate_left(23) ^ piece).wrapping_mul(0x9e37_79b9_7f4a_7c15), piece_count + 1);
        }
        (self.piece_count, self.hole_count) = (piece_count, hole_count);
        Some((hash >> 40 | hash >> 8 & 0xff00_0000) as u32)
    }
}

/// How many of eight bytes come before the first that may start a register, or else 7.
#[inline]
fn before_register(bytes: u64) -> usize {
    // The top bit of each byte that is zero. It may be set wrongly above the first, which only costs a closer look.
    let zeros = |bytes: u64| bytes.wrapping_sub(ONES) & !bytes;
    // Besides `s` and `v` this finds `r` and `w`, and besides digits what follows them in ASCII.
    let letters = zeros((bytes | (ONES * 0x05)) ^ (ONES * 0x77));
    let seconds = zeros((bytes | (ONES * 0x0f)) ^ (ONES * 0x3f)) | zeros(bytes ^ (ONES * u64::from(b'[')));
    ((letters & seconds >> 8 & (ONES * 0x80) | 1 << 63).trailing_zeros() / 8) as usize
}

#[cfg(test)]
mod tests {
    use super::Parser;
    use crate::syntax::parse::NoExpressions;
    use crate::syntax::word_length;
    use crate::{Encoding, Target, decode, parse_with};

    /// Gives each register of a line another number, often one that another has, and mostly an even one.
    fn renumbered(line: &str, rng: &mut fastrand::Rng) -> String {
        let mut word = |word: &str| {
            let range = if rng.bool() { 8 } else { 270 };
            let first = rng.u32(..range) & if rng.u8(..4) == 0 { !0 } else { !3 };
            let start = word.find(['v', 's']).filter(|&at| !word[..at].ends_with(char::is_alphanumeric))?;
            let (head, tail) = word.split_at(start + 1);
            let end = tail.find(|c: char| !c.is_ascii_digit() && !"[:]".contains(c)).unwrap_or(tail.len());
            let number = match tail[..end].trim_matches(['[', ']']).split_once(':') {
                Some((low, high)) => {
                    format!("[{first}:{}]", first + high.parse::<u32>().ok()? - low.parse::<u32>().ok()?)
                }
                None => tail[..end].parse::<u32>().ok().map(|_| first.to_string())?,
            };
            Some(format!("{head}{number}{}", &tail[end..]))
        };
        line.split(' ').map(|it| word(it).unwrap_or(it.into())).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_pattern_gives_what_parsing_would() {
        let (mut rng, mut parser) = (fastrand::Rng::with_seed(6), Parser::new());
        for encoding in Encoding::all().step_by(7) {
            let target = Target::new(encoding.processors().last().unwrap());
            let operands = rng.u128(..) & rng.u128(..) & !(encoding.fixed_mask() | encoding.ignored_mask());
            let Ok(decoded) = decode(&[encoding.bits() | operands, 0].map(u128::to_le_bytes).concat(), target) else {
                continue;
            };
            let mut text = String::new();
            decoded.print(target, &mut text);
            // With no suffix, the registers may decide which form is taken.
            let text = if rng.bool() { text.replace("_e64 ", " ").replace("_e32 ", " ") } else { text };
            for _ in 0..8 {
                let line = renumbered(&text, &mut rng);
                let expected = parse_with(&line, target, &mut NoExpressions).map(|it| (it.code, Some(it.inst)));
                let mut inst = None;
                let found = parser.parse(&line, word_length(&line), target, &mut NoExpressions, |it| inst = Some(*it));
                assert_eq!(found.map(|(code, _)| (code, inst)), expected, "{line} on {target}");
            }
        }
        assert!(parser.patterns.len() > 500, "{}", parser.patterns.len());
    }

    #[test]
    fn a_pattern_does_not_escape_the_constant_bus() {
        let (mut parser, target) = (Parser::new(), "gfx1100".parse().unwrap());
        let mut size =
            |line: &str| parser.parse(line, 9, target, &mut NoExpressions, |_| ()).map(|it| it.0.size()).ok();
        assert_eq!(["v_fma_f32 v0, s1, s1, s1"; 3].map(&mut size), [Some(8); 3]);
        assert_eq!(size("v_fma_f32 v0, s1, s2, s3"), None);
    }
}

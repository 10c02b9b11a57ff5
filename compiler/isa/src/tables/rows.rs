//! The generated listing of encodings, and the flat tables that the Rust compiler makes of it.

use std::ops::Range;

use super::{Form, Format, Opcode, Set};
use crate::generated::encodings::{AVAILABILITIES, LAYOUTS, LISTING, ROW_COUNT, SHAPES};
use crate::generated::processors::PROCESSORS;

/// The opcode and the mnemonic of a pair's second half.
pub(super) type Partner = Option<&'static (Opcode, &'static str)>;

/// An opcode, one of its mnemonics, and their rows: the fixed bits of the first word, and the indices of the shape and
/// of the availability.
pub(crate) type Listed = (Opcode, &'static str, Partner, &'static [(u32, u16, u16)]);

/// The processors in wave32 and in wave64, whether this is the spelling with halves of registers, and whether an
/// earlier row may fit the same instruction.
pub(crate) struct Availability(pub [Set; 2], pub bool, pub bool);

/// What encodings share: the indices of the layout, the syntax and the operands, and the implicit writes and reads.
pub(crate) struct Shape(pub u16, pub u16, pub &'static [u16], pub [u16; 2]);

/// What shapes share: the form, the format, the size and the suffix of the mnemonic; the bits that are fixed, those
/// that are ignored, and the values of both beyond the first word.
pub(crate) struct Layout(pub Form, pub Format, pub u8, pub &'static str, pub [u128; 3]);

/// The syntax up to the named fields, which are the fields among the remaining operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    /// The next operand.
    Next,
    /// The word `off`, for an operand that this variant lacks.
    Off,
    /// The brackets of an image address.
    Open,
    Close,
    /// `::` and the mnemonic of a pair's second half.
    Partner,
}

/// One encoding, with what a search asks of it at hand.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub bits: u32,
    pub opcode: Opcode,
    pub spelling: u16,
    pub shape: u16,
    pub layout: u16,
    pub availability: u16,
    pub form: Form,
}

/// The rows that have one opcode, one mnemonic and one second half.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    pub mnemonic: &'static str,
    pub partner: Partner,
    pub first: u16,
    pub end: u16,
    /// How many spellings, from this one on, have its mnemonic.
    pub run: u16,
}

/// An opcode's rows. Those of its pairs come last.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first: u16,
    pub first_pair: u16,
    pub end: u16,
}

pub(super) struct Flat {
    pub rows: [Row; ROW_COUNT],
    pub spans: [Span; Opcode::COUNT],
}

pub(super) static FLAT: Flat = {
    let blank =
        Row { bits: 0, opcode: LISTING[0].0, spelling: 0, shape: 0, layout: 0, availability: 0, form: Form::Native };
    let mut flat = Flat { rows: [blank; ROW_COUNT], spans: [Span { first: 0, first_pair: 0, end: 0 }; Opcode::COUNT] };
    let (mut spelling, mut at) = (0, 0);
    while (spelling as usize) < LISTING.len() {
        let (opcode, _, partner, mut rows) = LISTING[spelling as usize];
        let span = &mut flat.spans[opcode as usize];
        if span.end == 0 {
            (span.first, span.first_pair) = (at, at);
        }
        while let &[(bits, shape, availability), ref rest @ ..] = rows {
            let layout = SHAPES[shape as usize].0;
            let form = LAYOUTS[layout as usize].0;
            flat.rows[at as usize] = Row { bits, opcode, spelling, shape, layout, availability, form };
            (rows, at) = (rest, at + 1);
        }
        span.end = at;
        if partner.is_none() {
            span.first_pair = at;
        }
        spelling += 1;
    }
    flat
};

pub(super) static SPELLINGS: [Spelling; LISTING.len()] = {
    let mut spellings = [Spelling { mnemonic: "", partner: None, first: 0, end: 0, run: 0 }; LISTING.len()];
    let (mut index, mut next) = (spellings.len(), Spelling { first: ROW_COUNT as u16, ..spellings[0] });
    while index > 0 {
        index -= 1;
        let (_, mnemonic, partner, rows) = LISTING[index];
        let continues = partner.is_some() && mnemonic.eq_ignore_ascii_case(next.mnemonic);
        let run = if continues { next.run + 1 } else { 1 };
        next = Spelling { mnemonic, partner, first: next.first - rows.len() as u16, end: next.first, run };
        spellings[index] = next;
    }
    spellings
};

/// Whether a target has the rows of each availability.
pub(super) type Presence = [bool; AVAILABILITIES.len()];

/// By processor, and then by wave size.
pub(super) static PRESENCE: [[Presence; 2]; PROCESSORS.len()] = {
    let mut presence = [[[false; AVAILABILITIES.len()]; 2]; PROCESSORS.len()];
    let mut index = 0;
    while index < PROCESSORS.len() * AVAILABILITIES.len() {
        let (processor, availability) = (index / AVAILABILITIES.len(), index % AVAILABILITIES.len());
        let [wave32, wave64] = AVAILABILITIES[availability].0;
        presence[processor][0][availability] = wave32.0 >> processor & 1 != 0;
        presence[processor][1][availability] = wave64.0 >> processor & 1 != 0;
        index += 1;
    }
    presence
};

impl Span {
    /// The rows among which those with this second half are.
    #[inline]
    pub(super) fn with(self, partner: Option<Opcode>) -> Range<u16> {
        partner.map_or(self.first..self.first_pair, |partner| self.paired(partner))
    }

    fn paired(self, partner: Opcode) -> Range<u16> {
        let spelling = |row: u16| usize::from(FLAT.rows[usize::from(row)].spelling);
        let pairs =
            if self.first_pair < self.end { spelling(self.first_pair)..spelling(self.end - 1) + 1 } else { 0..0 };
        let mut own = SPELLINGS[pairs].iter().filter(|it| it.partner.is_some_and(|&(other, _)| other == partner));
        own.next().map_or(0..0, |first| first.first..own.next_back().unwrap_or(first).end)
    }
}

//! Programs, and the instructions that are not in ALU groups.

use std::fmt;

use super::generated::fields::{COLOR_EXPORTS, DEPTH_EXPORT, PARAMETER_EXPORTS, POSITION_EXPORTS};
use super::tables::{Codes, DEFAULTS, FIELD_COUNT, Style};
use super::{Chan, ExportType, Feature, Field, Group, Location, Opcode, Processor, Property, Select, Symbol};

/// The code of one shader.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Program {
    /// Its control flow instructions. A jump's [`Field::Addr`] is an index here.
    pub cf: Vec<Cf>,
}

/// A control flow instruction, with the clause that it starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cf {
    /// The instruction. The encoder gives a clause its length, and its place and locks if they are not set.
    pub inst: Inst,
    /// Its clause.
    pub clause: Clause,
}

/// What a control flow instruction runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clause {
    /// Nothing.
    None,
    /// Groups of arithmetic.
    Alu(Vec<Group>),
    /// Reads of textures and buffers.
    Fetch(Vec<Inst>),
}

impl Cf {
    /// An instruction with no clause.
    pub fn new(inst: Inst) -> Self {
        Self { inst, clause: Clause::None }
    }

    /// An ALU clause.
    pub fn alu(opcode: Opcode, groups: Vec<Group>) -> Self {
        Self { inst: Inst::new(opcode), clause: Clause::Alu(groups) }
    }

    /// A fetch clause.
    pub fn fetch(opcode: Opcode, fetches: Vec<Inst>) -> Self {
        Self { inst: Inst::new(opcode), clause: Clause::Fetch(fetches) }
    }

    /// Its groups, if it has any.
    pub fn groups(&self) -> &[Group] {
        if let Clause::Alu(groups) = &self.clause { groups } else { &[] }
    }

    /// Its fetches, if it has any.
    pub fn fetches(&self) -> &[Inst] {
        if let Clause::Fetch(fetches) = &self.clause { fetches } else { &[] }
    }
}

impl Program {
    /// Ends the program after its last instruction, in the processor's way. Jumps may go to the old length.
    pub fn end(&mut self, processor: Processor) {
        let length = self.cf.len();
        let is_past = |cf: &Cf| cf.inst.target() == Some(length);
        let jumps_past = self.cf.iter().any(is_past);
        match self.cf.last_mut() {
            _ if !processor.has(Feature::EndBit) => self.cf.push(Cf::new(Inst::new(Opcode::CfEnd))),
            Some(last) if !jumps_past && last.inst.opcode.has(Property::Exports) => last.inst.set(Field::End, true),
            _ => self.cf.push(Cf::new(Inst::new(Opcode::Nop).with(Field::End, true))),
        }
    }

    /// Every ALU group.
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.cf.iter().flat_map(Cf::groups)
    }

    /// Every instruction that is not in a group.
    pub(super) fn insts(&self) -> impl Iterator<Item = (Location, &Inst)> {
        self.cf.iter().enumerate().flat_map(|(index, cf)| {
            let fetches = cf.fetches().iter().enumerate().map(move |(at, fetch)| (Location::Fetch(index, at), fetch));
            [(Location::Cf(index), &cf.inst)].into_iter().chain(fetches)
        })
    }
}

/// A control flow instruction or a fetch. A field that was not set has its default.
#[derive(Clone, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub opcode: Opcode,
    values: [i32; FIELD_COUNT],
}

/// The value of a [`Field`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Value(i32);

macro_rules! values_from {
    ($($source:ty)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self(value as i32)
            }
        }
    )*};
}
values_from!(bool u8 u16 u32 i32 usize Chan);

impl<T: Symbol> From<T> for Value {
    fn from(symbol: T) -> Self {
        Self(symbol.value().into())
    }
}

/// What goes in each of four channels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Swizzle(pub [Select; 4]);

pub(super) const SELECT_BITS: usize = 3;

impl From<Swizzle> for Value {
    fn from(swizzle: Swizzle) -> Self {
        Self(swizzle.0.iter().rev().fold(0, |bits, &select| bits << SELECT_BITS | select as i32))
    }
}

impl Swizzle {
    pub(super) fn from_value(value: i32) -> Option<Self> {
        let select = |index: usize| Select::from_value(value >> (index * SELECT_BITS) & ((1 << SELECT_BITS) - 1));
        Some(Self([select(0)?, select(1)?, select(2)?, select(3)?]))
    }
}

impl From<Chan> for Select {
    fn from(chan: Chan) -> Self {
        [Self::X, Self::Y, Self::Z, Self::W][chan as usize]
    }
}

/// Where one register of an export goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Export {
    /// To this colour target.
    Color(u8),
    /// To the depth buffer: the depth in x, the stencil value in y, and the sample mask in z.
    Depth,
    /// To this vector of the rasterizer, of which the first is the position.
    Position(u8),
    /// To this parameter.
    Parameter(u8),
}

impl Inst {
    /// An instruction with every field at its default.
    pub fn new(opcode: Opcode) -> Self {
        Self { opcode, values: DEFAULTS }
    }

    /// Sets a field.
    pub fn set(&mut self, field: Field, value: impl Into<Value>) {
        self.values[field as usize] = value.into().0;
    }

    /// Sets a field.
    pub fn with(mut self, field: Field, value: impl Into<Value>) -> Self {
        self.set(field, value);
        self
    }

    /// A field's value.
    pub fn get(&self, field: Field) -> i32 {
        self.values[field as usize]
    }

    /// Whether a field is not zero.
    pub fn is(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// A field's value as its enum, unless it is a reserved one.
    pub fn symbol<T: Symbol>(&self, field: Field) -> Option<T> {
        T::from_value(self.get(field))
    }

    /// A field's value as a swizzle, unless it is a reserved one.
    pub fn swizzle(&self, field: Field) -> Option<Swizzle> {
        Swizzle::from_value(self.get(field))
    }

    /// The instruction that it may jump to.
    pub fn target(&self) -> Option<usize> {
        self.opcode.has(Property::Jumps).then(|| self.get(Field::Addr) as u32 as usize)
    }

    /// Whether the program ends after it.
    pub fn ends(&self) -> bool {
        self.is(Field::End) || self.opcode.has(Property::Ends)
    }

    /// Where each register of an export goes, if there is such a place.
    pub fn exports(&self, processor: Processor) -> impl Iterator<Item = Option<Export>> {
        let count = if self.opcode.has(Property::Exports) { self.get(Field::Burst) } else { 0 };
        (0..count).map(move |step| {
            let index = |codes: Codes| codes.index(self.get(Field::ArrayBase) + step, processor);
            match self.symbol(Field::Target)? {
                ExportType::Pixel => {
                    index(COLOR_EXPORTS).map(Export::Color).or(index(DEPTH_EXPORT).map(|_| Export::Depth))
                }
                ExportType::Position => index(POSITION_EXPORTS).map(Export::Position),
                ExportType::Parameter => index(PARAMETER_EXPORTS).map(Export::Parameter),
            }
        })
    }

    /// Sets where an export goes.
    pub fn exporting_to(self, export: Export) -> Self {
        let (target, codes, index) = match export {
            Export::Color(index) => (ExportType::Pixel, COLOR_EXPORTS, index),
            Export::Depth => (ExportType::Pixel, DEPTH_EXPORT, 0),
            Export::Position(index) => (ExportType::Position, POSITION_EXPORTS, index),
            Export::Parameter(index) => (ExportType::Parameter, PARAMETER_EXPORTS, index),
        };
        self.with(Field::Target, target).with(Field::ArrayBase, codes.0 + i32::from(index))
    }

    pub(super) fn is_default(&self, field: Field) -> bool {
        self.get(field) == DEFAULTS[field as usize]
    }

    pub(super) fn reset(&mut self, field: Field) {
        self.set(field, DEFAULTS[field as usize]);
    }

    /// Its bits.
    pub(super) fn pack(&self, processor: Processor) -> Result<u128, String> {
        self.opcode.require(processor)?;
        let (mut word, mut rest) = (self.opcode.bits(processor), self.values);
        for &(field, pieces) in self.opcode.layout(processor).1 {
            if !self.is_default(field) {
                check_value(field, self.get(field), pieces, processor)?;
            }
            let mut bits = (self.get(field) - field.bias()) as u32 as u128;
            for &(first, width) in pieces {
                word |= (bits & ((1 << width) - 1)) << first;
                bits >>= width;
            }
            rest[field as usize] = DEFAULTS[field as usize];
        }
        if rest != DEFAULTS
            && let Some(field) = Field::all().find(|&field| rest[field as usize] != DEFAULTS[field as usize])
        {
            return Err(format!("`{}` has no {} on {processor}", self.opcode.name(), field.name()));
        }
        Ok(word)
    }

    /// The instruction with this opcode and these bits, none of which may be reserved.
    pub(super) fn unpack(opcode: Opcode, word: u128, processor: Processor) -> Result<Self, String> {
        let layout = opcode.layout(processor);
        let (mut inst, mut rest) = (Self::new(opcode), word & !layout.0);
        for &(field, pieces) in layout.1 {
            let (mut bits, mut filled) = (0, 0);
            for &(first, width) in pieces {
                bits |= ((word >> first & ((1 << width) - 1)) as i64) << filled;
                rest &= !(((1 << width) - 1) << first);
                filled += width;
            }
            let value = bits + i64::from(field.bias());
            inst.set(field, (if value > field.range(pieces).1 { value - (1 << filled) } else { value }) as i32);
        }
        match rest {
            0 => Ok(inst),
            _ => Err(format!("bit {} of `{}` is reserved, and is set", rest.trailing_zeros(), opcode.name())),
        }
    }
}

pub(super) fn check_value(field: Field, value: i32, pieces: &[(u8, u8)], processor: Processor) -> Result<(), String> {
    let ((least, greatest), name) = (field.range(pieces), field.name());
    if !(least..=greatest).contains(&value.into()) {
        return Err(format!("{name} is {value}, and must be from {least} to {greatest}"));
    }
    match field.style() {
        Style::Symbol(symbols) => match symbols.iter().find(|symbol| i32::from(symbol.1) == value) {
            Some(&(symbol, _, on)) if !processor.is_in(on) => Err(processor.lacks(format_args!("{name}:{symbol}"), on)),
            Some(_) => Ok(()),
            None => Err(format!("the value {value} of {name} is reserved")),
        },
        Style::Swizzle if Swizzle::from_value(value).is_none() => Err(format!("{name} has a reserved selector")),
        _ => Ok(()),
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(self.opcode.name());
        for field in Field::all().filter(|&field| !self.is_default(field)) {
            fields.field(field.name(), &self.get(field));
        }
        fields.finish()
    }
}

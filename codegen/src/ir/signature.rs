//! The small language of an operation's type, such as `F, I -> F`.

use std::fmt;

use serde::Deserialize;

/// A type that rules and signatures can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    Ptr,
    /// Anything else: an aggregate or an opaque type.
    Other,
}

impl Scalar {
    const ALL: [Self; 10] = [
        Self::Bool,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::F16,
        Self::F32,
        Self::F64,
        Self::Ptr,
        Self::Other,
    ];

    /// The type of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL[..Self::Other as usize].iter().copied().find(|scalar| scalar.to_string() == name)
    }

    /// Its width, if it is a number.
    pub fn bits(self) -> Option<u32> {
        match self {
            Self::I8 => Some(8),
            Self::I16 | Self::F16 => Some(16),
            Self::I32 | Self::F32 => Some(32),
            Self::I64 | Self::F64 => Some(64),
            Self::Bool | Self::Ptr | Self::Other => None,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A set of [`Scalar`]s. Its bits are those of `opsmith_ir::Kinds`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ScalarSet(pub u16);

#[expect(missing_docs, reason = "the names say it all")]
impl ScalarSet {
    pub const INT: Self = Self(0b1111 << Scalar::I8 as u16);
    pub const FLOAT: Self = Self(0b111 << Scalar::F16 as u16);
    pub const ANY: Self = Self((1 << Scalar::ALL.len()) - 1);

    pub const fn of(scalar: Scalar) -> Self {
        Self(1 << scalar as u16)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, other: Self) -> bool {
        self.and(other) == other
    }

    pub fn iter(self) -> impl Iterator<Item = Scalar> {
        Scalar::ALL.into_iter().filter(move |&scalar| self.contains(Self::of(scalar)))
    }

    /// Its member, if it has just one.
    pub fn single(self) -> Option<Scalar> {
        self.iter().next().filter(|&scalar| self == Self::of(scalar))
    }
}

impl fmt::Display for ScalarSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ANY => f.write_str("any type"),
            Self::INT => f.write_str("an integer"),
            Self::FLOAT => f.write_str("a float"),
            _ => f.write_str(&self.iter().map(|scalar| scalar.to_string()).collect::<Vec<_>>().join("|")),
        }
    }
}

/// A type variable: one capital letter, which also says what it ranges over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Variable {
    /// The letter.
    pub letter: char,
    /// What it, or its components, may be.
    pub range: ScalarSet,
}

impl Variable {
    /// The variable that `name` spells.
    pub fn named(name: &str) -> Option<Self> {
        let range = match name {
            "B" => ScalarSet::of(Scalar::Bool),
            "I" | "J" => ScalarSet::INT,
            "L" => ScalarSet::INT.or(ScalarSet::of(Scalar::Bool)),
            "F" | "G" => ScalarSet::FLOAT,
            "P" => ScalarSet::of(Scalar::Ptr),
            "T" | "U" => ScalarSet::ANY,
            _ => return None,
        };
        Some(Self { letter: name.chars().next()?, range })
    }
}

/// The type of one operand or result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Slot {
    /// This type, or in an elementwise operation a vector of it.
    Fixed(Scalar),
    /// The type that the variable stands for.
    Whole(Variable),
    /// A component of the type that the variable stands for.
    Component(Variable),
    /// A word for people. The verifier has a check of its own.
    Described,
}

impl Slot {
    /// The slot that `word` spells.
    pub fn named(word: &str) -> Self {
        let component = || Variable::named(&word.to_uppercase()).map(Self::Component);
        let whole = || Variable::named(word).map(Self::Whole);
        Scalar::named(word).map(Self::Fixed).or_else(whole).or_else(component).unwrap_or(Self::Described)
    }
}

/// What an operation takes and gives.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Signature {
    /// As written.
    pub text: String,
    /// The operands that it always has.
    pub operands: Vec<Slot>,
    /// Whether any number of operands follow those.
    pub more_operands: bool,
    /// The results that it always has.
    pub results: Vec<Slot>,
    /// Whether any number of results follow those.
    pub more_results: bool,
}

impl TryFrom<String> for Signature {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (left, right) = text.split_once("->").ok_or_else(|| format!("the type `{text}` has no `->`"))?;
        let (operands, more_operands) = slots(left)?;
        let (results, more_results) = slots(right)?;
        Ok(Self { text, operands, more_operands, results, more_results })
    }
}

fn slots(list: &str) -> Result<(Vec<Slot>, bool), String> {
    let mut words: Vec<_> = list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    let more = words.pop_if(|last| last.ends_with("...")).is_some();
    let slot = |word: &str| match Slot::named(word) {
        Slot::Described if word.len() < 2 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            Err(format!("`{word}` is not a type, a type variable or a lower-case word"))
        }
        slot => Ok(slot),
    };
    Ok((words.into_iter().map(slot).collect::<Result<_, _>>()?, more))
}

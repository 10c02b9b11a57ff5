//! Sets of processors, and the conditions that select them.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// Processors by their indices in the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessorSet(pub(super) u128);

impl ProcessorSet {
    /// No processor.
    pub const EMPTY: Self = Self(0);

    /// Whether it has no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the processor of this index is a member.
    pub fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 != 0
    }

    /// The members that are not in `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The indices of the members.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..u128::BITS as usize).filter(move |&index| self.contains(index))
    }

    /// Bit `i` is set if the processor whose `index()` is `i` is a member.
    pub fn bits(self) -> u128 {
        self.0
    }
}

impl FromIterator<usize> for ProcessorSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(indices.into_iter().fold(0, |bits, index| bits | 1 << index))
    }
}

impl BitAnd for ProcessorSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ProcessorSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for ProcessorSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

const MAX_DEPTH: usize = 32;

/// Names joined by `!`, `&` and `|`, which bind in that order, and parentheses.
#[derive(Debug)]
pub(super) enum Expression {
    Name(String),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl Expression {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut rest = text;
        match Self::any(&mut rest, 0) {
            Some(expression) if rest.trim().is_empty() => Ok(expression),
            _ => Err(format!("`{text}` is not a condition: names joined by !, & and |")),
        }
    }

    fn any(rest: &mut &str, depth: usize) -> Option<Self> {
        let all = |rest: &mut &str| Self::list(rest, '&', &|rest| Self::primary(rest, depth + 1)).map(Self::All);
        Self::list(rest, '|', &all).map(Self::Any)
    }

    fn list(rest: &mut &str, separator: char, item: &dyn Fn(&mut &str) -> Option<Self>) -> Option<Vec<Self>> {
        let mut items = vec![item(rest)?];
        while skip(rest, separator) {
            items.push(item(rest)?);
        }
        Some(items)
    }

    fn primary(rest: &mut &str, depth: usize) -> Option<Self> {
        if depth > MAX_DEPTH {
            None
        } else if skip(rest, '!') {
            Some(Self::Not(Box::new(Self::primary(rest, depth + 1)?)))
        } else if skip(rest, '(') {
            Self::any(rest, depth).filter(|_| skip(rest, ')'))
        } else {
            let (name, after) = rest.split_at(rest.find([' ', '!', '&', '|', '(', ')']).unwrap_or(rest.len()));
            *rest = after;
            (!name.is_empty()).then(|| Self::Name(name.into()))
        }
    }

    /// Evaluates it for each bit of `universe` at once.
    pub(super) fn evaluate(&self, universe: u128, name: &dyn Fn(&str) -> Result<u128, String>) -> Result<u128, String> {
        match self {
            Self::Name(text) => name(text),
            Self::Not(inner) => Ok(universe & !inner.evaluate(universe, name)?),
            Self::All(terms) => terms.iter().try_fold(universe, |bits, term| Ok(bits & term.evaluate(universe, name)?)),
            Self::Any(terms) => terms.iter().try_fold(0, |bits, term| Ok(bits | term.evaluate(universe, name)?)),
        }
    }

    pub(super) fn names(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        match self {
            Self::Name(name) => Box::new(std::iter::once(name.as_str())),
            Self::Not(inner) => inner.names(),
            Self::All(terms) | Self::Any(terms) => Box::new(terms.iter().flat_map(Self::names)),
        }
    }
}

fn skip(rest: &mut &str, symbol: char) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(symbol).map(|after| *rest = after).is_some()
}

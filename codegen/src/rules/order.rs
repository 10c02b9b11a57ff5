//! Puts the rules of one root operation, or the clauses of one `def`, in order, and finds those that clash.

use std::cmp::Reverse;

use super::condition::{self, Condition, Meaning};
use super::dialect::Targets;
use super::pattern;
use super::syntax::{Index, Pattern, Place, Shape};
use crate::Result;

/// That something has, or has not, a value.
#[derive(PartialEq)]
struct Fact {
    subject: String,
    value: String,
    holds: bool,
}

impl Fact {
    fn contradicts(&self, other: &Self) -> bool {
        let same_value = self.value == other.value;
        self.subject == other.subject && if same_value { self.holds != other.holds } else { self.holds && other.holds }
    }
}

/// The cases that one variant of a rule takes, features aside.
pub(super) struct Cases {
    pub(super) pattern: Pattern,
    facts: Vec<Fact>,
}

impl Cases {
    pub(super) fn new(pattern: Pattern, conditions: &[Condition]) -> Self {
        let (mut paths, mut facts) = (Vec::<(&str, String)>::new(), Vec::new());
        pattern::walk(&pattern, "@", &mut |node, path| {
            if let Some(name) = &node.name {
                let earlier = paths.iter().filter(|(known, _)| known == name);
                facts.extend(earlier.map(|(_, other)| Fact {
                    subject: format!("{other}={path}"),
                    value: String::new(),
                    holds: true,
                }));
                paths.push((name, path.to_owned()));
            }
            if let Shape::Op { index: Some(Index::Named(name)), .. } = &node.shape {
                paths.push((name, format!("{path}#")));
            }
        });
        let path_of =
            |name: &str| paths.iter().find(|(known, _)| *known == name).map_or(name, |(_, path)| path).to_owned();
        for condition in conditions {
            if let Meaning::Fact { subject, value, holds } = &condition.meaning {
                facts.push(Fact { subject: condition::spell(subject, &path_of), value: value.clone(), holds: *holds });
            }
        }
        Self { pattern, facts }
    }

    /// Whether it takes every case that `other` takes.
    pub(super) fn includes(&self, other: &Self) -> bool {
        includes(&self.pattern, &other.pattern) && self.facts.iter().all(|fact| other.facts.contains(fact))
    }

    /// Whether only types, flags and features can stop it.
    pub(super) fn is_total(&self) -> bool {
        self.asks_only(|shape| *shape == Shape::Any)
    }

    /// Whether only those and the values of constant operands can stop it. No pass changes any of them.
    pub(super) fn is_dependable(&self) -> bool {
        self.asks_only(|shape| matches!(shape, Shape::Any | Shape::Literal(_)))
    }

    fn asks_only(&self, is_allowed: impl Fn(&Shape) -> bool) -> bool {
        let operands = if let Shape::Op { operands, .. } = &self.pattern.shape { &operands[..] } else { &[] };
        operands.iter().all(|operand| is_allowed(&operand.shape)) && self.facts.is_empty()
    }

    fn meets(&self, other: &Self) -> bool {
        meets(&self.pattern, &other.pattern)
            && !self.facts.iter().any(|fact| other.facts.iter().any(|other| fact.contradicts(other)))
    }
}

fn includes(wide: &Pattern, narrow: &Pattern) -> bool {
    wide.possible.contains(narrow.possible)
        && match (&wide.shape, &narrow.shape) {
            (Shape::Any, _) | (Shape::Constant, Shape::Constant | Shape::Literal(_)) => true,
            (Shape::Op { name, flags, index, operands }, Shape::Op { name: n, flags: f, index: i, operands: o }) => {
                let index_includes = !matches!(index, Some(Index::Equal(_))) || index == i;
                let operands_include = || operands.iter().zip(o).all(|(wide, narrow)| includes(wide, narrow));
                name == n && index_includes && flags.iter().all(|flag| f.contains(flag)) && operands_include()
            }
            (wide, narrow) => is_same_literal(wide, narrow),
        }
}

fn meets(a: &Pattern, b: &Pattern) -> bool {
    !a.possible.and(b.possible).is_empty()
        && match (&a.shape, &b.shape) {
            (Shape::Any, _) | (_, Shape::Any) => true,
            (Shape::Constant, Shape::Constant | Shape::Literal(_)) | (Shape::Literal(_), Shape::Constant) => true,
            (Shape::Op { name, index, operands, .. }, Shape::Op { name: n, index: i, operands: o, .. }) => {
                let indices_differ = matches!((index, i), (Some(Index::Equal(a)), Some(Index::Equal(b))) if a != b);
                name == n && !indices_differ && operands.iter().zip(o).all(|(a, b)| meets(a, b))
            }
            (a, b) => is_same_literal(a, b),
        }
}

/// Compares spellings, since 0.0 and -0.0 are equal as numbers.
fn is_same_literal(a: &Shape, b: &Shape) -> bool {
    matches!((a, b), (Shape::Literal(a), Shape::Literal(b)) if format!("{a:?}") == format!("{b:?}"))
}

/// A rule or a clause, for ordering.
pub(super) struct Candidate<'a, T> {
    pub(super) place: Place<'a>,
    pub(super) priority: i64,
    pub(super) variants: Vec<Cases>,
    /// How many of its conditions are about features.
    pub(super) feature_tests: usize,
    /// Where its conditions admit it; after [`sort`], less where earlier rules take all its cases.
    pub(super) targets: Targets,
    pub(super) code: T,
}

impl<T> Candidate<'_, T> {
    fn rank(&self) -> Reverse<(i64, usize)> {
        let mut weight = self.feature_tests + self.variants[0].facts.len();
        pattern::walk(&self.variants[0].pattern, "", &mut |node, _| {
            weight += match &node.shape {
                Shape::Any => 0,
                Shape::Constant => 1,
                Shape::Literal(_) => 2,
                Shape::Op { flags, index, .. } => 1 + flags.len() + usize::from(matches!(index, Some(Index::Equal(_)))),
            };
        });
        Reverse((self.priority, weight))
    }
}

/// Sorts `candidates` into the order in which they are tried.
pub(super) fn sort<T>(candidates: &mut [Candidate<T>]) -> Result<()> {
    candidates.sort_by_cached_key(Candidate::rank);
    let ranks: Vec<_> = candidates.iter().map(Candidate::rank).collect();
    for index in 0..candidates.len() {
        let (earlier, [this, ..]) = candidates.split_at_mut(index) else { break };
        let cases = &this.variants[0];
        if this.targets.is_empty() || !cases.meets(cases) {
            return Err(this.place.error("this rule can never fire: its conditions cannot all hold"));
        }
        for (other, rank) in earlier.iter().zip(&ranks) {
            let any_pair = |test: fn(&Cases, &Cases) -> bool| other.variants.iter().any(|variant| test(variant, cases));
            if other.targets.and(this.targets).is_empty() {
                continue;
            }
            if *rank == ranks[index] && any_pair(Cases::meets) {
                let cause = format!(
                    "this rule and the one at {} overlap at equal priority; give one a `priority`",
                    other.place
                );
                return Err(this.place.error(cause));
            }
            if any_pair(Cases::includes) {
                this.targets = this.targets.without(other.targets);
                if this.targets.is_empty() {
                    return Err(this
                        .place
                        .error(format!("this rule can never fire: the one at {} comes first", other.place)));
                }
            }
        }
    }
    Ok(())
}

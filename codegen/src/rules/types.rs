//! Type inference for one rule. It concerns scalars and the components of vectors; shapes are left to run time.

use crate::ir::{Scalar, ScalarSet, Slot};

/// The type of one node of a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Unknown(usize);

#[derive(Clone, Copy)]
struct Class {
    parent: usize,
    set: ScalarSet,
    /// The left side decides this type, so the right side may not ask more of it.
    is_given: bool,
}

/// What the letters of one signature stand for.
pub(super) type Letters = Vec<(char, Unknown)>;

/// Classes of nodes that have one type.
pub(super) struct Types {
    classes: Vec<Class>,
    /// Forgets the differences that the right side does not see.
    erase: fn(ScalarSet) -> ScalarSet,
}

impl Types {
    pub(super) fn new() -> Self {
        Self { classes: Vec::new(), erase: |set| set }
    }

    pub(super) fn fresh(&mut self, set: ScalarSet) -> Unknown {
        self.classes.push(Class { parent: self.classes.len(), set: (self.erase)(set), is_given: false });
        Unknown(self.classes.len() - 1)
    }

    /// The type of one slot of a signature.
    pub(super) fn slot(&mut self, slot: &Slot, letters: &mut Letters) -> Unknown {
        match *slot {
            Slot::Fixed(scalar) => self.fresh(ScalarSet::of(scalar)),
            Slot::Described => self.fresh(ScalarSet::ANY),
            Slot::Whole(variable) | Slot::Component(variable) => {
                let known = letters.iter().find(|(letter, _)| *letter == variable.letter).map(|(_, unknown)| *unknown);
                known.unwrap_or_else(|| letters.push_mut((variable.letter, self.fresh(variable.range))).1)
            }
        }
    }

    /// Ends the left side: the types so far are given.
    pub(super) fn give(&mut self, erase: fn(ScalarSet) -> ScalarSet) {
        self.erase = erase;
        for class in &mut self.classes {
            (class.set, class.is_given) = (erase(class.set), true);
        }
    }

    pub(super) fn set(&self, unknown: Unknown) -> ScalarSet {
        self.classes[self.root(unknown)].set
    }

    pub(super) fn are_one(&self, a: Unknown, b: Unknown) -> bool {
        self.root(a) == self.root(b)
    }

    /// Makes the type that was `found` the one that is `wanted`.
    pub(super) fn unify(&mut self, wanted: Unknown, found: Unknown) -> Result<(), String> {
        let (a, b) = (self.root(wanted), self.root(found));
        let (wanted, found) = (self.classes[a], self.classes[b]);
        let set = wanted.set.and(found.set);
        if set.is_empty() {
            return Err(format!("type error: expected {}, found {}", wanted.set, found.set));
        }
        if let Some(given) = [wanted, found].iter().find(|class| class.is_given && class.set != set) {
            return Err(format!("type error: this needs {set}, but the left side admits {}", given.set));
        }
        let is_one_type = |scalar: Scalar| (self.erase)(ScalarSet::of(scalar)) == set;
        if a != b && wanted.is_given && found.is_given && !set.iter().any(is_one_type) {
            return Err("type error: this needs two types to be one, but the left side lets them differ".to_owned());
        }
        self.classes[b].parent = a;
        self.classes[a] = Class { parent: a, set, is_given: wanted.is_given || found.is_given };
        Ok(())
    }

    fn root(&self, Unknown(mut index): Unknown) -> usize {
        while self.classes[index].parent != index {
            index = self.classes[index].parent;
        }
        index
    }
}

//! `.if` and its relatives.

use super::cursor::Cursor;
use super::source::{Outcome, fault};
use super::state::Assembler;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    /// This branch is assembled.
    Taken,
    /// A later branch may be.
    Waiting,
    /// None is any more.
    Done,
}

struct Open<'a> {
    directive: &'a str,
    branch: Branch,
    has_else: bool,
}

/// The conditionals that are open in one file, macro or repeat.
#[derive(Default)]
pub(super) struct Conditions<'a>(Vec<Open<'a>>);

impl<'a> Conditions<'a> {
    pub(super) fn is_skipping(&self) -> bool {
        self.0.last().is_some_and(|open| open.branch != Branch::Taken)
    }

    pub(super) fn end(&self) -> Outcome<'a> {
        self.0.last().map_or(Ok(()), |open| fault(open.directive, "this has no `.endif`"))
    }
}

#[derive(Clone, Copy)]
enum Test {
    Number(fn(i64) -> bool),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameString(bool),
}

impl Test {
    fn of(directive: &str) -> Option<Self> {
        Some(match directive {
            ".if" | ".ifne" => Self::Number(|value| value != 0),
            ".ifeq" => Self::Number(|value| value == 0),
            ".ifgt" => Self::Number(|value| value > 0),
            ".ifge" => Self::Number(|value| value >= 0),
            ".iflt" => Self::Number(|value| value < 0),
            ".ifle" => Self::Number(|value| value <= 0),
            ".ifdef" => Self::Defined(true),
            ".ifndef" | ".ifnotdef" => Self::Defined(false),
            ".ifb" => Self::Blank(true),
            ".ifnb" => Self::Blank(false),
            ".ifc" => Self::SameText(true),
            ".ifnc" => Self::SameText(false),
            ".ifeqs" => Self::SameString(true),
            ".ifnes" => Self::SameString(false),
            _ => return None,
        })
    }
}

impl Assembler<'_> {
    /// Obeys `directive` if it is a part of a conditional, and says whether it was.
    pub(super) fn condition<'a>(
        &mut self,
        directive: &'a str,
        cursor: &mut Cursor<'a>,
        conditions: &mut Conditions<'a>,
    ) -> Outcome<'a, bool> {
        let name = super::directives::lower_case(directive);
        let test = Test::of(&name);
        if test.is_some() {
            let branch = if conditions.is_skipping() { Branch::Done } else { Branch::Waiting };
            conditions.0.push(Open { directive, branch, has_else: false });
        } else if !matches!(&*name, ".elseif" | ".else" | ".endif") {
            return Ok(false);
        }
        let Some(open) = conditions.0.last_mut() else { return fault(directive, "no `.if` is open") };
        if name == ".endif" {
            conditions.0.pop();
            return cursor.end().map(|()| true);
        }
        if std::mem::replace(&mut open.has_else, name == ".else") {
            return fault(directive, "this comes after the `.else`");
        }
        // After an error in the test, no branch is assembled.
        if std::mem::replace(&mut open.branch, Branch::Done) == Branch::Waiting {
            let holds = open.has_else || self.holds(test.unwrap_or(Test::Number(|value| value != 0)), cursor)?;
            open.branch = if holds { Branch::Taken } else { Branch::Waiting };
            cursor.end()?;
        }
        Ok(true)
    }

    fn holds<'a>(&mut self, test: Test, cursor: &mut Cursor<'a>) -> Outcome<'a, bool> {
        Ok(match test {
            Test::Number(holds) => holds(self.number(cursor, i64::MIN..=i64::MAX)?),
            Test::Defined(wanted) => {
                wanted == self.symbols.find(&cursor.name()?).is_some_and(|symbol| self.symbols.is_defined(symbol))
            }
            Test::Blank(wanted) => wanted == cursor.take_rest().is_empty(),
            Test::SameText(wanted) => {
                let both = cursor.take_rest();
                let Some((left, right)) = both.split_once(',') else {
                    return fault(both, "expected two texts and a comma");
                };
                wanted == (left.trim() == right.trim())
            }
            Test::SameString(wanted) => {
                let left = cursor.string()?;
                cursor.expect(",")?;
                wanted == (left == cursor.string()?)
            }
        })
    }
}

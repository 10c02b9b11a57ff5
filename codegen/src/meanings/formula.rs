//! The small language in which a row says what an instruction computes, such as `umin(umax(a, b), c)`.

use crate::ir::{self, ScalarSet, Slot};

/// One step of a formula in postfix order.
#[derive(Debug)]
pub(super) enum Step {
    /// The SPIR-V instruction's operand at this place: `a` is the first.
    Operand(u8),
    /// A constant of the first operand's type.
    Number(f64),
    /// An IR operation, and how many operands it takes.
    Apply(String, u8),
    /// `word`, `resize` or `resize_signed`: an integer at another width, if it does not have that already.
    Resize(&'static str),
}

/// A checked formula.
#[derive(Debug, Default)]
pub(super) struct Formula {
    pub(super) steps: Vec<Step>,
    /// Whether some operation's signature names floats.
    pub(super) is_float: bool,
}

const RESIZES: [&str; 3] = ["word", "resize", "resize_signed"];

impl Formula {
    pub(super) fn parse(text: &str, ir: &ir::Model) -> Result<Self, String> {
        let mut formula = Self::default();
        match formula.term(text, ir)?.trim() {
            "" => Ok(formula),
            rest => Err(format!("unexpected `{rest}`")),
        }
    }

    /// How many operands of the instruction it reads.
    pub(super) fn operands(&self) -> usize {
        let count = |step: &Step| if let Step::Operand(place) = step { usize::from(*place) + 1 } else { 0 };
        self.steps.iter().map(count).max().unwrap_or(0)
    }

    /// The operation that it is, if it only applies one to the operands in their order.
    pub(super) fn operation(&self) -> Option<&str> {
        let mut steps = self.steps.iter().filter(|step| !matches!(step, Step::Resize(_)));
        let Step::Apply(name, _) = steps.next_back()? else { return None };
        (0..).zip(steps).all(|(place, step)| matches!(step, Step::Operand(own) if *own == place)).then_some(name)
    }

    /// Reads one term, and gives the text after it.
    fn term<'a>(&mut self, text: &'a str, ir: &ir::Model) -> Result<&'a str, String> {
        let (name, rest) = text.split_at(text.find(['(', ')', ',']).unwrap_or(text.len()));
        let name = name.trim();
        let Some(mut rest) = rest.strip_prefix('(') else {
            self.steps.push(match (name.as_bytes(), name.parse()) {
                (&[letter @ b'a'..=b'h'], _) => Step::Operand(letter - b'a'),
                (_, Ok(number)) => Step::Number(number),
                _ => return Err(format!("`{name}` is neither an operand nor a number")),
            });
            return Ok(rest);
        };
        let mut count = 0;
        while !rest.starts_with(')') {
            let argument = if count == 0 { Some(rest) } else { rest.strip_prefix(',') };
            rest = self.term(argument.ok_or(format!("`{name}(` is not closed"))?, ir)?;
            count += 1;
        }
        let step = self.call(name, count, ir)?;
        self.steps.push(step);
        Ok(&rest[1..])
    }

    fn call(&mut self, name: &str, count: u8, ir: &ir::Model) -> Result<Step, String> {
        if let Some(resize) = RESIZES.into_iter().find(|&resize| resize == name && count == 1) {
            return Ok(Step::Resize(resize));
        }
        let operation = ir.operation(name).ok_or(format!("the IR has no operation `{name}`"))?;
        let signature = &operation.signature;
        if operation.attribute != ir::Attribute::None {
            return Err(format!("`{name}` carries an attribute, which a formula cannot give"));
        }
        if !signature.more_operands && signature.operands.len() != usize::from(count) {
            return Err(format!("`{name}` takes {} operands, not {count}", signature.operands.len()));
        }
        let is_float = |slot: &Slot| matches!(slot, Slot::Whole(variable) if variable.range == ScalarSet::FLOAT);
        self.is_float |= signature.operands.iter().chain(&signature.results).any(is_float);
        Ok(Step::Apply(name.to_owned(), count))
    }
}

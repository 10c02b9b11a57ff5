//! Compiles a formula, such as `r = iadd(a, b); construct:result(r, ult(r, a))`, to a list of steps.
//!
//! `a` to `h` are the arguments. A call is `NAME[MODIFIER, …]:TYPE(OPERAND, …)`, where the name is an IR operation,
//! `same` for the one that the function is named after, a helper, `@` and a built-in value, or a SPIR-V instruction.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};

use crate::{ir, spirv};

/// The steps that `opsmith-library` has Rust for, with their least and most operands.
const HELPERS: [(&str, usize, usize); 17] = [
    ("at", 2, 2),
    ("bits", 1, 1),
    ("convert_signed", 1, 1),
    ("convert_unsigned", 1, 1),
    ("is_class", 2, 2),
    ("is_nonzero", 1, 1),
    ("load_packed", 2, 2),
    ("load_padded", 2, 2),
    ("permute", 2, 3),
    ("saturate_signed", 1, 1),
    ("saturate_unsigned", 1, 1),
    ("store_packed", 3, 3),
    ("store_padded", 3, 3),
    ("swap_bytes", 1, 1),
    ("truth", 1, 1),
    ("fold", 1, 2),
    ("across", 3, 3),
];
const SCOPES: [&str; 3] = ["subgroup", "workgroup", "device"];

/// Gives the number of parameters, and the Rust of the meaning.
pub(super) fn compile(text: &str, name: &str, ir: &ir::Model, spirv: &spirv::Model) -> Result<(usize, String), String> {
    let mut formula = Formula { rest: text, name, ir, spirv, parameters: 0, names: Vec::new(), steps: Vec::new() };
    while let Some((name, rest)) = formula.rest.split_once('=') {
        formula.rest = rest;
        let value = formula.expression()?;
        formula.names.push((name.trim(), value));
        formula.expect(';')?;
    }
    let result = formula.expression()?;
    if !formula.rest.trim().is_empty() {
        return Err(format!("expected the end of the formula at `{}`", formula.rest.trim()));
    }
    Ok((formula.parameters, format!("Meaning::Formula(&[{}], {result})", formula.steps.join(", "))))
}

struct Formula<'a> {
    rest: &'a str,
    name: &'a str,
    ir: &'a ir::Model,
    spirv: &'a spirv::Model,
    parameters: usize,
    names: Vec<(&'a str, String)>,
    steps: Vec<String>,
}

impl<'a> Formula<'a> {
    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(format!("expected `{mark}` at `{}`", self.rest.trim())) }
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|c| " ,;:()[]".contains(c)).unwrap_or(text.len()));
        word
    }

    fn list<T>(&mut self, close: char, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn expression(&mut self) -> Result<String, String> {
        let word = self.word();
        if !self.rest.starts_with(['(', '[', ':']) {
            return self.input(word);
        }
        let modifiers = if self.eat('[') { self.list(']', |formula| Ok(formula.word()))? } else { Vec::new() };
        let wanted = if self.eat(':') { self.wanted()? } else { "W::Inferred".to_owned() };
        self.expect('(')?;
        let operands = self.list(')', Self::expression)?;
        let (mut set, mut clear, mut argument) = ("Flags::NONE".to_owned(), "Flags::NONE", None);
        for modifier in modifiers {
            match modifier {
                "exact" => clear = "Flags::FLOAT",
                "unfused" => clear = "Flags::FUSE",
                _ if self.ir.flags().any(|flag| flag == modifier) => {
                    if set != "Flags::NONE" {
                        return Err(format!("`{word}` can be given only one flag"));
                    }
                    set = format!("Flags::{}", modifier.to_shouty_snake_case());
                }
                _ if SCOPES.contains(&modifier) => {
                    argument = Some(format!("Scope::{}", modifier.to_upper_camel_case()))
                }
                _ if self.ir.operation(modifier).is_some() => {
                    argument = Some(format!("Op::{}", modifier.to_upper_camel_case()))
                }
                _ => return Err(format!("`{modifier}` is no flag, scope or operation")),
            }
        }
        let action = self.action(if word == "same" { self.name } else { word }, argument, operands.len())?;
        let operands = operands.join(", ");
        self.steps.push(match set == "Flags::NONE" && clear == set {
            true => format!("Step::new({action}, {wanted}, &[{operands}])"),
            false => format!(
                "Step {{ action: {action}, wanted: {wanted}, set: {set}, clear: {clear}, operands: &[{operands}] }}"
            ),
        });
        Ok(format!("I::Step({})", self.steps.len() - 1))
    }

    fn action(&self, name: &str, argument: Option<String>, count: usize) -> Result<String, String> {
        let camel = name.trim_start_matches('@').to_upper_camel_case();
        let argument = || argument.clone().ok_or(format!("`{name}` needs an operation or a scope in brackets"));
        let helper = HELPERS.iter().find(|helper| helper.0 == name);
        let (action, least, most) = match (self.ir.operation(name), helper) {
            (_, Some(&("fold" | "across", least, most))) => (format!("A::{camel}({})", argument()?), least, most),
            (_, Some(&(_, least, most))) => (format!("A::Helper(Helper::{camel})"), least, most),
            (Some(_), _) if name == "barrier" || name == "fence" => (format!("A::{camel}({})", argument()?), 1, 2),
            (Some(operation), _) => {
                let least = operation.signature.operands.len();
                let most = if operation.signature.more_operands { usize::MAX } else { least };
                match operation.attribute {
                    ir::Attribute::Group => (format!("A::Group(Op::{camel}, {})", argument()?), least, most),
                    _ => (format!("A::Op(Op::{camel})"), least, most),
                }
            }
            _ if name.starts_with('@') => (format!("A::Builtin(Builtin::{camel})"), 1, 1),
            _ => {
                let instruction = self.spirv.instruction(name).ok_or(format!("`{name}` is no operation or helper"))?;
                (
                    format!("A::Spirv({name:?}, {})", instruction.opcode),
                    instruction.args().len(),
                    instruction.args().len(),
                )
            }
        };
        if (least..=most).contains(&count) { Ok(action) } else { Err(format!("`{name}` cannot take {count} operands")) }
    }

    fn input(&mut self, word: &str) -> Result<String, String> {
        if let Some((_, value)) = self.names.iter().find(|(name, _)| *name == word) {
            return Ok(value.clone());
        }
        Ok(match (word.as_bytes(), word.parse::<i64>(), word.parse::<f64>()) {
            (&[letter @ b'a'..=b'h'], ..) => {
                self.parameters = self.parameters.max(usize::from(letter - b'a') + 1);
                format!("I::Argument({})", letter - b'a')
            }
            (_, Ok(integer), _) => format!("I::Integer({integer})"),
            (b"nan", ..) => "I::Float(f64::NAN)".to_owned(),
            (b"inf" | b"-inf", ..) => format!("I::Float({})", word.replace("inf", "f64::INFINITY")),
            (_, _, Ok(float)) => format!("I::Float({float:?})"),
            _ => return Err(format!("`{word}` is not defined")),
        })
    }

    fn wanted(&mut self) -> Result<String, String> {
        Ok(match self.word() {
            word @ ("result" | "int" | "mask") => format!("W::{}", word.to_upper_camel_case()),
            word if ir::Scalar::named(word).is_some() => format!("W::Scalar(Type::{})", word.to_uppercase()),
            word => format!("W::Like({})", self.input(word)?),
        })
    }
}

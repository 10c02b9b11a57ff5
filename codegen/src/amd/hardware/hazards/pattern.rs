//! The patterns of the hazards overlay, compiled to Rust expressions over `i`, a view of one instruction.
//!
//! `TEST: REGISTERS` gives those registers of an instruction that passes the test. Both sides are built from names
//! with `!`, `&`, `|` and parentheses, and `{REGISTERS}` is the test that there are any.

use std::collections::BTreeMap;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::amd;

/// The tests that `opsmith_isa::hazard` implements.
#[rustfmt::skip]
const TESTS: &[&str] = &[
    "same", "dpp", "gds", "to-lds", "narrow-write", "wide-store", "long-address", "split-offset", "reads-zero-flag",
    "writes-whole-vcc", "drains-all", "drains-lgkm", "drains-vscnt", "drains-va-vdst", "drains-va-sdst",
    "drains-va-vcc", "drains-vm-vsrc", "drains-sa-sdst",
];
/// Its sets of an instruction's registers.
const REGISTERS: &[&str] = &["reads", "writes", "operands", "results", "mask", "pairs", "hwreg"];
const ROLES: &[&str] = &["src0", "src1", "src2", "vdata"];
const FILES: &[&str] = &["scalars", "sgprs", "vgprs", "vcc", "exec", "m0"];

type Code = Result<String, String>;

/// What the names in patterns mean.
pub(super) struct Patterns<'a> {
    model: &'a amd::Model,
    /// The test that each name stands for.
    classes: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Test,
    /// A test of the opcode alone, in which whatever depends on operands has this outcome.
    Opcode(bool),
    Registers,
}

impl Side {
    /// What stands for a test that depends on operands.
    fn of_operands(self, test: String) -> String {
        if let Self::Opcode(outcome) = self { outcome.to_string() } else { test }
    }
}

impl<'a> Patterns<'a> {
    pub(super) fn new(model: &'a amd::Model) -> Self {
        Self { model, classes: BTreeMap::new() }
    }

    /// Gives a test a name, for the patterns that follow.
    pub(super) fn define(&mut self, name: &str, test: &str) -> Result<(), String> {
        if self.test_named(name, Side::Test).is_ok() {
            return Err(format!("`{name}` already has a meaning"));
        }
        self.test(test)?;
        self.classes.insert(name.into(), test.into());
        Ok(())
    }

    /// An expression of type `Registers`. A pattern with no `:` gives them all.
    pub(super) fn pattern(&self, text: &str) -> Code {
        let (test, registers) = match text.split_once(':') {
            Some((test, registers)) => (test, self.registers(registers)?),
            None => (text, "Registers::ALL".into()),
        };
        Ok(format!("when({}, || {registers})", self.test(test)?))
    }

    /// Whether an instruction with the same opcode as `i` might match a pattern.
    pub(super) fn may_match(&self, text: &str) -> Code {
        self.whole(text.split_once(':').map_or(text, |(test, _)| test), Side::Opcode(true))
    }

    pub(super) fn test(&self, text: &str) -> Code {
        self.whole(text, Side::Test)
    }

    pub(super) fn registers(&self, text: &str) -> Code {
        self.whole(text, Side::Registers)
    }

    fn whole(&self, mut text: &str, side: Side) -> Code {
        let code = self.expression(&mut text, side)?;
        if text.trim().is_empty() { Ok(code) } else { Err(format!("expected `&` or `|` before `{}`", text.trim())) }
    }

    /// Rust gives `&` and `|` the precedence that patterns do, so they are copied in order.
    fn expression(&self, text: &mut &str, side: Side) -> Code {
        let mut code = self.operand(text, side)?;
        while let Some(operator) = ["&", "|"].into_iter().find(|operator| eat(text, operator)) {
            let operator = operator.repeat(if side == Side::Registers { 1 } else { 2 });
            code = format!("{code} {operator} {}", self.operand(text, side)?);
        }
        Ok(code)
    }

    fn operand(&self, text: &mut &str, side: Side) -> Code {
        let closed = |text: &mut &str, side, closer| {
            let inner = self.expression(text, side)?;
            if eat(text, closer) { Ok(format!("({inner})")) } else { Err(format!("a `{closer}` is missing")) }
        };
        if eat(text, "!") {
            let side = if let Side::Opcode(outcome) = side { Side::Opcode(!outcome) } else { side };
            return Ok(format!("!{}", self.operand(text, side)?));
        } else if eat(text, "(") {
            return closed(text, side, ")");
        } else if side != Side::Registers && eat(text, "{") {
            return Ok(side.of_operands(format!("{}.any()", closed(text, Side::Registers, "}")?)));
        }
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_-*".contains(c)).unwrap_or(text.len());
        let name;
        (name, *text) = text.split_at(end);
        match side {
            _ if name.is_empty() => Err(format!("expected a name before `{text}`")),
            Side::Test | Side::Opcode(_) => self.test_named(name, side),
            Side::Registers if REGISTERS.contains(&name) => Ok(format!("i.{name}()")),
            Side::Registers if ROLES.contains(&name) => Ok(format!("i.role(Role::{})", name.to_upper_camel_case())),
            Side::Registers if FILES.contains(&name) => Ok(format!("Registers::{}", name.to_shouty_snake_case())),
            Side::Registers => Err(format!("`{name}` is none of {}", [REGISTERS, ROLES, FILES].concat().join(", "))),
        }
    }

    fn test_named(&self, name: &str, side: Side) -> Code {
        let (opcodes, variant) = (self.model.opcodes(), name.to_upper_camel_case());
        if let Some(class) = self.classes.get(name) {
            Ok(format!("({})", self.whole(class, side)?))
        } else if name == "any" {
            Ok("true".into())
        } else if TESTS.contains(&name) {
            Ok(side.of_operands(format!("i.{}()", name.to_snake_case())))
        } else if name.contains('_') {
            let matching = opcodes.iter().filter(|opcode| amd::matches_any(name, &opcode.name));
            let variants: Vec<_> = matching.map(|opcode| format!("Opcode::{}", opcode.variant)).collect();
            if variants.is_empty() {
                return Err(format!("no opcode is called `{name}`"));
            }
            Ok(format!("matches!(i.opcode(), {})", variants.join(" | ")))
        } else if self.model.units().any(|unit| unit == variant) {
            Ok(format!("i.on(Unit::{variant})"))
        } else if self.model.properties().any(|property| property == variant) {
            Ok(format!("i.is(Property::{variant})"))
        } else {
            Err(format!("`{name}` is no class, unit, property or built-in test"))
        }
    }
}

fn eat(text: &mut &str, token: &str) -> bool {
    *text = text.trim_start();
    text.strip_prefix(token).map(|rest| *text = rest).is_some()
}

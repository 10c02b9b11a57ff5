//! Expressions: their syntax, and the arithmetic of plain numbers. Both are those of LLVM's assembler.

use super::cursor::Cursor;
use super::source::{Fault, Outcome, fault};
use super::symbols::{Node, Symbols};
use crate::Target;
use crate::object::unit::{Location, RelocationKind};
use crate::object::{reserved_sgprs, total_vgprs};
use crate::syntax::is_word_byte;

/// How deeply an expression may nest, also through the symbols that it names.
pub(super) const MAX_DEPTH: usize = 200;

/// An expression: folded to a number, or kept until its symbols are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    Number(i64),
    Node(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    /// The operator at the start of `text`, its length and its precedence. Unlike in C, `&` and `|` bind more tightly
    /// than `+`.
    fn read(text: &str) -> Option<(Self, usize, u8)> {
        Some(match text.as_bytes() {
            [b'|', b'|', ..] => (Self::LogicalOr, 2, 1),
            [b'&', b'&', ..] => (Self::LogicalAnd, 2, 2),
            [b'=', b'=', ..] => (Self::Equal, 2, 3),
            [b'!', b'=', ..] | [b'<', b'>', ..] => (Self::NotEqual, 2, 3),
            [b'<', b'=', ..] => (Self::LessOrEqual, 2, 3),
            [b'>', b'=', ..] => (Self::GreaterOrEqual, 2, 3),
            [b'<', b'<', ..] => (Self::ShiftLeft, 2, 6),
            [b'>', b'>', ..] => (Self::ShiftRight, 2, 6),
            [b'<', ..] => (Self::Less, 1, 3),
            [b'>', ..] => (Self::Greater, 1, 3),
            [b'+', ..] => (Self::Add, 1, 4),
            [b'-', ..] => (Self::Subtract, 1, 4),
            [b'|', ..] => (Self::Or, 1, 5),
            [b'!', ..] => (Self::OrNot, 1, 5),
            [b'^', ..] => (Self::Xor, 1, 5),
            [b'&', ..] => (Self::And, 1, 5),
            [b'*', ..] => (Self::Multiply, 1, 6),
            [b'/', ..] => (Self::Divide, 1, 6),
            [b'%', ..] => (Self::Remainder, 1, 6),
            _ => return None,
        })
    }

    /// A comparison that holds is -1, and `>>` shifts zeros in.
    pub(super) fn apply(self, a: i64, b: i64) -> Result<i64, String> {
        let shift =
            || u32::try_from(b).ok().filter(|&count| count < 64).ok_or(format!("a shift by {b} is not from 0 to 63"));
        Ok(match self {
            Self::LogicalOr => i64::from(a != 0 || b != 0),
            Self::LogicalAnd => i64::from(a != 0 && b != 0),
            Self::Equal => -i64::from(a == b),
            Self::NotEqual => -i64::from(a != b),
            Self::Less => -i64::from(a < b),
            Self::LessOrEqual => -i64::from(a <= b),
            Self::Greater => -i64::from(a > b),
            Self::GreaterOrEqual => -i64::from(a >= b),
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Or => a | b,
            Self::OrNot => a | !b,
            Self::Xor => a ^ b,
            Self::And => a & b,
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide | Self::Remainder if b == 0 => return Err("division by zero".into()),
            Self::Divide => a.wrapping_div(b),
            Self::Remainder => a.wrapping_rem(b),
            Self::ShiftLeft => a << shift()?,
            Self::ShiftRight => (a as u64 >> shift()?) as i64,
        })
    }
}

/// The functions with which llc adds up the resources of a kernel and of what it calls.
#[derive(Debug, Clone, Copy)]
pub(super) enum Function {
    Max,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
}

impl Function {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "max" => Self::Max,
            "or" => Self::Or,
            "alignto" => Self::AlignTo,
            "extrasgprs" => Self::ExtraSgprs,
            "totalnumvgprs" => Self::TotalVgprs,
            _ => return None,
        })
    }

    pub(super) fn apply(self, arguments: &[i64], target: Option<Target>) -> Result<i64, String> {
        let count = |value: i64| value.clamp(0, u32::MAX.into()) as u32;
        Ok(match (self, arguments, target) {
            (Self::Max, ..) => arguments.iter().copied().fold(i64::MIN, i64::max),
            (Self::Or, ..) => arguments.iter().fold(0, |all, each| all | each),
            (Self::AlignTo, &[value, align @ (1..)], _) => {
                (value as u64).div_ceil(align as u64).wrapping_mul(align as u64) as i64
            }
            (Self::AlignTo, ..) => return Err("`alignto` takes a value and a positive alignment".into()),
            (Self::ExtraSgprs, &[vcc, flat_scratch, xnack], Some(mut target)) => {
                target.xnack = if xnack == 0 { crate::Setting::Off } else { crate::Setting::On };
                reserved_sgprs(target, vcc != 0, flat_scratch != 0).into()
            }
            (Self::ExtraSgprs, ..) => return Err("`extrasgprs` takes three flags, and needs a target".into()),
            (Self::TotalVgprs, &[agprs, vgprs], Some(target)) => {
                total_vgprs(target.processor, count(vgprs), count(agprs)).into()
            }
            (Self::TotalVgprs, ..) => return Err("`totalnumvgprs` takes two counts, and needs a target".into()),
        })
    }
}

/// Reads expressions at one place of the output.
pub(super) struct Reader<'s> {
    pub(super) symbols: &'s mut Symbols,
    /// The value of `.`.
    pub(super) here: Location,
}

impl Reader<'_> {
    pub(super) fn expression<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a, Term> {
        self.binary(cursor, 1, 0)
    }

    fn binary<'a>(&mut self, cursor: &mut Cursor<'a>, lowest: u8, depth: usize) -> Outcome<'a, Term> {
        let start = cursor.rest;
        let mut left = self.primary(cursor, depth)?;
        while let Some((operator, length, precedence)) = Operator::read(cursor.rest).filter(|found| found.2 >= lowest) {
            cursor.take(length);
            let right = self.binary(cursor, precedence + 1, depth + 1)?;
            left = self.combine(operator, left, right).map_err(|message| Fault { at: cursor.since(start), message })?;
        }
        Ok(left)
    }

    fn combine(&mut self, operator: Operator, left: Term, right: Term) -> Result<Term, String> {
        match (left, right) {
            (Term::Number(a), Term::Number(b)) => operator.apply(a, b).map(Term::Number),
            _ => Ok(self.symbols.node(Node::Binary(operator, left, right))),
        }
    }

    pub(super) fn primary<'a>(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Outcome<'a, Term> {
        let start = cursor.rest;
        if depth > MAX_DEPTH {
            return fault(start, format!("the expression nests more than {MAX_DEPTH} deep"));
        }
        match cursor.peek() {
            Some(b'(') => {
                cursor.take(1);
                let inner = self.binary(cursor, 1, depth + 1)?;
                cursor.expect(")")?;
                self.with_suffix(cursor, inner)
            }
            Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                cursor.take(1);
                let operand = self.primary(cursor, depth + 1)?;
                let result = match sign {
                    b'+' => Ok(operand),
                    b'-' => self.combine(Operator::Subtract, Term::Number(0), operand),
                    b'~' => self.combine(Operator::Xor, operand, Term::Number(-1)),
                    _ => (self.combine(Operator::Equal, operand, Term::Number(0)))
                        .and_then(|is_zero| self.combine(Operator::And, is_zero, Term::Number(1))),
                };
                result.map_err(|message| Fault { at: cursor.since(start), message })
            }
            Some(b'\'') => Ok(Term::Number(cursor.character()?.into())),
            Some(b'0'..=b'9') => self.number(cursor),
            Some(byte) if byte == b'"' || is_word_byte(byte) => {
                let name = cursor.name()?;
                if let Some(function) = Function::named(&name).filter(|_| cursor.eat("(")) {
                    return self.call(cursor, function, start, depth);
                }
                let term =
                    if byte == b'.' && name == "." { self.symbols.place(self.here) } else { self.symbols.term(&name) };
                self.with_suffix(cursor, term)
            }
            _ => cursor.expected("an expression"),
        }
    }

    fn call<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        function: Function,
        start: &'a str,
        depth: usize,
    ) -> Outcome<'a, Term> {
        let mut arguments = vec![self.binary(cursor, 1, depth + 1)?];
        while cursor.eat(",") {
            arguments.push(self.binary(cursor, 1, depth + 1)?);
        }
        cursor.expect(")")?;
        let number = |term: &Term| if let Term::Number(number) = *term { Some(number) } else { None };
        match arguments.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) => (function.apply(&numbers, self.symbols.target).map(Term::Number))
                .map_err(|message| Fault { at: cursor.since(start), message }),
            None => Ok(self.symbols.node(Node::Call(function, arguments))),
        }
    }

    /// Reads a suffix such as `@rel32@lo`, if there is one.
    fn with_suffix<'a>(&mut self, cursor: &mut Cursor<'a>, term: Term) -> Outcome<'a, Term> {
        if cursor.peek() != Some(b'@') {
            return Ok(term);
        }
        let length = cursor.rest.bytes().position(|byte| byte != b'@' && !byte.is_ascii_alphanumeric());
        let suffix = cursor.take(length.unwrap_or(cursor.rest.len()));
        match RelocationKind::ALL.iter().find(|(_, known)| known.eq_ignore_ascii_case(suffix)) {
            Some(&(kind, _)) => Ok(self.symbols.node(Node::Suffixed(term, kind))),
            None => {
                let known: Vec<_> = RelocationKind::ALL.iter().map(|kind| kind.1).filter(|it| !it.is_empty()).collect();
                fault(suffix, format!("unknown suffix; there are {}", known.join(", ")))
            }
        }
    }

    /// An integer, or a reference such as `1b` or `2f` to a numbered label.
    fn number<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a, Term> {
        let word = cursor.word();
        if let Some(label) = word.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
            let term = self.symbols.numbered_term(label, word.ends_with('f'));
            let Some(term) = term else { return fault(word, format!("no label `{label}:` comes before this")) };
            return self.with_suffix(cursor, term);
        }
        let text = word.trim_end_matches(['u', 'U', 'l', 'L']);
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [.., b'h' | b'H'] => (&text[..text.len() - 1], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        match u64::from_str_radix(digits, radix) {
            Ok(value) => Ok(Term::Number(value as i64)),
            Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
                fault(word, "the number needs over 64 bits")
            }
            Err(_) => fault(word, format!("expected an integer in base {radix}")),
        }
    }
}

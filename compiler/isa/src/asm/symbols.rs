//! Labels and variables, and the values of expressions that name them.

use rustc_hash::FxHashMap;

use super::expression::{Function, MAX_DEPTH, Operator, Term};
use crate::Target;
use crate::object::unit::{Definition, Location, RelocationKind, Symbol};

/// Holds the wave size that instructions are read in, and changes it when set. To LLVM it is a plain variable.
pub(crate) const WAVE_SYMBOL: &str = ".amdgcn.wavefront_size";

#[derive(Debug, Clone)]
pub(super) enum Node {
    Symbol(usize),
    Suffixed(Term, RelocationKind),
    Binary(Operator, Term, Term),
    Call(Function, Vec<Term>),
    /// What a node becomes once it is evaluated, so that shared ones cost once.
    Value(Value),
}

/// `plus - minus + number`, where the symbols are labels or undefined.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Value {
    pub(super) number: i64,
    pub(super) plus: Option<usize>,
    pub(super) minus: Option<usize>,
    pub(super) suffix: Option<RelocationKind>,
}

impl Value {
    fn of(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    pub(super) fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }
}

/// A symbol that `.set` gave a value. A use before the first `.set` gets the first value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Variable {
    first: Term,
    pub(super) current: Term,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub(super) target: Option<Target>,
    pub(super) table: Vec<Symbol>,
    /// One for each of `table`.
    pub(super) variables: Vec<Option<Variable>>,
    /// The input is over, so what is undefined now stays so.
    pub(super) is_final: bool,
    indices: FxHashMap<Box<str>, usize>,
    /// The last and the next label of each number.
    numbered: FxHashMap<u64, [Option<usize>; 2]>,
    nodes: Vec<Node>,
}

impl Symbols {
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub(super) fn intern(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.indices.insert(name.into(), self.table.len());
            self.add(Symbol::local(name, Definition::Undefined))
        })
    }

    fn add(&mut self, symbol: Symbol) -> usize {
        self.table.push(symbol);
        self.variables.push(None);
        self.table.len() - 1
    }

    pub(super) fn is_defined(&self, symbol: usize) -> bool {
        self.variables[symbol].is_some() || self.table[symbol].definition != Definition::Undefined
    }

    pub(super) fn define_label(&mut self, name: &str, at: Location) -> Result<usize, String> {
        let symbol = self.intern(name);
        if self.is_defined(symbol) {
            return Err(format!("`{name}` is already defined"));
        }
        self.table[symbol].definition = Definition::At(at);
        Ok(symbol)
    }

    pub(super) fn define_numbered(&mut self, number: u64, at: Location) {
        let symbol = self.next_numbered(number);
        self.table[symbol].definition = Definition::At(at);
        self.numbered.insert(number, [Some(symbol), None]);
    }

    fn next_numbered(&mut self, number: u64) -> usize {
        let [last, next] = self.numbered.get(&number).copied().unwrap_or_default();
        let next = next.unwrap_or_else(|| self.add(Symbol::local(format!("{number}f"), Definition::Undefined)));
        self.numbered.insert(number, [last, Some(next)]);
        next
    }

    pub(super) fn assign(&mut self, symbol: usize, term: Term) {
        let first = self.variables[symbol].map_or(term, |variable| variable.first);
        self.variables[symbol] = Some(Variable { first, current: term });
    }

    pub(super) fn node(&mut self, node: Node) -> Term {
        self.nodes.push(node);
        Term::Node(self.nodes.len() as u32 - 1)
    }

    /// What `name` stands for now.
    pub(super) fn term(&mut self, name: &str) -> Term {
        let symbol = self.intern(name);
        match self.variables[symbol] {
            Some(variable) => variable.current,
            None => self.node(Node::Symbol(symbol)),
        }
    }

    pub(super) fn numbered_term(&mut self, number: u64, forward: bool) -> Option<Term> {
        let symbol = if forward { self.next_numbered(number) } else { self.numbered.get(&number)?[0]? };
        Some(self.node(Node::Symbol(symbol)))
    }

    pub(super) fn place(&mut self, at: Location) -> Term {
        let symbol = self.add(Symbol::local("", Definition::At(at)));
        self.node(Node::Symbol(symbol))
    }

    /// The value of `term`, which must be a number.
    pub(super) fn number(&mut self, term: Term) -> Result<i64, String> {
        let value = self.value(term)?;
        self.only_number(value)
    }

    pub(super) fn value(&mut self, term: Term) -> Result<Value, String> {
        self.evaluate(term, 0)
    }

    /// Says that a symbol is not defined, and which one was likely meant.
    pub(super) fn undefined(&self, symbol: usize) -> String {
        /// Comparing every name for each of many errors would take too long in a larger table.
        const MOST_SEARCHED: usize = 2000;
        let name = &self.table[symbol].name;
        if !self.is_final {
            return format!("the value is needed here, and `{name}` is not defined yet");
        }
        let defined = (0..self.table.len().min(MOST_SEARCHED)).filter(|&other| self.is_defined(other));
        let is_close = |other: &&String| {
            (3..64).contains(&name.len())
                && other.len().abs_diff(name.len()) < 2
                && strsim::osa_distance(name, other) < 2
        };
        match defined.map(|other| &self.table[other].name).find(is_close) {
            Some(other) => format!("`{name}` is not defined; did you mean `{other}`?"),
            None => format!("`{name}` is not defined"),
        }
    }

    fn only_number(&self, value: Value) -> Result<i64, String> {
        value.as_number().ok_or_else(|| {
            match [value.plus, value.minus].into_iter().flatten().find(|&it| !self.is_defined(it)) {
                Some(symbol) => self.undefined(symbol),
                None => "expected a number, not an address; the distance between two labels of one section is a number"
                    .into(),
            }
        })
    }

    fn evaluate(&mut self, term: Term, depth: usize) -> Result<Value, String> {
        let index = match term {
            Term::Number(number) => return Ok(Value::of(number)),
            Term::Node(index) => index as usize,
        };
        if depth > MAX_DEPTH {
            return Err(format!("the value depends on itself, or on a chain of over {MAX_DEPTH} others"));
        }
        let value = match self.nodes[index].clone() {
            Node::Value(value) => value,
            Node::Symbol(symbol) => match self.variables[symbol] {
                Some(variable) => self.evaluate(variable.first, depth + 1)?,
                None if self.is_final || self.is_defined(symbol) => Value { plus: Some(symbol), ..Value::default() },
                None => return Err(self.undefined(symbol)),
            },
            Node::Suffixed(term, kind) => match (self.evaluate(term, depth + 1)?, kind) {
                (value @ Value { plus: Some(_), minus: None, suffix: None, .. }, _) => {
                    Value { suffix: Some(kind), ..value }
                }
                (value, RelocationKind::Abs32Lo) => Value::of((self.only_number(value)? as u32).into()),
                (value, RelocationKind::Abs32Hi) => Value::of(self.only_number(value)? >> 32),
                (value, RelocationKind::Abs64) => Value::of(self.only_number(value)?),
                _ => return Err(format!("`{}` needs a label before it", kind.suffix())),
            },
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.evaluate(left, depth + 1)?, self.evaluate(right, depth + 1)?);
                match operator {
                    Operator::Add => self.sum(left, right)?,
                    Operator::Subtract if right.suffix.is_none() => {
                        let (number, plus, minus) = (right.number.wrapping_neg(), right.minus, right.plus);
                        self.sum(left, Value { number, plus, minus, suffix: None })?
                    }
                    _ => Value::of(operator.apply(self.only_number(left)?, self.only_number(right)?)?),
                }
            }
            Node::Call(function, arguments) => {
                let number = |term| self.evaluate(term, depth + 1).and_then(|value| self.only_number(value));
                let numbers = arguments.into_iter().map(number).collect::<Result<Vec<_>, _>>()?;
                Value::of(function.apply(&numbers, self.target)?)
            }
        };
        self.nodes[index] = Node::Value(value);
        Ok(value)
    }

    /// Adds two values. Labels of one section that have opposite signs cancel.
    fn sum(&self, left: Value, right: Value) -> Result<Value, String> {
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        let (mut number, suffix) = (left.number.wrapping_add(right.number), left.suffix.or(right.suffix));
        let location = |symbol: Option<usize>| self.table[symbol?].location().filter(|_| suffix.is_none());
        for plus in &mut pluses {
            for minus in &mut minuses {
                if let Some((to, from)) = location(*plus).zip(location(*minus)).filter(|(a, b)| a.section == b.section)
                {
                    number = number.wrapping_add(to.offset.wrapping_sub(from.offset) as i64);
                    (*plus, *minus) = (None, None);
                }
            }
        }
        let one = |pair: [Option<usize>; 2]| match pair {
            [Some(a), Some(b)] => Err([a, b]
                .into_iter()
                .find(|&symbol| !self.is_defined(symbol))
                .map_or_else(|| "two addresses cannot be added".to_owned(), |symbol| self.undefined(symbol))),
            [a, b] => Ok(a.or(b)),
        };
        Ok(Value { number, plus: one(pluses)?, minus: one(minuses)?, suffix })
    }
}

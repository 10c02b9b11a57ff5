//! Tokens to rules. Families and groups are spelled out here, so nothing later knows of them.

use super::dialect::Dialect;
use super::lex::{self, Token};
use super::syntax::*;
use crate::ir::{Scalar, ScalarSet, Slot, Variable};
use crate::{Error, Result, Source};

const FORMAT: u64 = 1;
const MAX_NESTING: usize = 100;
/// Binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 7] =
    [&["==", "!=", "<", "<=", ">", ">="], &["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// Adds the contents of `source` to `items`.
pub(super) fn file<'a>(source: &'a Source, dialect: &dyn Dialect, items: &mut Items<'a>) -> Result<()> {
    let mut tokens = Vec::new();
    let mut end = Place { file: source.path(), line: 1 };
    for (index, text) in source.text().lines().flat_map(|line| line.split('\r')).enumerate() {
        end.line = index + 1;
        lex::line(text, end, &mut tokens)?;
    }
    let mut parser = Parser { tokens: &tokens, end, dialect, depth: 0 };
    let start = parser.place();
    if !parser.eat("format") || parser.literal() != Some(Literal::Int(FORMAT)) {
        return Err(start.error(format!("a file of rules starts with `format {FORMAT}`")));
    }
    parser.items(&Group::default(), items)
}

/// What enclosing groups give to a rule.
#[derive(Clone, Default)]
struct Group<'a> {
    priority: i64,
    conditions: Vec<Expr<'a>>,
}

struct Parser<'a, 't> {
    tokens: &'t [(Token, Place<'a>)],
    end: Place<'a>,
    dialect: &'t dyn Dialect,
    depth: usize,
}

/// Items.
impl<'a, 't> Parser<'a, 't> {
    fn items(&mut self, group: &Group<'a>, items: &mut Items<'a>) -> Result<()> {
        while !self.tokens.is_empty() {
            self.nested(|parser| parser.item(group, items))?;
        }
        Ok(())
    }

    fn item(&mut self, group: &Group<'a>, items: &mut Items<'a>) -> Result<()> {
        let place = self.place();
        if self.sees(0, "{") {
            let tokens = self.braced()?;
            Parser { tokens, ..*self }.items(group, items)
        } else if self.eat("for") {
            self.family(group, items)
        } else if self.eat("when") {
            let conditions = [group.conditions.clone(), self.separated(Self::expr)?].concat();
            self.nested(|parser| parser.item(&Group { conditions, ..*group }, items))
        } else if self.eat("priority") {
            let Some(Literal::Int(priority)) = self.literal() else { return Err(self.expected("a priority")) };
            self.nested(|parser| parser.item(&Group { priority: priority as i64, ..group.clone() }, items))
        } else if self.eat("since") {
            let Some(Token::Text(release)) = self.next() else {
                return Err(place.error("`since` takes a quoted release"));
            };
            let mut dormant = Items::default();
            let items = if self.dialect.is_dormant(release) { &mut dormant } else { items };
            self.nested(|parser| parser.item(group, items))
        } else if self.eat("opcodes") {
            let name = self.name()?;
            self.expect("=")?;
            let opcodes = self.separated(|parser| Ok((parser.place(), parser.name()?)))?;
            items.lists.push(OpcodeList { name, opcodes });
            Ok(())
        } else if self.sees(0, "def") || self.sees(0, "export") {
            self.definition(group).map(|definition| items.definitions.push(definition))
        } else if let Some(kind) = ["guard", "query", "compute", "builder"].into_iter().find(|kind| self.eat(kind)) {
            self.declaration(kind).map(|header| items.declarations.push(Declaration { header, place }))
        } else {
            items.rules.push((self.pattern()?, self.clause(place, group)?));
            Ok(())
        }
    }

    fn family(&mut self, group: &Group<'a>, items: &mut Items<'a>) -> Result<()> {
        let names = self.tuple()?;
        self.expect("in")?;
        let mut members = Vec::new();
        while !self.sees(0, "{") {
            let (place, values) = (self.place(), self.tuple()?);
            if values.len() != names.len() {
                return Err(place.error(format!("expected {} values, found {}", names.len(), values.len())));
            }
            members.push(values);
        }
        let template = self.braced()?;
        for values in members {
            let mut tokens = Vec::with_capacity(template.len());
            for (token, place) in template {
                match token {
                    Token::Word(text) | Token::Text(text) if text.contains('$') => {
                        let fill =
                            |text: String, (name, value): (&String, &String)| lex::substitute(&text, name, value);
                        lex::line(&names.iter().zip(&values).fold(token.to_string(), fill), *place, &mut tokens)?;
                    }
                    _ => tokens.push((token.clone(), *place)),
                }
            }
            Parser { tokens: &tokens, ..*self }.items(group, items)?;
        }
        Ok(())
    }

    /// A family's names or one member's values. A quoted value may hold any tokens.
    fn tuple(&mut self) -> Result<Vec<String>> {
        let value = |parser: &mut Self| {
            let sign = if parser.eat("-") { "-" } else { "" };
            let error = parser.expected("a name, a number or quoted text");
            match parser.next() {
                Some(Token::Word(text) | Token::Text(text)) => Ok(format!("{sign}{text}")),
                _ => Err(error),
            }
        };
        if self.sees(0, "(") { self.list("(", ")", value) } else { Ok(vec![value(self)?]) }
    }

    fn definition(&mut self, group: &Group<'a>) -> Result<Definition<'a>> {
        let place = self.place();
        let is_exported = self.eat("export");
        self.expect("def")?;
        let name = self.name()?;
        let named =
            self.list("(", ")", |parser| Ok((parser.name()?, parser.expect(":").and_then(|()| parser.parameter())?)))?;
        let (parameter_names, parameters) = named.into_iter().unzip();
        self.expect("->")?;
        let header = Header { name, parameters, gives: Gives::Terms(self.separated(Self::slot)?) };
        Ok(Definition { header, parameter_names, is_exported, clause: self.clause(place, group)? })
    }

    fn declaration(&mut self, kind: &str) -> Result<Header> {
        let (name, parameters) = (self.name()?, self.list("(", ")", Self::parameter)?);
        if kind != "guard" {
            self.expect("->")?;
        }
        let gives = match kind {
            "guard" => Gives::Truth,
            "query" => Gives::Variant(self.name()?),
            "compute" => self.expect("number").map(|()| Gives::Number)?,
            _ => Gives::Terms(self.separated(Self::slot)?),
        };
        Ok(Header { name, parameters, gives })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let kinds = [("number", Parameter::Number), ("value", Parameter::Value), ("opcode", Parameter::Opcode)];
        match kinds.into_iter().find(|(word, _)| self.eat(word)) {
            Some((_, kind)) => Ok(kind),
            None => self.slot().map(Parameter::Term),
        }
    }

    fn slot(&mut self) -> Result<Slot> {
        let error = self.expected("a type");
        Some(Slot::named(&self.name()?)).filter(|slot| *slot != Slot::Described).ok_or(error)
    }

    fn clause(&mut self, place: Place<'a>, group: &Group<'a>) -> Result<Clause<'a>> {
        let mut conditions = group.conditions.clone();
        if self.eat("if") {
            conditions.extend(self.separated(Self::expr)?);
        }
        self.expect("=>")?;
        let is_block = self.eat("{");
        let mut steps = Vec::new();
        while is_block && self.eat("let") {
            let names = self.separated(Self::name)?;
            self.expect("=")?;
            steps.push((names, self.expr()?));
            self.expect(";")?;
        }
        let results = self.separated(Self::expr)?;
        if is_block {
            self.expect("}")?;
        }
        Ok(Clause { place, priority: group.priority, conditions, steps, results })
    }
}

/// Patterns and expressions.
impl<'a> Parser<'a, '_> {
    fn pattern(&mut self) -> Result<Pattern> {
        let (name, shape) = match self.literal() {
            Some(literal) => (None, Shape::Literal(literal)),
            None if self.eat("#") => (Some(self.name()?), Shape::Constant),
            None => (Some(self.name()?), Shape::Any),
        };
        if self.eat("@") {
            return Ok(Pattern { name, ..self.nested(Self::pattern)? });
        }
        let stated = if self.eat(":") { self.type_set()? } else { ScalarSet::ANY };
        let (name, shape) = match name {
            Some(name) if shape == Shape::Any && self.sees_call() => (None, self.operation(name)?),
            name => (name.filter(|name| name != "_"), shape),
        };
        Ok(Pattern { name, stated, possible: stated, shape })
    }

    fn operation(&mut self, name: String) -> Result<Shape> {
        let flags = self.modifiers()?;
        let index = self.index(|parser| match parser.literal() {
            Some(Literal::Int(index)) => Ok(Index::Equal(index)),
            _ => parser.name().map(Index::Named),
        })?;
        Ok(Shape::Op { name, flags, index, operands: self.list("(", ")", Self::pattern)? })
    }

    fn type_set(&mut self) -> Result<ScalarSet> {
        let (error, name) = (self.expected("a type"), self.name()?);
        let set =
            Scalar::named(&name).map(ScalarSet::of).or(Variable::named(&name).map(|class| class.range)).ok_or(error)?;
        Ok(if self.eat("|") { set.or(self.nested(Self::type_set)?) } else { set })
    }

    fn expr(&mut self) -> Result<Expr<'a>> {
        let expr = self.binary(0)?;
        if !self.eat("is") {
            return Ok(expr);
        }
        Ok(Expr { place: expr.place, stated: None, kind: ExprKind::Is(Box::new(expr), self.name()?) })
    }

    fn binary(&mut self, level: usize) -> Result<Expr<'a>> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = Box::new(self.binary(level + 1)?);
            left = Expr { place: left.place, stated: None, kind: ExprKind::Binary(operator, Box::new(left), right) };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr<'a>> {
        let place = self.place();
        let mut kind = if let Some(literal) = self.literal() {
            ExprKind::Literal(literal)
        } else if self.eat("!") {
            ExprKind::Unary("!", Box::new(self.nested(Self::expr)?))
        } else if let Some(operator) = ["-", "~"].into_iter().find(|operator| self.eat(operator)) {
            ExprKind::Unary(operator, Box::new(self.nested(Self::unary)?))
        } else if self.eat("(") {
            let inner = self.nested(Self::expr)?;
            self.expect(")").map(|()| inner.kind)?
        } else if let Some((Token::Text(text), _)) = self.tokens.first() {
            self.next();
            ExprKind::Text(text.clone())
        } else {
            ExprKind::Name(self.name()?)
        };
        let stated = self.stated_type()?;
        if let ExprKind::Name(name) = &kind
            && self.sees_call()
        {
            let (modifiers, index) = (self.modifiers()?, self.index(Self::expr)?.map(Box::new));
            kind = ExprKind::Call(Call {
                name: name.clone(),
                modifiers,
                index,
                arguments: self.list("(", ")", Self::expr)?,
            });
        }
        Ok(Expr { place, stated: stated.or(self.stated_type()?), kind })
    }

    fn stated_type(&mut self) -> Result<Option<Scalar>> {
        if !self.eat(":") {
            return Ok(None);
        }
        let error = self.expected("one type, such as `i32`");
        Scalar::named(&self.name()?).map(Some).ok_or(error)
    }

    fn sees_call(&self) -> bool {
        self.sees(0, "(") || self.sees(0, "[") || self.sees(0, "{") && self.sees(2, "}") && self.sees(3, "(")
    }

    fn modifiers(&mut self) -> Result<Vec<String>> {
        if self.sees(0, "[") { self.list("[", "]", Self::name) } else { Ok(Vec::new()) }
    }

    fn index<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if !self.eat("{") {
            return Ok(None);
        }
        let index = self.nested(parse)?;
        self.expect("}").map(|()| Some(index))
    }
}

/// Tokens.
impl<'a, 't> Parser<'a, 't> {
    fn place(&self) -> Place<'a> {
        self.tokens.first().map_or(self.end, |(_, place)| *place)
    }

    fn next(&mut self) -> Option<&'t Token> {
        self.tokens.split_off_first().map(|(token, _)| token)
    }

    fn sees(&self, ahead: usize, text: &str) -> bool {
        match self.tokens.get(ahead) {
            Some((Token::Word(word), _)) => word == text,
            Some((Token::Symbol(symbol), _)) => *symbol == text,
            _ => false,
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.sees(0, text) && self.next().is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.tokens.first().map_or("the end".to_owned(), |(token, _)| format!("`{token}`"));
        self.place().error(format!("expected {what}, found {found}"))
    }

    fn name(&mut self) -> Result<String> {
        match self.tokens.first() {
            Some((Token::Word(word), _))
                if !word.contains('$') && !word.starts_with(|c: char| c.is_ascii_digit() || c == '.') =>
            {
                self.next();
                Ok(word.clone())
            }
            _ => Err(self.expected("a name")),
        }
    }

    fn literal(&mut self) -> Option<Literal> {
        let is_negative = self.sees(0, "-");
        let (Token::Word(word), _) = self.tokens.get(usize::from(is_negative))? else { return None };
        let literal = match lex::literal(word)? {
            Literal::Int(bits) if is_negative => Literal::Int(bits.wrapping_neg()),
            Literal::Float(number) if is_negative => Literal::Float(-number),
            Literal::Bool(_) if is_negative => return None,
            literal => literal,
        };
        self.tokens = &self.tokens[1 + usize::from(is_negative)..];
        Some(literal)
    }

    /// Takes `{ … }`, and gives what is between.
    fn braced(&mut self) -> Result<&'t [(Token, Place<'a>)]> {
        let place = self.place();
        self.expect("{")?;
        let mut depth = 1;
        let closes = |(token, _): &(Token, Place)| {
            depth += i32::from(*token == Token::Symbol("{")) - i32::from(*token == Token::Symbol("}"));
            depth == 0
        };
        let len = self.tokens.iter().position(closes).ok_or_else(|| place.error("this `{` is never closed"))?;
        let inside = &self.tokens[..len];
        self.tokens = &self.tokens[len + 1..];
        Ok(inside)
    }

    fn separated<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut all = vec![self.nested(&mut parse)?];
        while self.eat(",") {
            all.push(self.nested(&mut parse)?);
        }
        Ok(all)
    }

    fn list<T>(&mut self, open: &str, close: &str, parse: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let all = if self.sees(0, close) { Vec::new() } else { self.separated(parse)? };
        self.expect(close).map(|()| all)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.place().error(format!("this nests more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

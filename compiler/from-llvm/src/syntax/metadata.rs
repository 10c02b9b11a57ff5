//! Metadata. Tuples are kept, and debug information is passed over.

use super::lexer::TokenKind;
use super::parser::Parser;
use super::{Module, Operand};
use crate::Result;

pub(crate) enum Metadata<'a> {
    /// `!N`.
    Reference(u32),
    Tuple(Vec<Metadata<'a>>),
    Text(&'a str),
    Value(Operand),
    /// `null`, or debug information.
    Other,
}

impl<'a> Metadata<'a> {
    pub(crate) fn integer(&self) -> Option<u32> {
        if let Self::Value(operand) = self { operand.value.integer().map(|bits| bits as u32) } else { None }
    }

    pub(crate) fn text(&self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl<'a> Module<'a> {
    /// The elements of a tuple; none for anything else.
    pub(crate) fn tuple<'m>(&'m self, node: &'m Metadata<'a>) -> &'m [Metadata<'a>] {
        match node {
            Metadata::Reference(id) => self.metadata.get(id).map_or(&[], Vec::as_slice),
            Metadata::Tuple(elements) => elements,
            _ => &[],
        }
    }

    /// The tuples that `!name` lists.
    pub(crate) fn named<'m>(&'m self, name: &'m str) -> impl Iterator<Item = &'m [Metadata<'a>]> {
        let lists = self.named_metadata.iter().filter(move |(key, _)| *key == name);
        lists.flat_map(|(_, nodes)| nodes).map(|node| self.tuple(node))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let name = self.advance().text;
        self.expect(b'=')?;
        if let Metadata::Tuple(elements) = self.metadata()? {
            match name.parse() {
                Ok(number) => _ = self.module.metadata.insert(number, elements),
                Err(_) => self.module.named_metadata.push((name, elements)),
            }
        }
        Ok(())
    }

    pub(super) fn metadata(&mut self) -> Result<Metadata<'a>> {
        self.eat_word("distinct");
        if self.token.kind == TokenKind::Metadata {
            if let Ok(number) = self.advance().text.parse() {
                return Ok(Metadata::Reference(number));
            }
            self.skip_parentheses()?;
            return Ok(Metadata::Other);
        }
        if !self.eat(b'!') {
            return Ok(if self.eat_word("null") {
                Metadata::Other
            } else {
                Metadata::Value(self.nested(Self::operand)?)
            });
        }
        if !self.eat(b'{') {
            return Ok(Metadata::Text(self.take(TokenKind::String, "metadata")?));
        }
        let mut elements = Vec::new();
        self.list(b'}', |parser| parser.nested(Self::metadata).map(|element| elements.push(element)))?;
        Ok(Metadata::Tuple(elements))
    }
}

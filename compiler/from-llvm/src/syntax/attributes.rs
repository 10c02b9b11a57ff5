//! Attributes of functions and parameters.

use super::lexer::TokenKind;
use super::parser::Parser;
use super::{Module, Parameter};
use crate::Result;

/// The attributes of a function or a variable, as keys with text that may be empty.
#[derive(Default)]
pub(crate) struct Attributes<'a> {
    pairs: Vec<(&'a str, &'a str)>,
    groups: Vec<u32>,
}

impl<'a> Module<'a> {
    pub(crate) fn attribute(&self, attributes: &Attributes<'a>, key: &str) -> Option<&'a str> {
        let groups = attributes.groups.iter().filter_map(|group| self.attribute_groups.get(group));
        let mut pairs = [attributes].into_iter().chain(groups).flat_map(|attributes| &attributes.pairs);
        pairs.find(|pair| pair.0 == key).map(|pair| pair.1)
    }
}

impl<'a> Parser<'a> {
    /// Whether the attributes after a declaration or a call go on.
    pub(super) fn at_attribute(&self) -> bool {
        let may_be_one = matches!(self.token.kind, TokenKind::Word | TokenKind::Hash | TokenKind::String);
        may_be_one && !self.token.starts_line && !matches!(self.word(), "ret" | "br" | "store" | "call" | "unreachable")
    }

    pub(super) fn attribute(&mut self, attributes: &mut Attributes<'a>) -> Result<()> {
        match self.token.kind {
            TokenKind::Hash => attributes.groups.push(self.number()?),
            TokenKind::Word | TokenKind::String => {
                let key = self.advance().text;
                let text = if self.eat(b'=') { self.advance().text } else { "" };
                attributes.pairs.push((key, text));
                self.skip_parentheses()?;
            }
            _ => return self.expected("an attribute"),
        }
        Ok(())
    }

    pub(super) fn parameter_attribute(&mut self, parameter: &mut Parameter<'a>) -> Result<()> {
        if self.word() == "align" {
            parameter.align = self.alignment()?;
            return Ok(());
        }
        let word = self.advance().text;
        match word {
            "byval" | "byref" | "sret" => {
                self.expect(b'(')?;
                *if word == "sret" { &mut parameter.returns } else { &mut parameter.by_value } = Some(self.ty()?);
                return self.expect(b')');
            }
            "noalias" => parameter.no_alias = true,
            "readonly" => parameter.read_only = true,
            "writeonly" => parameter.write_only = true,
            _ if self.eat(b'=') => _ = self.advance(),
            _ => {}
        }
        self.skip_parentheses()
    }

    /// `align N` or `align(N)`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        self.advance();
        let enclosed = self.eat(b'(');
        if !self.word().parse().is_ok_and(u64::is_power_of_two) {
            return self.expected("an alignment that is a power of two");
        }
        let align = self.number::<u64>()?.min(1 << 31) as u32;
        if enclosed {
            self.expect(b')')?;
        }
        Ok(align)
    }

    /// `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        self.advance();
        self.expect(b'(')?;
        let space = self.number()?;
        self.expect(b')')?;
        Ok(space)
    }
}

//! The `#version` and `#line` directives.

use std::fmt::Write;
use std::str::FromStr;

use crate::tokens::{self, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Core,
    Compatibility,
    Es,
}

/// A version of GLSL with its profile, parsed from a name such as `450`, `330compatibility` or `310es`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version {
    pub(crate) number: u32,
    pub(crate) profile: Profile,
}

impl Version {
    /// What source without a directive is written in.
    pub(crate) const UNSTATED: Self = Self { number: 110, profile: Profile::Core };

    fn new(number: u32, profile: &str) -> Self {
        let profile = match profile {
            "es" => Profile::Es,
            "compatibility" => Profile::Compatibility,
            _ if number == 100 => Profile::Es,
            _ => Profile::Core,
        };
        Self { number, profile }
    }

    /// The version that `text` states. glslang reports a malformed directive.
    pub(crate) fn of(text: &str) -> Self {
        let stated = tokens::directives(text).find_map(|directive| {
            let mut words = tokens::code(directive.strip_prefix("version")?);
            Some(Self::new(words.next()?.parse().ok()?, words.next().unwrap_or("")))
        });
        stated.unwrap_or(Self::UNSTATED)
    }

    /// Whether it is older than `desktop` or `es`, whichever is of its kind.
    pub(crate) fn is_before(self, desktop: u32, es: u32) -> bool {
        self.number < if self.profile == Profile::Es { es } else { desktop }
    }

    /// Whether it may hold things that Vulkan GLSL has dropped.
    pub(crate) fn needs_raising(self) -> bool {
        self.profile == Profile::Compatibility || self.is_before(420, 310)
    }

    /// The line that states it.
    pub(crate) fn directive(self) -> String {
        let profile = match self.profile {
            Profile::Es if self.number > 100 => " es",
            Profile::Compatibility => " compatibility",
            _ => "",
        };
        format!("#version {}{profile}", self.number)
    }

    /// `text` with this version in place of its own, and its lines numbered as before.
    pub(crate) fn impose(self, text: &str) -> String {
        let is_other = |token: &tokens::Token<'_>| {
            token.kind != Kind::Directive || tokens::code(&token.text[1..]).next() != Some("version")
        };
        let rest: String = tokens::tokens(text).filter(is_other).map(|token| token.text).collect();
        // At first `#line` numbered its own line, and not the next.
        format!("{}\n#line {}\n{rest}", self.directive(), u8::from(!self.is_before(330, 0)))
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let (number, profile) = name.split_at(name.find(|c: char| !c.is_ascii_digit()).unwrap_or(name.len()));
        match (number.parse(), profile.trim_start()) {
            (Ok(number), profile @ ("" | "core" | "compatibility" | "es")) => Ok(Self::new(number, profile)),
            _ => Err(format!("`{name}` is no version of GLSL, as 450, 330compatibility and 310es are")),
        }
    }
}

/// Rewrites the preprocessor's output so that it lacks `#version`, and says in which file each line stands.
pub(crate) fn name_the_lines(preprocessed: &str, name: &str) -> String {
    let mut body = format!("#line 1 \"{name}\"\n");
    // The first line is our own preamble's.
    let preprocessed = preprocessed.strip_prefix(crate::glslang::PREAMBLE).unwrap_or(preprocessed);
    for line in preprocessed.lines() {
        match line.strip_prefix("#line ").and_then(|rest| rest.strip_suffix(" 0")) {
            Some(number) => _ = write!(body, "#line {number} \"{name}\""),
            None if line.starts_with("#version") => {}
            None => body.push_str(line),
        }
        body.push('\n');
    }
    body
}

//! The `#version` and `#line` directives.

use std::fmt::{self, Write};

use crate::tokens;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Core,
    Compatibility,
    Es,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) number: u32,
    pub(crate) profile: Profile,
}

impl Version {
    /// What source without a directive is written in.
    pub(crate) const UNSTATED: Self = Self { number: 110, profile: Profile::Core };

    /// The version that `text` states. glslang reports a malformed directive.
    pub(crate) fn of(text: &str) -> Self {
        let stated = tokens::directives(text).find_map(|directive| {
            let mut words = tokens::code(directive.strip_prefix("version")?);
            let number = words.next()?.parse().ok()?;
            let profile = match words.next() {
                Some("es") => Profile::Es,
                Some("compatibility") => Profile::Compatibility,
                _ if number == 100 => Profile::Es,
                _ => Profile::Core,
            };
            Some(Self { number, profile })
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
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#version {}{}", self.number, if self.profile == Profile::Es { " es" } else { "" })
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

//! Finds the varyings that have no `location`, and the resources that have no `binding`.

use crate::tokens::{self, Kind};
use crate::{Message, Severity, Stage, Unit, source_name};

/// A stage compiled alone numbers such varyings in their order, which its neighbour may not share.
pub(crate) fn warn_of_numbered_varyings(text: &str, unit: &Unit<'_>) -> Option<Message> {
    let is_varying = |word: &&str| match *word {
        "in" => unit.stage != Stage::Vertex,
        "out" => unit.stage != Stage::Fragment,
        _ => false,
    };
    let mut names = Vec::new();
    let mut first = None;
    for declaration in declarations(text) {
        let Some(storage) = declaration.outer.iter().position(is_varying) else { continue };
        let declared = declaration.outer[storage + 1..].split(|word| *word == ",").filter_map(|words| words.last());
        let before = names.len();
        if !declaration.has_location && !declaration.outer.iter().any(|word| word.starts_with("gl_")) {
            names.extend(declared.map(|name| format!("`{}`", source_name(name))));
        }
        if names.len() > before && first.is_none() {
            first = declaration.place;
        }
    }
    if names.is_empty() {
        return None;
    }
    let text = format!(
        "varyings without a location were numbered for this stage alone: {}; \
         link the stages to match them by name, or give each a `layout(location = N)`",
        names.join(", ")
    );
    let (file, line) = first.map_or((unit.name, None), |(file, line)| (file, Some(line)));
    Some(Message { severity: Severity::Warning, ..Message::error(file, line, text) })
}

/// Whether nothing of a stage's interface is left to be matched with another stage by name.
pub(crate) fn are_all_numbered(text: &str) -> bool {
    declarations(text).iter().all(|declaration| {
        let storage = declaration.outer.iter().position(|word| matches!(*word, "in" | "out" | "uniform" | "buffer"));
        match storage.map(|place| &declaration.outer[place..]) {
            None | Some([_]) => true,
            Some(["in" | "out", rest @ ..]) => declaration.has_location || rest.iter().any(|it| it.starts_with("gl_")),
            Some(_) => declaration.has_binding,
        }
    })
}

#[derive(Default)]
struct Declaration<'a> {
    /// The words and commas outside all brackets.
    outer: Vec<&'a str>,
    has_location: bool,
    /// It has a binding, or is a block of push constants.
    has_binding: bool,
    place: Option<(&'a str, u32)>,
}

/// The declarations at file scope of preprocessed text.
fn declarations(text: &str) -> Vec<Declaration<'_>> {
    let (mut all, mut current) = (Vec::new(), Declaration::default());
    let (mut file, mut line) = (None, 1u32);
    let (mut depth, mut previous, mut in_function) = (0u32, "", false);
    for token in tokens::tokens(text) {
        match (token.kind, token.text) {
            (Kind::Blank, blank) => line = line.wrapping_add(blank.matches('\n').count() as u32),
            (Kind::Directive, directive) => {
                if let Some(rest) = directive.strip_prefix("#line ") {
                    let (number, name) = rest.split_once(' ').unwrap_or((rest, ""));
                    line = number.parse().map_or(line, |next: u32| next.wrapping_sub(1));
                    file = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).or(file);
                }
            }
            (_, "(" | "[" | "{") => {
                in_function |= depth == 0 && token.text == "{" && previous == ")";
                depth += 1;
            }
            (_, ")" | "]" | "}") => {
                depth = depth.saturating_sub(1);
                if depth == 0 && std::mem::take(&mut in_function) {
                    current = Declaration::default();
                }
            }
            (_, ";") if depth == 0 => all.push(std::mem::take(&mut current)),
            (_, "=") if previous == "location" => current.has_location = true,
            (_, "=") if previous == "binding" && depth > 0 => current.has_binding = true,
            (_, "push_constant") if depth > 0 => current.has_binding = true,
            (Kind::Word, _) | (_, ",") if depth == 0 => {
                current.place = current.place.or(file.map(|file| (file, line)));
                current.outer.push(token.text);
            }
            _ => {}
        }
        if matches!(token.kind, Kind::Word | Kind::Mark) {
            previous = token.text;
        }
    }
    all
}

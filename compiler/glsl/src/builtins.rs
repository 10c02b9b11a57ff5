//! Spares glslang the built-in functions that no shader names.
//!
//! Before its first shader of each version, glslang parses some ten thousand prototypes into a table, which takes far
//! longer than the shader does. A program that routes that text through [`trim_builtins`] gets tables of the functions
//! named so far. When a later shader names another, the tables are thrown away and built again.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use crate::glslang;

/// After so many, a process is compiling enough shaders for whole tables to pay.
const MAX_REBUILDS: u32 = 6;
/// glslang itself turns operations on atomic counters into calls of this.
const ALWAYS_KEPT: &str = "atomicAdd";

struct Names {
    /// The words of every shader so far.
    wanted: BTreeSet<String>,
    /// The functions that some table lacks.
    dropped: BTreeSet<String>,
    rebuilds: u32,
}

/// `None` while the tables are whole.
static NAMES: Mutex<Option<Names>> = Mutex::new(None);
/// Read while glslang uses its tables, and written to throw them away.
static TABLES: RwLock<()> = RwLock::new(());

fn names() -> MutexGuard<'static, Option<Names>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Promises that glslang's built-in declarations pass through [`trim_builtins`]. Call it before compiling anything.
pub fn expect_trimming() {
    *names() = Some(Names { wanted: BTreeSet::new(), dropped: BTreeSet::new(), rebuilds: 0 });
}

/// glslang's built-in declarations without the functions that are not wanted, or `None` to keep them all.
pub fn trim_builtins(declarations: &str) -> Option<String> {
    let mut names = names();
    let Names { wanted, dropped, .. } = names.as_mut()?;
    let (mut kept, mut last) = (String::new(), ("", true));
    for declaration in declarations.split_inclusive(';') {
        let name = function_name(declaration).unwrap_or(ALWAYS_KEPT);
        // Overloads stand together.
        if name != last.0 {
            last = (name, name == ALWAYS_KEPT || wanted.contains(name));
            if !last.1 && !dropped.contains(name) {
                dropped.insert(name.to_owned());
            }
        }
        // glslang refuses an empty text.
        if last.1 || kept.is_empty() {
            kept.push_str(declaration);
        }
    }
    Some(kept)
}

/// The name in a declaration that is nothing but `TYPE NAME(PARAMETERS);`.
fn function_name(declaration: &str) -> Option<&str> {
    let (head, _) = declaration.strip_suffix(';')?.trim_ascii_end().strip_suffix(')')?.split_once('(')?;
    let is_plain = head.bytes().all(|byte| is_in_word(byte.into()) || byte.is_ascii_whitespace());
    let mut words = head.split_ascii_whitespace();
    words.next_back().filter(|_| is_plain && words.next().is_some())
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// While the result lives, glslang knows every built-in function that `texts` name.
pub(crate) fn provide<'a>(texts: impl IntoIterator<Item = &'a str>) -> RwLockReadGuard<'static, ()> {
    let is_stale = |names: &Names| !names.dropped.is_disjoint(&names.wanted);
    let must_rebuild = names().as_mut().is_some_and(|names| {
        for word in texts.into_iter().flat_map(|text| text.split(|c| !is_in_word(c))) {
            if word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !names.wanted.contains(word) {
                names.wanted.insert(word.to_owned());
            }
        }
        is_stale(names)
    });
    if must_rebuild {
        let alone = TABLES.write().unwrap_or_else(PoisonError::into_inner);
        let mut names = names();
        if let Some(stale) = names.as_mut().filter(|names| is_stale(names)) {
            glslang::forget_builtins(&alone);
            stale.dropped.clear();
            stale.rebuilds += 1;
        }
        names.take_if(|names| names.rebuilds == MAX_REBUILDS);
    }
    TABLES.read().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn only_prototypes_have_names() {
    assert_eq!(function_name("\nhighp vec2  modf(vec2, out vec2);"), Some("modf"));
    assert_eq!(function_name("void barrier( ) ;"), Some("barrier"));
    for other in ["const ivec3 size = ivec3(1,1,1);", "layout(binding = 0) in vec4 x;", "struct S { void f();", "\n"] {
        assert_eq!(function_name(other), None);
    }
}

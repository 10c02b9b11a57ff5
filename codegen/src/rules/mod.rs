//! The rule compiler. docs/rules.md describes the language.
//!
//! A folder of rules is parsed (`parse`), each rule is typed and turned into Rust (`pattern`, `body`), the rules
//! of each root operation are put in order (`order`), and the whole becomes one file (`set`).

mod body;
mod condition;
mod dialect;
mod lex;
mod order;
mod parse;
mod pattern;
mod set;
mod syntax;
mod types;

use std::path::Path;

use crate::{Error, File, Model, Output, Result, Source};
use dialect::Dialect;

/// A folder of rules, and the file that it becomes.
struct Folder {
    name: &'static str,
    output: &'static str,
    dialect: for<'a> fn(&'a Model) -> Box<dyn Dialect + 'a>,
}

const FOLDERS: &[Folder] = &[
    Folder { name: "simplify", output: "compiler/opt/src/generated/simplify.rs", dialect: dialect::ir },
    Folder { name: "expand", output: "compiler/opt/src/generated/expand.rs", dialect: dialect::ir },
    Folder { name: "spirv", output: "compiler/to-spirv/src/generated/select.rs", dialect: dialect::spirv },
    Folder { name: "amd", output: "compiler/to-amd/src/generated/select.rs", dialect: dialect::amd },
    Folder { name: "terascale", output: "compiler/to-terascale/src/generated/select.rs", dialect: dialect::terascale },
];

/// The text of every folder of rules.
#[derive(Debug, Default)]
pub struct Rules {
    folders: Vec<Vec<Source>>,
}

/// What one rule, or one clause of a `def`, can do.
#[derive(Debug)]
#[non_exhaustive]
pub struct Survey {
    /// The name of its folder, such as `amd`.
    pub folder: &'static str,
    /// Its file.
    pub file: String,
    /// Its line, which the members of a family share.
    pub line: usize,
    /// For an AMD rule, one bit for each processor that it admits.
    pub targets: u128,
    /// The instructions, `def`s and methods that it names.
    pub names: Vec<String>,
}

impl Rules {
    /// Every rule that is awake.
    pub fn survey(&self, model: &Model) -> Result<Vec<Survey>> {
        let mut all = Vec::new();
        for (folder, sources) in FOLDERS.iter().zip(&self.folders) {
            let (dialect, mut items) = ((folder.dialect)(model), syntax::Items::default());
            sources.iter().try_for_each(|source| parse::file(source, &*dialect, &mut items))?;
            for (place, targets, names) in set::survey(&items, &model.ir, &*dialect)? {
                let (file, line) = (place.file.display().to_string(), place.line);
                all.push(Survey { folder: folder.name, file, line, targets: targets.0, names });
            }
        }
        Ok(all)
    }

    /// Reads `grammars/rules` under `root`.
    pub fn read(root: &Path) -> Result<Self> {
        let read = |folder: &Folder| {
            let path = format!("grammars/rules/{}", folder.name);
            if root.join(&path).is_dir() { Source::read_all(root, &path, ".rules") } else { Ok(Vec::new()) }
        };
        Ok(Self { folders: FOLDERS.iter().map(read).collect::<Result<_>>()? })
    }

    /// Checks the rules against the rest of the model, and adds their Rust to `output`.
    pub fn emit(&self, model: &Model, output: &mut Output) -> Result<()> {
        for (folder, sources) in FOLDERS.iter().zip(&self.folders).filter(|(_, sources)| !sources.is_empty()) {
            output.add(compile(folder.name, sources, model)?);
        }
        Ok(())
    }
}

/// Compiles `sources` as if they were the folder of this name.
pub fn compile(folder: &str, sources: &[Source], model: &Model) -> Result<File> {
    let known = FOLDERS.iter().find(|known| known.name == folder);
    let folder = known.ok_or_else(|| Error::in_file(folder, "not a folder of rules"))?;
    let dialect = (folder.dialect)(model);
    let mut items = syntax::Items::default();
    for source in sources {
        parse::file(source, &*dialect, &mut items)?;
    }
    let mut file = File::new(folder.output, &format!("grammars/rules/{}", folder.name));
    file.unwrapped_items(set::compile(&items, &model.ir, &*dialect)?)?;
    Ok(file)
}

//! Made-up releases through import and regen, on a copy of the grammars. `cargo xtask crosscheck updates --full` goes
//! on to build what they generate.

#[path = "../updates/made_up.rs"]
mod made_up;

use std::path::{Path, PathBuf};

use made_up::{AMD_RELEASE, Outcome, SPIRV_RELEASE, add_row, edit_core, find};
use opsmith_codegen::update::Update;
use opsmith_codegen::{Model, Output, Source, amd, spirv};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A copy of what import reads, and a folder for a release beside it.
struct Tree(TempDir);

impl Tree {
    fn new() -> Outcome<Self> {
        let tree = Self(tempfile::tempdir()?);
        for folder in ["grammars", "compiler/spirv/src/generated", "compiler/isa/src/generated"] {
            made_up::copy(&Path::new("..").join(folder), &tree.path(folder))?;
        }
        Ok(tree)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn import_spirv(&self) -> opsmith_codegen::Result<Update> {
        spirv::Import::gather(&self.path("release"), Some(SPIRV_RELEASE))?.update(self.0.path())
    }

    fn generated(&self) -> Outcome<String> {
        Ok(Model::read(self.0.path())?.emit()?.files().map(|(_, text)| text).collect())
    }

    /// Compares a report with its expectation, without what depends on the release in the tree.
    fn expect(&self, name: &str, update: &Update, text: &str) -> Outcome {
        let text = text
            .replace(update.report.from.as_deref().unwrap_or("?"), "OLD")
            .replace(&*self.0.path().to_string_lossy(), "");
        let is_place = |word: &str| word.contains("grammar.json:");
        let words = text.split(' ').map(|word| if is_place(word) { "FILE:LINE:" } else { word });
        let expectation = Path::new("updates").join(name);
        Ok(opsmith_tests::expect(&expectation, &words.collect::<Vec<_>>().join(" "))
            .map_err(|error| error.to_string())?)
    }
}

#[test]
fn a_made_up_spirv_release_needs_only_its_import_name() -> Outcome {
    let tree = Tree::new()?;
    made_up::spirv_release(Path::new(".."), &tree.path("release"))?;
    let before = std::fs::read(tree.path("grammars/spirv/khronos/release.json"))?;
    let mut update = tree.import_spirv()?;
    assert_eq!(std::fs::read(tree.path("grammars/spirv/khronos/release.json"))?, before, "only `write` may write");
    update.write(tree.0.path())?;
    tree.expect("spirv/added.md", &update, &update.report.to_markdown())?;

    assert!(spirv::Model::read(tree.0.path()).unwrap_err().to_string().contains("import name"));
    add_row(&tree.path("grammars/spirv/sets.json"), "sets", made_up::SET_ROW)?;
    let mut output = Output::default();
    spirv::Model::read(tree.0.path())?.emit(&mut output)?;
    let rust: String = output.files().map(|(_, text)| text).collect();
    for name in ["\nBlendMADEUP = 60001,", "3DBlendMADEUP = 60000,", "r#match", "made_up_twice"] {
        assert!(rust.contains(name), "{name} was not generated");
    }

    let vendored = tree.path("grammars/spirv/khronos/extinst.madeup.grammar.json");
    std::fs::write(&vendored, std::fs::read_to_string(&vendored)? + "\n")?;
    assert!(spirv::Model::read(tree.0.path()).unwrap_err().to_string().contains("edited"));
    Ok(())
}

#[test]
fn the_proposed_rows_keep_every_public_name() -> Outcome {
    let tree = Tree::new()?;
    made_up::copy(&tree.path("grammars/spirv/khronos"), &tree.path("release"))?;
    edit_core(&tree.path("release"), |core| {
        let instructions = &mut core["instructions"];
        find(instructions, "opname", "OpCaptureEventProfilingInfo")?["opname"] = json!("OpCaptureProfile");
        find(instructions, "opname", "OpRetainEvent")?["operands"]
            .as_array_mut()?
            .push(json!({"kind": "IdRef", "name": "Count"}));
        find(instructions, "opname", "OpReleaseEvent")?["operands"]
            .as_array_mut()?
            .push(json!({"kind": "IdRef", "quantifier": "?"}));
        find(instructions, "opname", "OpIsValidEvent")?["opcode"] = json!(60002);
        let languages = &mut find(&mut core["operand_kinds"], "kind", "SourceLanguage")?["enumerants"];
        find(languages, "enumerant", "HERO_C")?["enumerant"] = json!("HeroC");
        Some(())
    })?;
    let update = tree.import_spirv()?;
    tree.expect("spirv/changed.txt", &update, &update.report.to_text())?;
    for task in &update.report.tasks {
        add_row(
            &tree.path(task.file.as_ref().ok_or("no file")?),
            "corrections",
            task.entry.as_ref().ok_or("no entry")?,
        )?;
    }
    let report = tree.import_spirv()?.report;
    assert_eq!((report.breaks, report.tasks), (vec![], vec![]));
    Ok(())
}

#[test]
fn a_bad_grammar_is_refused_with_its_line() -> Outcome {
    let tree = Tree::new()?;
    made_up::copy(&tree.path("grammars/spirv/khronos"), &tree.path("release"))?;
    for (text, cause) in [
        ("{\"instructions\": [\n{\"opname\": \"A\", \"opc", "EOF"),
        ("{\"instructions\": [\n{\"opname\": \"A\", \"opcode\": \"one\"}]}", "one"),
        (
            "{\"instructions\": [\n{\"opname\": \"A\", \"opcode\": 1, \"operands\": [{\"kind\": \"Nowhere\"}]}]}",
            "Nowhere",
        ),
        (
            "{\"instructions\": [{\"opname\": \"A\", \"opcode\": 1},\n{\"opname\": \"B\", \"opcode\": 1, \"operands\": [{\"kind\": \"IdRef\"}]}]}",
            "A",
        ),
    ] {
        std::fs::write(tree.path("release/extinst.bad.grammar.json"), text)?;
        let error = tree.import_spirv().unwrap_err().to_string();
        assert!(
            error.split_once("extinst.bad.grammar.json:2: ").is_some_and(|(_, said)| said.contains(cause)),
            "{error}"
        );
    }
    Ok(())
}

/// The tables in the tree, with rows added as if LLVM had a gfx1109 with a `v_made_up_b32`, at `opcode`.
fn amd_release(tree: &Tree, opcode: u32) -> Outcome<Output> {
    let (folder, mut output) = ("grammars/amd/llvm", Output::default());
    for entry in std::fs::read_dir(tree.path(folder))? {
        let name = entry?.file_name().display().to_string();
        let mut text = std::fs::read_to_string(tree.path(folder).join(&name))?;
        let row_with = |marks: &[&str]| -> Outcome<Value> {
            let line = text.lines().find(|line| marks.iter().all(|mark| line.contains(mark))).ok_or("no such row")?;
            Ok(serde_json::from_str(line.trim_end_matches(','))?)
        };
        let row = match name.as_str() {
            "features.json" => json!(["made-up-insts", "", "Has \"made-up\" instructions */"]),
            "conditions.json" => json!(["c-made-up", "made-up-insts"]),
            "opcodes.json" => json!({"name": "v_made_up_b32"}),
            "processors.json" => json!([
                "gfx1109",
                [],
                format!("{} made-up-insts", row_with(&["[\"gfx1103\""])?[2].as_str().unwrap_or(""))
            ]),
            "instructions.json" => {
                let like = row_with(&["[\"v_xor3_b32\"", "\"d6400000\""])?;
                json!([
                    "v_made_up_b32",
                    "v_made_up_b32",
                    format!("{:x}", 0xd400_0000 | opcode << 16),
                    "c-made-up",
                    like[4],
                    like[5],
                    like[6]
                ])
            }
            "release.json" => {
                text = json!({"format": 1, "release": AMD_RELEASE, "origin": "made up", "sha256": "", "files": {}})
                    .to_string();
                Value::Null
            }
            _ => Value::Null,
        };
        output.add_text(
            format!("{folder}/{name}"),
            if row.is_null() { text } else { text.replace("\n]}", &format!(",\n{row}\n]}}")) },
        );
    }
    Ok(output)
}

#[test]
fn a_made_up_amd_processor_and_instruction_reach_the_selector() -> Outcome {
    let tree = Tree::new()?;
    let mut update = amd::update(tree.0.path(), &amd_release(&tree, 0x2f0)?)?;
    update.write(tree.0.path())?;
    tree.expect("amd/added.json", &update, &update.report.to_json())?;
    add_row(&tree.path("grammars/amd/overlays/processors.json"), "rows", made_up::PROCESSOR_ROW)?;
    std::fs::copy("updates/amd/made-up.rules", tree.path("grammars/rules/amd/made-up.rules"))?;
    let rust = tree.generated()?;
    assert!(rust.contains("\"gfx1109\"") && rust.contains("made-up.rules:") && rust.contains("Opcode::VMadeUpB32"));
    Ok(())
}

#[test]
fn a_terascale_import_keeps_the_licences() -> Outcome {
    let (tree, folder) = (Tree::new()?, "grammars/terascale/imported");
    let columns = "unit name sources r600 r700 evergreen cayman slots_r600 slots_r700 slots_evergreen slots_cayman";
    let list =
        Source::new("list.tsv", format!("{columns}\nalu ADD 2 0x0 0x0 0x0 0x0 any any any any").replace(' ', "\t"));
    let records = "def FeatureR600 {\t// SubtargetFeature\n  string Name = \"r600\";\n}\n";
    amd::import_terascale(tree.0.path(), &list, Path::new("records"), records.as_bytes(), AMD_RELEASE)?
        .write(tree.0.path())?;
    assert!(std::fs::read_to_string(tree.path(folder).join("release.json"))?.contains(AMD_RELEASE));
    assert!(["LICENSE-LLVM", "LICENSE-MESA"].iter().all(|name| tree.path(folder).join(name).is_file()));
    Ok(())
}

#[test]
fn two_amd_instructions_with_one_encoding_are_refused() -> Outcome {
    let tree = Tree::new()?;
    let error = amd::update(tree.0.path(), &amd_release(&tree, 0x240)?).unwrap_err().to_string();
    assert!(["instructions.json:", "v_made_up_b32", "v_xor3_b32"].iter().all(|part| error.contains(part)), "{error}");
    Ok(())
}

#[test]
fn a_new_processors_own_name_for_an_old_opcode_is_reported() -> Outcome {
    let (tree, mut renamed) = (Tree::new()?, Output::default());
    for (path, text) in amd_release(&tree, 0x240)?.files() {
        let text = text.replace(r#"["v_made_up_b32","v_made_up_b32""#, r#"["v_xor3_b32","v_made_up_b32""#);
        renamed.add_text(path, text.replace(",\n{\"name\":\"v_made_up_b32\"}", ""));
    }
    let changes = amd::update(tree.0.path(), &renamed)?.report.changes;
    let said: Vec<_> =
        changes.iter().filter(|it| it.subject == "instruction").map(|it| (&*it.name, &*it.detail)).collect();
    assert_eq!(said, [("v_xor3_b32", "on gfx1109, it is now called v_made_up_b32")]);
    Ok(())
}

//! Imports of real and made-up releases, in a scratch copy of the checkout. Each report is compared with a diff that
//! is made here from the raw inputs, with none of the generator's code.

mod checkout;
pub(crate) mod inputs;
#[path = "../../../updates/made_up.rs"]
mod made_up;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context as _, Result, anyhow, ensure};
use opsmith_harness::{Context, root};
use serde_json::Value;

use checkout::Checkout;

const SPIRV_RELEASES: [&str; 3] = ["1.3.239.0", "1.4.335.0", "1.4.350.0"];
const LLVM_RELEASES: [&str; 2] = ["19.1.7", "22.1.8"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The changes of a report that have this subject and one of these differences.
fn changes<'r>(report: &'r Value, subject: &'r str, differences: &'r [&str]) -> impl Iterator<Item = &'r Value> {
    list(&report["changes"])
        .iter()
        .filter(move |it| it["subject"] == subject && differences.contains(&text(&it["difference"])))
}

fn agree(what: &str, reported: BTreeSet<String>, found: BTreeSet<String>) -> Result<()> {
    let only = |a: &BTreeSet<String>, b| a.difference(b).take(10).cloned().collect::<Vec<_>>();
    ensure!(
        reported == found,
        "{what}: only in the report {:?}; only in the diff {:?}",
        only(&reported, &found),
        only(&found, &reported)
    );
    println!("  {what}: {} in both", found.len());
    Ok(())
}

/// The numbered things of a core grammar, by kind and number: all their names, and the kinds of their operands.
type Numbered = BTreeMap<(String, u64), (BTreeSet<String>, Vec<String>)>;

fn numbered(folder: &Path) -> Result<Numbered> {
    let core: Value = serde_json::from_slice(&std::fs::read(folder.join("spirv.core.grammar.json"))?)?;
    let instructions = list(&core["instructions"]).iter().map(|it| ("", it, ["opname", "opcode", "operands"]));
    let enumerants = list(&core["operand_kinds"]).iter().flat_map(|kind| {
        list(&kind["enumerants"]).iter().map(|it| (text(&kind["kind"]), it, ["enumerant", "value", "parameters"]))
    });
    let mut all = Numbered::new();
    for (kind, item, [name, number, operands]) in instructions.chain(enumerants) {
        let spelled = text(&item[number]);
        let parsed = spelled.strip_prefix("0x").map_or(spelled.parse(), |digits| u64::from_str_radix(digits, 16)).ok();
        let entry = all.entry((kind.to_owned(), item[number].as_u64().or(parsed).context("no number")?)).or_default();
        entry.0.extend(list(&item["aliases"]).iter().chain([&item[name]]).map(|name| text(name).to_owned()));
        entry.1 = list(&item[operands])
            .iter()
            .map(|it| format!("{}{}", text(&it["kind"]), text(&it["quantifier"])))
            .collect();
    }
    Ok(all)
}

fn check_spirv_report(report: &Value, old: &Path, new: &Path) -> Result<()> {
    let (old, new) = (numbered(old)?, numbered(new)?);
    // A new kind is reported as a whole, and an extended set's things are not in the core grammar.
    let is_common = |kind: &str| [&old, &new].iter().all(|side| side.keys().any(|key| key.0 == kind));
    let reported = |differences: &[&str], side: &Numbered, keep: fn(&str) -> bool| {
        let all = changes(report, "instruction", differences).chain(changes(report, "enumerant", differences));
        let key = |it: &Value| {
            side.iter().find(|(key, item)| key.0 == it["scope"] && item.0.contains(text(&it["name"]))).map(|it| it.0)
        };
        all.filter(|it| keep(text(&it["detail"])))
            .filter_map(key)
            .map(|key| format!("{key:?}"))
            .collect::<BTreeSet<_>>()
    };
    let only_in = |a: &Numbered, b: &Numbered| {
        a.keys().filter(|key| is_common(&key.0) && !b.contains_key(key)).map(|key| format!("{key:?}")).collect()
    };
    agree("numbers that came", reported(&["added", "renumbered"], &new, |_| true), only_in(&new, &old))?;
    agree("numbers that went", reported(&["removed", "renumbered"], &old, |_| true), only_in(&old, &new))?;
    let both = || old.iter().filter_map(|(key, before)| Some((format!("{key:?}"), before, new.get(key)?)));
    let renamed = both().filter(|(_, a, b)| a.0 != b.0).map(|it| it.0).collect::<BTreeSet<_>>();
    let mut said =
        reported(&["renamed", "changed"], &new, |detail| detail.starts_with("was ") || detail.starts_with("aliases"));
    // Which of an item's names comes first is not in this diff.
    said.retain(|key| both().any(|(other, a, b)| other == *key && a.0 != b.0));
    agree("other names", said, renamed)?;
    let changed =
        reported(&["changed"], &new, |detail| detail.starts_with("operands") || detail.starts_with("parameters"));
    let retyped = both().filter(|(_, a, b)| a.1 != b.1).map(|it| it.0).collect::<BTreeSet<_>>();
    // The report also counts an operand's new name.
    agree("other kinds of operands", changed.intersection(&retyped).cloned().collect(), retyped)
}

pub(crate) fn spirv(context: &Context) -> Result<()> {
    let folders = SPIRV_RELEASES.map(|release| context.shared(format!("upstream/spirv-headers-{release}")));
    let (folders, checkout) = (folders.into_iter().collect::<Result<Vec<_>>>()?, Checkout::new(context)?);
    let mut previous = root().join("grammars/spirv/khronos");
    for (release, folder) in SPIRV_RELEASES.into_iter().zip(folders) {
        check_spirv_report(&checkout.update("spirv", &folder, release, || Ok(()))?, &previous, &folder)?;
        previous = folder;
        if context.full {
            checkout.round_trip("spirv")?;
        }
        if context.full && release != SPIRV_RELEASES[0] {
            checkout.cargo("build --workspace")?;
            println!("  the workspace builds");
        }
    }
    checkout.check_unchanged()
}

/// Calls `each` with the text of every record of a compressed file, and first with all that comes before them.
fn each_record(context: &Context, path: &Path, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut zstd = context.tool("zstd")?.arg("-dc").arg(path).stdout(Stdio::piped()).spawn()?;
    let (mut input, mut record) = (BufReader::new(zstd.stdout.take().context("no pipe")?), String::new());
    while input.read_line(&mut record)? > 0 {
        if record.ends_with("\n}\n") {
            each(&record)?;
            record.clear();
        }
    }
    ensure!(zstd.wait()?.success(), "zstd failed");
    Ok(())
}

/// The names of the processors and of the features, and the mnemonics, in a file of records.
fn names_in_records(context: &Context, path: &Path) -> Result<[BTreeSet<String>; 3]> {
    let mut names: [BTreeSet<String>; 3] = Default::default();
    each_record(context, path, |record| {
        let Some(header) = record.lines().next().filter(|header| header.starts_with("def ")) else { return Ok(()) };
        let field = |name: &str| {
            record.split_once(&format!(" {name} = ")).and_then(|(_, rest)| rest.lines().next()).unwrap_or("")
        };
        let word = |name: &str| {
            field(name).trim_start_matches(['"', ' ']).split(['"', ' ', '$', '{']).next().unwrap_or("").to_lowercase()
        };
        let is = |class: &str| header.split(' ').any(|word| word == class);
        if is("ProcessorModel") {
            names[0].extend(Some(word("Name")).filter(|name| name.starts_with("gfx")));
        } else if is("SubtargetFeature") {
            names[1].extend(Some(word("Name")).filter(|name| !name.is_empty()));
        } else if is("InstSI")
            && field("isPseudo") == "0;"
            && field("isCodeGenOnly") == "0;"
            && !field("Inst").is_empty()
        {
            let name = word("AsmString");
            let bare = ["_dpp", "_sdwa", "_e32", "_e64"]
                .iter()
                .fold(name.as_str(), |name, suffix| name.trim_end_matches(suffix));
            names[2].insert(bare.to_owned());
        }
        Ok(())
    })?;
    Ok(names)
}

pub(crate) fn amd(context: &Context) -> Result<()> {
    let [old, new] = LLVM_RELEASES.map(|release| context.shared(format!("upstream/llvm-{release}-AMDGPU.records.zst")));
    let (old, new, checkout) = (old?, new?, Checkout::new(context)?);
    checkout.update("amd", &old, LLVM_RELEASES[0], || Ok(()))?;
    if context.full {
        checkout.round_trip("isa")?;
    }
    let report = checkout.update("amd", &new, LLVM_RELEASES[1], || Ok(()))?;
    if context.full {
        checkout.round_trip("isa")?;
    }
    let (old, new) = (names_in_records(context, &old)?, names_in_records(context, &new)?);
    for (index, subject) in ["processor", "feature"].into_iter().enumerate() {
        for (difference, a, b) in [("added", &new, &old), ("removed", &old, &new)] {
            let reported =
                changes(&report, subject, &[difference]).map(|it| text(&it["name"]).to_lowercase()).collect();
            agree(&format!("{subject}s {difference}"), reported, a[index].difference(&b[index]).cloned().collect())?;
        }
    }
    let all = changes(&report, "instruction", &["added", "removed", "renamed", "changed"]);
    let words = all.flat_map(|it| [text(&it["name"]), text(&it["detail"])]).flat_map(|it| it.split([' ', ',', ';']));
    let said: BTreeSet<_> = words
        .map(|word| {
            ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(word, |word, end| word.trim_end_matches(end)).to_owned()
        })
        .collect();
    let mnemonics: BTreeSet<_> = old[2].symmetric_difference(&new[2]).cloned().collect();
    agree("mnemonics that came or went", said.intersection(&mnemonics).cloned().collect(), mnemonics)?;
    checkout.check_unchanged()
}

/// Writes the newest records, with a processor like gfx1103 that has an instruction like `v_xor3_b32` more.
fn made_up_records(context: &Context, to: &Path) -> Result<()> {
    let mut file = std::io::BufWriter::new(std::fs::File::create(to)?);
    each_record(
        context,
        &context.shared(format!("upstream/llvm-{}-AMDGPU.records.zst", LLVM_RELEASES[1]))?,
        |record| {
            file.write_all(record.as_bytes())?;
            if record.starts_with("def V_XOR3_B32_e64_gfx11 ") {
                let renamed = record
                    .replace("XOR3", "MADE_UP")
                    .replace("xor3", "made_up")
                    .replace("isGFX10Plus,", "HasMadeUpInsts,");
                // The format's bits, and then the opcode: 0x240 becomes 0x2f0.
                file.write_all(
                    renamed
                        .replace("1, 1, 0, 1, 0, 1, 1, 0, 0, 1, 0, 0, 0,", "1, 1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 0,")
                        .as_bytes(),
                )?;
            } else if record.contains(" Name = \"gfx1103\";") {
                let copy = record.replace("def anonymous_", "def anonymous_99").replace("gfx1103", "gfx1109");
                file.write_all(copy.replace("> Features = [", "> Features = [FeatureMadeUpInsts, ").as_bytes())?;
            }
            Ok(())
        },
    )?;
    Ok(file.write_all(&std::fs::read(root().join("tests/updates/amd/made-up.records"))?)?)
}

/// Both made-up releases, through to what the rebuilt command does with them.
pub(crate) fn made_up(context: &Context) -> Result<()> {
    if !context.full {
        return Err(opsmith_harness::Skipped("it rebuilds opsmith, so it needs --full".into()).into());
    }
    let (checkout, release, records) =
        (Checkout::new(context)?, context.scratch("release"), context.scratch("records"));
    let at = |path: &str| checkout.path.join(path);
    made_up::spirv_release(root(), &release).map_err(|error| anyhow!(error))?;
    checkout.update("spirv", &release, made_up::SPIRV_RELEASE, || {
        made_up::add_row(&at("grammars/spirv/sets.json"), "sets", made_up::SET_ROW)
    })?;
    made_up_records(context, &records)?;
    checkout.update("amd", &records, made_up::AMD_RELEASE, || {
        std::fs::copy(at("tests/updates/amd/made-up.rules"), at("grammars/rules/amd/made-up.rules"))?;
        made_up::add_row(&at("grammars/amd/overlays/processors.json"), "rows", made_up::PROCESSOR_ROW)
    })?;

    let opsmith =
        |arguments: &str| checkout.cargo(&format!("run --package opsmith --no-default-features -- {arguments}"));
    opsmith("as tests/updates/spirv/made-up.spvasm -o made-up.spv")?;
    let printed = opsmith("dis made-up.spv --raw-id --no-header --no-indent")?;
    ensure!(printed == std::fs::read_to_string(at("tests/updates/spirv/made-up.spvasm"))?, "it prints as\n{printed}");
    ensure!(opsmith("explain OpBlendMADEUP")?.contains("3DBlendMADEUP"), "`explain` lacks the capability");
    let compiled = opsmith("compile made-up.spv --target vulkan1.3 --emit asm -o -")?;
    ensure!(
        ["OpBlendMADEUP", "Twice", "SPV_MADEUP_blend"].iter().all(|name| compiled.contains(name)),
        "it compiles to\n{compiled}"
    );
    println!("the made-up SPIR-V is assembled, printed, explained and compiled");
    for (processor, is_expected) in [("gfx1109", true), ("gfx1103", false)] {
        let code = opsmith(&format!("compile tests/updates/amd/made-up.ll --target {processor} --emit asm -o -"))?;
        ensure!(code.contains("v_made_up_b32") == is_expected, "for {processor} it compiles to\n{code}");
    }
    println!("the made-up AMD instruction is emitted for gfx1109, and for no other");
    Ok(())
}

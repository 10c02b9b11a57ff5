//! Each form in which import takes LLVM's records, those forms cut short, and an import that is killed.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, output, root};

use super::checkout::{Checkout, Contents, contents, differences};

/// What the tree's `LLVMVersion.cmake` says.
const RELEASE: &str = "22.9.1";

pub(crate) fn run(context: &Context) -> Result<()> {
    let (checkout, tree) = (Checkout::new(context)?, root().join("tests/updates/amd/llvm-project"));
    let tblgen = context.tool("llvm-tblgen-22")?.get_program().to_owned();
    let report = output(checkout.xtask()?.args(["import", "amd"]).arg(&tree).arg("--tblgen").arg(&tblgen))?;
    let report = String::from_utf8(report)?;
    ensure!(report.contains("s_doze") && report.contains(RELEASE), "the source tree's report is\n{report}");
    let imported = contents(&checkout.path)?;
    println!("a source tree is imported");

    let mut print = context.tool("llvm-tblgen-22")?;
    print.current_dir(tree.join("llvm")).args(["--print-records", "-I", "include", "lib/Target/AMDGPU/AMDGPU.td"]);
    let plain = context.scratch(format!("llvm-{RELEASE}.records"));
    fs::write(&plain, output(&mut print)?)?;
    for packer in ["cat", "gzip", "xz", "bzip2", "zstd"] {
        let (path, flags) = (plain.with_added_extension(packer), (packer != "cat").then_some("-c"));
        let packed = output(context.tool(packer)?.args(flags).arg(&plain))?;
        checkout.restore()?;
        fs::write(&path, &packed[..packed.len() * 4 / 5])?;
        let refusal = checkout.xtask()?.args(["import", "amd"]).arg(&path).output()?;
        let is_named = String::from_utf8_lossy(&refusal.stderr).contains(&*path.to_string_lossy());
        ensure!(refusal.status.code() == Some(1) && is_named, "{packer}: a file that is cut short gives {refusal:?}");
        ensure!(contents(&checkout.path)? == checkout.original, "{packer}: a refused import changed the tree");
        fs::write(&path, packed)?;
        output(checkout.xtask()?.args(["import", "amd"]).arg(&path))?;
        let differing = differences(&imported, &contents(&checkout.path)?);
        ensure!(differing.is_empty(), "{packer}: it differs from the source tree in {differing:?}");
    }
    println!("its records give the same tables, plain and in four compressions, and are refused when cut short");
    killed(&checkout, &plain, &imported)
}

/// Kills imports as soon as they start to write, and a little later.
fn killed(checkout: &Checkout, records: &Path, imported: &Contents) -> Result<()> {
    let (staging, mut outcomes) = (checkout.path.join("target"), [0; 2]);
    for microseconds in [0, 100, 400, 1600] {
        checkout.restore()?;
        fs::remove_dir_all(&staging)?;
        let mut import = checkout.xtask()?.args(["import", "amd"]).arg(records).stdout(Stdio::null()).spawn()?;
        while !staging.exists() && import.try_wait()?.is_none() {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        std::thread::sleep(std::time::Duration::from_micros(microseconds));
        import.kill()?;
        import.wait()?;
        let left = contents(&checkout.path)?;
        let is_new = left == *imported;
        ensure!(is_new || left == checkout.original, "a killed import left {:?}", differences(&left, imported));
        outcomes[usize::from(is_new)] += 1;
    }
    println!("killed imports left the old tree {} times, and the new one {} times", outcomes[0], outcomes[1]);
    Ok(())
}

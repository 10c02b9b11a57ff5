//! What GLSL, WGSL and LLVM IR compile to, judged by SPIRV-Tools and llc.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use opsmith_harness::{Context, output, parallel, root};

fn files(folder: &Path, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path, wanted)?);
        } else if path.extension().and_then(|extension| extension.to_str()).is_some_and(wanted) {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

/// Compiles the inputs as one batch for Vulkan, and has spirv-val judge each result.
fn validate_all(context: &Context, inputs: &[PathBuf]) -> Result<()> {
    let folder = context.scratch("out");
    output(context.opsmith()?.args(["compile", "-w", "--target", "vulkan1.3", "--out-dir"]).arg(&folder).args(inputs))?;
    let judge = |input: &PathBuf| {
        let module = folder.join(input.file_name().unwrap_or_default()).with_added_extension("spv");
        output(context.tool("spirv-val")?.args(["--target-env", "vulkan1.3", "--scalar-block-layout"]).arg(module))
    };
    let faults: Vec<_> = parallel(inputs, judge).into_iter().filter_map(Result::err).collect();
    faults.iter().for_each(|fault| println!("{fault}"));
    println!("{} of {} compile for vulkan1.3 and pass spirv-val", inputs.len() - faults.len(), inputs.len());
    ensure!(faults.is_empty(), "some output is invalid");
    Ok(())
}

pub(crate) fn glsl(context: &Context) -> Result<()> {
    validate_all(
        context,
        &files(&root().join("tests/commands/glsl"), &|extension| ["vert", "frag"].contains(&extension))?,
    )?;
    let mut shaders = files(&context.shared("shaders")?, &|extension| !["spvasm", "md"].contains(&extension))?;
    if !context.full {
        shaders = shaders.into_iter().step_by(8).collect();
    }
    validate_all(context, &shaders)
}

pub(crate) fn wgsl(context: &Context) -> Result<()> {
    validate_all(context, &[root().join("tests/commands/wgsl/overrides.wgsl")])?;
    let shaders = files(&context.shared("bench/wgsl")?, &|extension| extension == "wgsl")?;
    validate_all(context, &shaders)?;
    output(
        context
            .opsmith()?
            .args(["compile", "--target", "gfx1100", "--out-dir"])
            .arg(context.scratch("out"))
            .args(&shaders),
    )?;
    println!("all {} compile for gfx1100", shaders.len());
    Ok(())
}

pub(crate) fn inline_types(context: &Context) -> Result<()> {
    let (ours, text, again) =
        (context.scratch("ours.spv"), context.scratch("ours.spvasm"), context.scratch("again.spv"));
    for input in files(&root().join("tests/commands/inline-types"), &|extension| extension == "ll")? {
        output(
            context
                .opsmith()?
                .args(["compile", "-O0", "--target", "spirv-unknown-unknown", "-o"])
                .arg(&ours)
                .arg(&input),
        )?;
        if !input.ends_with("unknown-opcode.ll") {
            output(context.tool("spirv-val")?.arg(&ours))?;
        }
        output(context.opsmith()?.args(["dis", "--raw-id", "-o"]).arg(&text).arg(&ours))?;
        output(context.tool("spirv-as")?.args(["--preserve-numeric-ids", "-o"]).arg(&again).arg(&text))?;
        let header_bytes = 20;
        ensure!(
            std::fs::read(&ours)?[header_bytes..] == std::fs::read(&again)?[header_bytes..],
            "{} changes",
            input.display()
        );
        println!("{}: the same module after dis and spirv-as", input.file_name().unwrap_or_default().display());
    }
    Ok(())
}

const KERNEL: &str = "define spir_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %same = icmp eq ptr addrspace(1) %a, %b
  %word = select i1 %same, i32 1, i32 2
  store i32 %word, ptr addrspace(1) %a
  ret void
}";
const ATOMIC: &str = "define spir_kernel void @k(ptr addrspace(1) %a) {
  %old = atomicrmw fadd ptr addrspace(1) %a, float 1.0 syncscope(\"device\") monotonic
  ret void
}";
const SHADER: &str = "define void @main() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"4,1,1\" {\n  ret void\n}";

/// What a target decides about a module, or `None` if the module was refused.
fn traits(context: &Context, made: Result<Vec<u8>>, module: &Path) -> Result<Option<BTreeSet<String>>> {
    if made.is_err() {
        return Ok(None);
    }
    let text = String::from_utf8(output(context.tool("spirv-dis")?.arg(module))?)?;
    let whole = ["; Version", "OpMemoryModel", "OpExtension", "OpCapability Kernel", "OpCapability Shader"];
    let lines = text.lines().map(str::trim).filter(|line| whole.iter().any(|start| line.starts_with(start)));
    Ok(Some(lines.chain(text.contains("OpPtrEqual").then_some("OpPtrEqual")).map(str::to_owned).collect()))
}

pub(crate) fn triples(context: &Context) -> Result<()> {
    let mut cases = Vec::new();
    for architecture in ["spirv32", "spirv64"] {
        for version in ["", "v1.0", "v1.1", "v1.2", "v1.3", "v1.4", "v1.5", "v1.6"] {
            cases.push((KERNEL, format!("{architecture}{version}-unknown-unknown"), None));
        }
        cases.push((KERNEL, format!("{architecture}v1.6-unknown-unknown"), Some("--translator-compatibility-mode")));
    }
    cases.push((KERNEL, "spirv64-intel-unknown".to_owned(), None));
    cases.push((ATOMIC, "spirv64-amd-unknown".to_owned(), None));
    let lists = ["--spirv-ext=+SPV_EXT_shader_atomic_float_add", "--spirv-ext=all", "--spirv-ext=khr"];
    for list in lists.into_iter().chain(["--spirv-ext=all,-SPV_EXT_shader_atomic_float_add"]) {
        cases.push((ATOMIC, "spirv64-unknown-unknown".to_owned(), Some(list)));
    }
    for triple in
        ["spirv-unknown-vulkan1.2-compute", "spirv-unknown-vulkan1.3-compute", "spirv1.5-unknown-vulkan1.3-compute"]
    {
        cases.push((SHADER, triple.to_owned(), None));
    }
    let (input, ours, theirs) = (context.scratch("in.ll"), context.scratch("ours.spv"), context.scratch("theirs.spv"));
    let mut differences = 0;
    for (text, triple, flag) in &cases {
        std::fs::write(&input, text)?;
        let made = output(
            context.opsmith()?.args(["compile", "--target", triple]).args(flag).arg(&input).arg("-o").arg(&ours),
        );
        let mut actual = traits(context, made, &ours)?;
        let made = output(
            context
                .tool("llc-22")?
                .args(["-O0", "-filetype=obj", "-mtriple", triple])
                .args(flag)
                .arg(&input)
                .arg("-o")
                .arg(&theirs),
        );
        let mut expected = traits(context, made, &theirs)?;
        ensure!(expected.is_some() || *text == ATOMIC, "llc refuses {triple}");
        // An intended difference: a Vulkan version implies its SPIR-V version here, where llc leaves that to clang.
        if triple.starts_with("spirv-unknown-vulkan") {
            [&mut actual, &mut expected]
                .into_iter()
                .flatten()
                .for_each(|lines| lines.retain(|line| !line.starts_with(';')));
        }
        if actual != expected {
            println!("{triple} {}: we give {actual:?}, and llc {expected:?}", flag.unwrap_or_default());
            differences += 1;
        }
    }
    println!("{} of {} targets agree with llc", cases.len() - differences, cases.len());
    ensure!(differences == 0, "some targets differ");
    Ok(())
}

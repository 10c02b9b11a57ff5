//! opsmith in other people's builds: under Ninja, as a dependency, and installed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, Skipped, output, root};

fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output(command)?)?)
}

pub(crate) fn ninja(context: &Context) -> Result<()> {
    let (source, build) = (context.scratch("größe 1"), context.scratch("build"));
    output(Command::new("cp").arg("-r").arg(root().join("examples/cmake")).arg(&source))?;
    let opsmith = format!("-DOPSMITH={}", context.opsmith()?.get_program().display());
    output(context.tool("cmake")?.args(["-G", "Ninja", &opsmith, "-S"]).arg(&source).arg("-B").arg(&build))?;
    let (vulkan, amd) = ("exposure.comp for vulkan1.3", "exposure.comp for gfx1100");
    let steps: [(_, &[&str]); 5] = [
        (None, &[amd, vulkan, "grey.frag for vulkan1.3", "plain.frag for vulkan1.3"]),
        (None, &[]),
        (Some("include/luminance.glsl"), &["grey.frag for vulkan1.3"]),
        (Some("include/weights.glsl"), &[amd, vulkan, "grey.frag for vulkan1.3"]),
        (None, &[]),
    ];
    for (edited, expected) in steps {
        if let Some(file) = edited {
            std::fs::File::options().append(true).open(source.join(file))?.set_modified(SystemTime::now())?;
        }
        let log = text(context.tool("ninja")?.arg("-C").arg(&build))?;
        let mut built: Vec<_> = log.lines().filter_map(|line| Some(line.split_once("Compiling ")?.1)).collect();
        built.sort_unstable();
        println!("after editing {}: {built:?}", edited.unwrap_or("nothing"));
        ensure!(built == expected, "expected {expected:?}");
    }
    Ok(())
}

/// One folder for all that these checks build.
fn target_folder() -> PathBuf {
    root().join("target/outside/builds")
}

/// Cargo, with the same unoptimized profile inside the workspace and out, so that glslang is built once.
fn cargo(folder: &Path, command: &str) -> Command {
    cargo_with(&[], folder, command)
}

/// The same, with more `--config` flags.
fn cargo_with(config: &[String], folder: &Path, command: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).arg("--quiet").env("CARGO_TARGET_DIR", target_folder());
    cargo.args(["--config=profile.dev.debug=false", "--config=profile.dev.incremental=false"]);
    cargo.args(OPTIMIZED.map(|name| format!("--config=profile.dev.package.{name}.opt-level=0")));
    cargo.args(config).args(command.split(' '));
    cargo
}

/// The dependencies of `opsmith` that the workspace optimizes even for tests.
const OPTIMIZED: [&str; 5] = ["glslang-sys", "memchr", "proc-macro2", "serde_json", "syn"];

/// The packages that `cargo tree` lists with these arguments.
fn dependencies(folder: &Path, arguments: &str) -> Result<BTreeSet<String>> {
    let tree = text(&mut cargo(folder, &format!("tree --prefix none {arguments}")))?;
    Ok(tree.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
}

fn only_in_full(context: &Context) -> Result<()> {
    if context.full { Ok(()) } else { Err(Skipped("it builds for minutes, so it needs --full".to_owned()).into()) }
}

pub(crate) fn build_script(context: &Context) -> Result<()> {
    only_in_full(context)?;
    let example = root().join("examples/build-script");
    // Any newer dependency of glslang's build would start that again.
    std::fs::copy(root().join("Cargo.lock"), example.join("Cargo.lock"))?;
    let printed = text(&mut cargo(&example, "run"))?;
    print!("{printed}");
    ensure!(printed.contains("[03, 02, 23, 07]"), "the program holds no SPIR-V");
    Ok(())
}

/// The text of a program, which is type-checked here too so that a change of API shows at once.
macro_rules! program {
    ($($body:tt)*) => {{
        let _: fn() = || { $($body)* };
        stringify!(fn main() { $($body)* })
    }};
}

/// A new project uses each library alone, with the newest dependencies and a C compiler that always fails.
pub(crate) fn libraries(context: &Context) -> Result<()> {
    only_in_full(context)?;
    let spirv = program! {
        let words = opsmith_spirv::assemble("OpCapability Shader", &Default::default()).unwrap();
        assert_eq!(words[5..], [0x0002_0011, 1]);
    };
    let isa = program! {
        let (target, mut bytes) = ("gfx900".parse().unwrap(), Vec::new());
        opsmith_isa::encode(&opsmith_isa::parse("s_endpgm", target).unwrap(), target).unwrap().append_to(&mut bytes);
        assert_eq!(bytes, [0, 0, 0x81, 0xbf]);
    };
    let whole = program! {
        let source = opsmith::Source::new("a.ll", "define spir_kernel void @a() {\nret void\n}");
        let module = opsmith::Module::read(&source, &Default::default()).unwrap();
        let code = module.compile(&"gfx900".parse().unwrap(), &Default::default()).unwrap();
        assert!(code.disassemble().unwrap().contains("s_endpgm"));
    };
    let uses = [
        ("opsmith-spirv", "compiler/spirv", spirv),
        ("opsmith-isa", "compiler/isa", isa),
        ("opsmith", "compiler", whole),
    ];
    for (name, path, program) in uses {
        let project = context.scratch(format!("uses-{name}"));
        output(cargo(&context.scratch(""), "new --vcs none").arg(&project))?;
        output(cargo(&project, "add --no-default-features --path").arg(root().join(path)))?;
        ensure!(!dependencies(&project, "--edges normal,build")?.contains("cc"), "{name} depends on a C compiler");
        std::fs::write(project.join("src/main.rs"), program)?;
        output(cargo(&project, "run").envs([("CC", "false"), ("CXX", "false")]))?;
        println!("{name} works alone, with no C or C++");
    }
    Ok(())
}

/// Installs the last commit as a stranger would, and then the crates as they would be published.
pub(crate) fn install(context: &Context) -> Result<()> {
    only_in_full(context)?;
    let empty = context.scratch("empty");
    std::fs::create_dir(&empty)?;
    let works = |way: &str, mut install: Command| {
        output(install.arg("--root").arg(context.scratch(way)))?;
        let opsmith = |arguments: &str, example: &str| {
            let mut command = Command::new(context.scratch(way).join("bin/opsmith"));
            output(command.current_dir(&empty).args(arguments.split(' ')).arg(root().join("examples").join(example)))
        };
        opsmith(&format!("compile --target gfx1100 -o {way}.hsaco"), "saxpy.comp")?;
        opsmith(&format!("run {way}.hsaco --out {way} --job"), "saxpy.json")?;
        let expected = [10.5f32, 21.0, 31.5, 42.0].map(f32::to_le_bytes);
        ensure!(std::fs::read(empty.join(way).join("arg1.bin"))? == expected.as_flattened(), "its result is wrong");
        println!("installed from {way}, it compiles and runs the README's example");
        anyhow::Ok(())
    };
    let mut from_git = cargo(&empty, "install --debug --locked opsmith --git");
    from_git.arg(format!("file://{}", root().canonicalize()?.display()));
    works("git", from_git)?;

    let mut names = dependencies(root(), "--package opsmith --edges normal")?;
    names.retain(|name| name.starts_with("opsmith"));
    output(
        cargo(root(), "package --allow-dirty --no-verify").args(names.iter().flat_map(|name| ["-p", name.as_str()])),
    )?;
    let unpacked = |name: &str| context.scratch(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
    let mut patches = Vec::new();
    for name in &names {
        let archive = target_folder().join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        // Packaged files all have one old date, by which Cargo would take an earlier build for fresh.
        output(Command::new("tar").arg("-xmf").arg(archive).arg("-C").arg(context.scratch("")))?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            ensure!(unpacked(name).join(licence).is_file(), "{name} is packaged without {licence}");
        }
        if name != "opsmith" {
            patches.push(format!("--config=patch.crates-io.{name}.path={:?}", unpacked(name)));
        }
    }
    // The packaged lock file expects our crates in a registry. This points it at their folders, and keeps the rest.
    output(&mut cargo_with(&patches, &unpacked("opsmith"), "tree"))?;
    let mut from_packages = cargo_with(&patches, &empty, "install --debug --locked --path");
    from_packages.arg(unpacked("opsmith"));
    works("packages", from_packages)
}

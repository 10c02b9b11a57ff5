//! opsmith in other people's builds: under Ninja, as a dependency, and installed.

use std::path::Path;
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

/// Cargo, unoptimized and with one folder for all that these checks build.
fn cargo(folder: &Path, command: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).args(command.split(' '));
    cargo.env("CARGO_TARGET_DIR", root().join("target/outside")).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

fn only_in_full(context: &Context) -> Result<()> {
    if context.full { Ok(()) } else { Err(Skipped("it builds for minutes, so it needs --full".to_owned()).into()) }
}

pub(crate) fn build_script(context: &Context) -> Result<()> {
    only_in_full(context)?;
    let printed = text(&mut cargo(&root().join("examples/build-script"), "run"))?;
    print!("{printed}");
    ensure!(printed.contains("[03, 02, 23, 07]"), "the program holds no SPIR-V");
    Ok(())
}

const USES: [(&str, &str, &str); 3] = [
    (
        "opsmith-spirv",
        "compiler/spirv",
        r#"opsmith_spirv::assemble("OpCapability Shader", &Default::default()).unwrap()"#,
    ),
    ("opsmith-isa", "compiler/isa", r#"opsmith_isa::parse("s_endpgm", "gfx900".parse().unwrap()).unwrap()"#),
    ("opsmith", "compiler", r#""gfx900".parse::<opsmith::Target>().unwrap()"#),
];

/// A new project uses each library alone, with a C compiler that always fails.
pub(crate) fn libraries(context: &Context) -> Result<()> {
    only_in_full(context)?;
    for (name, path, expression) in USES {
        let project = context.scratch(format!("uses-{name}"));
        output(cargo(&context.scratch(""), "new --vcs none").arg(&project))?;
        output(cargo(&project, "add --no-default-features --path").arg(root().join(path)))?;
        std::fs::write(project.join("src/main.rs"), format!("fn main() {{ _ = {expression}; }}"))?;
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
        let mut opsmith = Command::new(context.scratch(way).join("bin/opsmith"));
        output(
            opsmith
                .current_dir(&empty)
                .args(["compile", "--target", "gfx1100"])
                .arg(root().join("examples/saxpy.comp")),
        )?;
        std::fs::remove_file(empty.join("saxpy.comp.hsaco"))?;
        println!("installed from {way}, it compiles the README's example");
        anyhow::Ok(())
    };
    let mut from_git = cargo(&empty, "install --debug --locked opsmith --git");
    from_git.arg(format!("file://{}", root().canonicalize()?.display()));
    works("git", from_git)?;

    let tree = text(&mut cargo(root(), "tree -p opsmith -e normal --prefix none --format {p}"))?;
    let mut names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    names.retain(|name| name.starts_with("opsmith"));
    names.sort_unstable();
    names.dedup();
    output(cargo(root(), "package --allow-dirty --no-verify").args(names.iter().flat_map(|name| ["-p", name])))?;
    let unpacked = |name: &str| context.scratch(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
    let mut from_packages = cargo(&empty, "install --debug --path");
    from_packages.arg(unpacked("opsmith"));
    for name in names {
        let archive = root().join(format!("target/outside/package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        output(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(context.scratch("")))?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            ensure!(unpacked(name).join(licence).is_file(), "{name} is packaged without {licence}");
        }
        if name != "opsmith" {
            from_packages.arg(format!("--config=patch.crates-io.{name}.path={:?}", unpacked(name)));
        }
    }
    works("packages", from_packages)
}

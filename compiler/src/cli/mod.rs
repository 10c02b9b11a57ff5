//! The command line: one module a command, over the plumbing in [`console`], [`files`] and [`batch`].

mod amd;
mod assemble;
mod batch;
#[cfg(wraps_glslang)]
mod builtins;
mod compile;
mod console;
mod depfile;
mod disassemble;
mod draw;
mod explain;
mod files;
#[cfg_attr(not(unix), path = "unguarded.rs")]
mod guard;
#[cfg(target_os = "linux")]
mod heap;
mod help;
mod hlsl;
mod info;
mod jobs;
mod reading;
mod run;
mod spelling;
mod spirv;
mod targets;
mod terascale;
mod validate;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use opsmith::{Diagnostic, Target};

use console::Console;

const EXAMPLES: &str = "\
Examples:
  opsmith compile blur.comp --target gfx1100 -o blur.hsaco
  opsmith compile sky.vert sky.frag --link --target vulkan1.3 --out-dir build
  opsmith compile kernel.ll --target gfx900 --emit asm -o -
  opsmith run blur.hsaco --job job.json --out results
  opsmith draw sky.vert sky.frag -o sky.png

`-` is standard input or output. The exit status is 1 if the input was refused, and 2 for wrong usage.";

#[derive(Parser)]
#[command(name = "opsmith", version, about, after_help = EXAMPLES, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: console::Options,
    #[command(flatten)]
    recovery: batch::Recovery,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile shaders and kernels to SPIR-V or AMD machine code
    Compile(Box<compile::Options>),
    /// Assemble SPIR-V or AMD assembly
    As(assemble::Options),
    /// Disassemble a SPIR-V module or AMD machine code
    Dis(disassemble::Options),
    /// Check a module or a code object
    Validate(validate::Options),
    /// List entry points, resources and what they need
    Info(info::Options),
    /// Run a job: simulate an AMD binary, or interpret anything else
    Run(run::Options),
    /// Draw a picture with a vertex and a fragment shader, on the AMD simulator
    Draw(draw::Options),
    /// List the targets, and what each can do
    Targets,
    /// Describe a SPIR-V or AMD instruction
    Explain(explain::Options),
    /// Print a script with which a shell completes these commands
    Completions(help::Completions),
    /// Print the manual page, for `man -l -`
    Manual,
}

/// Why a command ends badly.
#[derive(Debug)]
enum Failure {
    /// The input was refused, for this reason.
    Refused(opsmith::Error),
    /// The input was refused, and the user knows why.
    Reported,
    /// The command line makes no sense.
    Usage(String),
    /// Nobody reads the output any more.
    ClosedPipe,
}

type Result<T = (), E = Failure> = std::result::Result<T, E>;

impl<E: Into<opsmith::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl Failure {
    fn usage(message: impl ToString) -> Self {
        Self::Usage(message.to_string())
    }

    /// Names the file in the diagnostics that name none.
    fn in_file(self, name: &str) -> Self {
        match self {
            Self::Refused(error) => Self::Refused(error.in_file(name)),
            other => other,
        }
    }
}

#[derive(ValueEnum, Clone, Copy)]
enum StatsFormat {
    Json,
}

fn parse_target(name: &str) -> Result<Target, String> {
    name.parse().map_err(|error| message_of(&error))
}

fn parse_wave(lanes: &str) -> Result<u32, &'static str> {
    lanes.parse().ok().filter(|lanes| [32, 64].contains(lanes)).ok_or("a wave has 32 or 64 lanes")
}

/// An error about an argument, without its severity.
fn message_of(error: &opsmith::Error) -> String {
    error.diagnostics().iter().map(|diagnostic| diagnostic.message.as_str()).collect()
}

/// Exits after help, and on wrong usage.
fn parse() -> Cli {
    let arguments = spelling::standardize(std::env::args_os());
    Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        let asks_for_json = |place: usize| match arguments[place].to_str() {
            Some("--diagnostics") => arguments.get(place + 1).is_some_and(|format| format == "json"),
            other => other == Some("--diagnostics=json"),
        };
        if !error.use_stderr() || !(0..arguments.len()).any(asks_for_json) {
            error.exit();
        }
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        console::print(serde_json::json!(Diagnostic::error(cause)).to_string() + "\n");
        std::process::exit(2)
    })
}

pub(crate) fn main() -> ExitCode {
    #[cfg(wraps_glslang)]
    opsmith_glsl::expect_trimming();
    guard::survive_large_files();
    let cli = parse();
    #[cfg(target_os = "linux")]
    match cli.command {
        Command::As(_) | Command::Dis(_) => heap::use_huge_pages(),
        Command::Compile(_) => heap::keep_pages(),
        _ => {}
    }
    let console = std::sync::Arc::new(Console::new(cli.console));
    let result = batch::on_deep_stack(|| match &cli.command {
        Command::Compile(options) => compile::run(options, cli.recovery, &console),
        Command::As(options) => assemble::run(options, &console),
        Command::Dis(options) => disassemble::run(options, &console),
        Command::Validate(options) => validate::run(options, &console),
        Command::Info(options) => info::run(options, &console),
        Command::Run(options) => run::run(options, &console),
        Command::Draw(options) => draw::run(options, &console),
        Command::Targets => targets::run(),
        Command::Explain(options) => explain::run(options),
        Command::Completions(options) => help::completions(options),
        Command::Manual => help::manual(),
    });
    match result {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Refused(error)) => {
            console.report(error.diagnostics());
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            console.report(&[Diagnostic::error(message)]);
            ExitCode::from(2)
        }
    }
}

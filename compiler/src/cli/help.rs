//! `opsmith completions` and `opsmith manual`, both made from the parser's own description.

use clap::builder::PossibleValuesParser;
use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use opsmith::{Diagnostic, Target};

use super::{Cli, Result, files};

const EXAMPLES: &str = "\
Examples:
  opsmith completions bash > ~/.local/share/bash-completion/completions/opsmith
  opsmith completions fish > ~/.config/fish/completions/opsmith.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn completions(options: &Completions) -> Result {
    // A command has no flags until it is built.
    let whole = Box::leak(Box::new(Cli::command().disable_help_subcommand(true)));
    whole.build();
    let (mut command, mut script) = (offered(whole), Vec::new());
    clap_complete::generate(options.shell, &mut command, "opsmith", &mut script);
    files::print(&String::from_utf8_lossy(&script))
}

/// `command` with the names of the targets, and without its hidden flags, which the generator would offer too.
fn offered(command: &'static Command) -> Command {
    let shown = command.get_arguments().filter(|argument| !argument.is_hide_set()).cloned();
    let arguments = shown.map(|argument| match argument.get_id().as_str() {
        "target" => argument.value_parser(PossibleValuesParser::new(Target::names())),
        _ => argument,
    });
    Command::new(command.get_name())
        .version(command.get_version())
        .disable_help_flag(true)
        .disable_version_flag(true)
        .about(command.get_about().cloned().unwrap_or_default())
        .args(arguments)
        .subcommands(command.get_subcommands().map(offered))
}

pub(super) fn manual() -> Result {
    files::print(&page().map_err(Diagnostic::error)?)
}

/// One page, with a section for each command.
fn page() -> std::io::Result<String> {
    let verbatim = |text: &str| format!(".PP\n.nf\n{}\n.fi\n", text.replace('-', "\\-"));
    // The generator's own synopsis would list every flag, without its value.
    let body = |mut command: Command| {
        let usage = verbatim(command.render_usage().to_string().trim_start_matches("Usage: "));
        let examples = command.get_after_help().map_or(String::new(), |help| verbatim(&help.to_string()));
        let options = part(&command, Man::render_options_section)?;
        Ok::<_, std::io::Error>(format!(".SH SYNOPSIS\n{usage}{options}{examples}"))
    };
    let root = || Cli::command().disable_help_subcommand(true);
    let mut page = part(&root(), Man::render_title)? + &part(&root(), Man::render_name_section)? + &body(root())?;
    for command in root().get_subcommands() {
        let name = format!("opsmith {}", command.get_name());
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let body = body(command.clone().bin_name(&name).disable_help_flag(true))?;
        page += &format!(".SH \"{}\"\n{about}{}", name.to_uppercase(), format!("\n{body}").replace("\n.SH ", "\n.SS "));
    }
    Ok(page)
}

fn part(
    command: &Command,
    render: fn(&Man, &mut dyn std::io::Write) -> std::io::Result<()>,
) -> std::io::Result<String> {
    let mut text = Vec::new();
    render(&Man::new(command.clone()), &mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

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
    let offer_targets = |command: Command| {
        command.mut_args(|argument| match argument.get_id().as_str() {
            "target" => argument.value_parser(PossibleValuesParser::new(Target::names())),
            _ => argument,
        })
    };
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Cli::command().mut_subcommands(offer_targets), "opsmith", &mut script);
    files::print(&String::from_utf8_lossy(&script))
}

pub(super) fn manual() -> Result {
    files::print(&page().map_err(Diagnostic::error)?)
}

type Part = fn(&Man, &mut dyn std::io::Write) -> std::io::Result<()>;

/// One page, with a section for each command.
fn page() -> std::io::Result<String> {
    let render = |command: &Command, parts: &[Part]| {
        let (man, mut text) = (Man::new(command.clone()), Vec::new());
        parts.iter().try_for_each(|part| part(&man, &mut text))?;
        // Examples keep their lines.
        let examples = command.get_after_help().map(|help| help.to_string().replace('-', "\\-"));
        let examples = examples.map_or(String::new(), |examples| format!(".PP\n.nf\n{examples}\n.fi\n"));
        Ok::<_, std::io::Error>(format!("{}{examples}", String::from_utf8_lossy(&text)))
    };
    let root = Cli::command().disable_help_subcommand(true);
    let opening =
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section];
    let mut page = render(&root, &opening)?;
    for command in root.get_subcommands() {
        let name = format!("opsmith {}", command.get_name());
        let command = command.clone().bin_name(&name).disable_help_flag(true);
        let parts = [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section];
        page += &format!(".SH \"{}\"\n{}", name.to_uppercase(), render(&command, &parts)?.replace("\n.SH ", "\n.SS "));
    }
    Ok(page)
}

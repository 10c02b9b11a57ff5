//! `opsmith targets`.

use std::fmt::Write;

use opsmith_isa::{Processor, WaveSize, terascale};

use super::{Result, files};

pub(super) fn run() -> Result {
    let mut table = String::new();
    let mut row = |name: &str, kind: &str, commands: &str, details: &str| {
        _ = writeln!(table, "{}", format!("{name:17} {kind:11} {commands:32} {details}").trim_end());
    };
    row("TARGET", "KIND", "COMMANDS", "DETAILS");
    for target in opsmith_spirv::Target::names().filter_map(|name| opsmith_spirv::Target::parse(name).ok()) {
        let kind = format!("SPIR-V {}.{}", target.version().major, target.version().minor);
        let details = target.environment().map_or(String::new(), |kind| format!("{kind:?}s").to_lowercase());
        row(target.name(), &kind, "compile, as, dis, validate", &details);
    }
    for processor in terascale::Processor::all() {
        let commands = if processor.has(terascale::Feature::Compute) { ", run" } else { "" };
        let details = format!("{:?}, wave{}", processor.generation(), processor.limits().wave_size);
        row(processor.name(), "TeraScale", &format!("compile, as, dis, validate{commands}"), &details);
    }
    for processor in Processor::all() {
        let waves = [WaveSize::Wave32, WaveSize::Wave64].into_iter().filter(|wave| processor.supports_wave(*wave));
        let mut details = waves.map(|wave| format!("wave{}", wave.lanes())).collect::<Vec<_>>().join(", ");
        if !processor.aliases().is_empty() {
            _ = write!(details, "; also called {}", processor.aliases().join(", "));
        }
        let commands = if processor.is_reviewed() { "compile, as, dis, validate, run" } else { "as, dis, validate" };
        row(processor.name(), &format!("AMD GFX{}", processor.version().major), commands, &details);
    }
    table.push_str(
        "\nLLVM's SPIR-V triples (spirv64v1.4-unknown-unknown) and AMD target ids (gfx90a:xnack-) are targets too.\n",
    );
    files::print(&table)
}

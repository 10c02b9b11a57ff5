//! `Feature`, and the tables of features, processors and limits.

use std::collections::BTreeMap;

use quote::quote;

use super::{enumeration, set};
use crate::amd::processors::{Feature, Limit};
use crate::amd::{Interner, Model};
use crate::output::slice;
use crate::{File, Result};

pub(super) fn emit(model: &Model, file: &mut File) -> Result<()> {
    file.items(quote! {
        use crate::tables::{FeatureRow, Limits, ProcessorRow, Set};
    })?;
    let variants = model.features().map(|feature| {
        // A description is plain text, not Markdown.
        let doc = feature.doc.replace(['[', '<'], "(").replace([']', '>'], ")");
        (feature.variant.as_str(), format!("`{}`: {doc}", feature.name))
    });
    file.items(enumeration("Feature", "Something that a processor has or lacks.", variants))?;
    let row = |feature: &Feature| {
        format!("FeatureRow(Feature::{}, {:?}, {})", feature.variant, feature.name, set(feature.processors))
    };
    file.array("FEATURES", "FeatureRow", model.features().map(row));

    let (mut limits, [wave32, wave64]) = (Interner::default(), model.processors.wave_sizes());
    let rows = model.processors().iter().enumerate().map(|(index, processor)| {
        format!(
            "ProcessorRow {{ name: {:?}, aliases: {}, version: ({}, {}, {}), elf_machine: {:?}, reviewed: {}, waves: {:?}, limits: {} }}",
            processor.name,
            slice(processor.aliases.iter().map(|alias| format!("{alias:?}"))),
            processor.generation,
            processor.revision.0,
            processor.revision.1,
            processor.elf_machine,
            processor.reviewed,
            [wave32.contains(index), wave64.contains(index)],
            limits.index(&processor.limits),
        )
    });
    file.array("PROCESSORS", "ProcessorRow", rows);
    let row = |limits: &&BTreeMap<String, Limit>| {
        let field = |(name, limit): (&String, &Limit)| match limit {
            Limit::One(value) => format!("{name}: {value}"),
            Limit::ByWave(values) => format!("{name}: {values:?}"),
        };
        format!("Limits {{ {} }}", limits.iter().map(field).collect::<Vec<_>>().join(", "))
    };
    file.array("LIMITS", "Limits", limits.items.iter().map(row));
    Ok(())
}

//! Features, processors, and the conditions over features under which an instruction exists.

use std::collections::BTreeSet;

use super::records::{Record, Records};
use crate::Result;
use crate::amd::tables::{FeatureRow, ProcessorRow};

fn feature_names(records: &Records, user: &Record, field: &str) -> Result<String> {
    let names: Result<BTreeSet<_>> = user.words(field).map(|name| Ok(records.get(name, user)?.text("Name"))).collect();
    Ok(Vec::from_iter(names?).join(" "))
}

pub(super) fn features(records: &Records) -> Result<Vec<FeatureRow>> {
    let row = |record: &Record| {
        Ok(FeatureRow(
            record.text("Name").into(),
            feature_names(records, record, "Implies")?,
            record.text("Desc").into(),
        ))
    };
    let named = records.of_class("SubtargetFeature").filter(|record| record.has("Name"));
    let mut rows = named.map(row).collect::<Result<Vec<_>>>()?;
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(rows)
}

/// A marketing name is declared right after the `gfx` name that it stands for.
pub(super) fn processors(records: &Records) -> Result<Vec<ProcessorRow>> {
    let mut declared: Vec<_> = records.of_class("Processor").collect();
    declared.sort_by_key(|record| (record.name.len(), &record.name));
    let mut rows: Vec<ProcessorRow> = Vec::new();
    for record in declared {
        let (name, features) = (record.text("Name"), feature_names(records, record, "Features")?);
        match rows.last_mut() {
            _ if name.starts_with("gfx") => rows.push(ProcessorRow(name.into(), Vec::new(), features)),
            Some(last) if last.2 == features => last.1.push(name.into()),
            Some(last) => return Err(records.error(record, format!("{name} is not an alias of {}", last.0))),
            // "generic" and "generic-hsa" stand for no processor.
            None => {}
        }
    }
    Ok(rows)
}

/// The conjunction of a record's predicates. As in llvm-mc, one with no assembler condition is true.
pub(super) fn condition(records: &Records, record: &Record) -> Result<String> {
    let mut terms = BTreeSet::new();
    for name in record.words("Predicates") {
        let predicate = records.get(name, record)?;
        let dag = predicate.text("AssemblerCondDag").replace('(', " ( ").replace(')', " ) ").replace(',', " ");
        if !dag.is_empty() {
            terms.extend(conjuncts(records, predicate, &mut dag.split_whitespace(), 0)?);
        }
    }
    Ok(if terms.is_empty() { "all".into() } else { Vec::from_iter(terms).join(" & ") })
}

/// Reads one operand of a dag as terms that must all hold. Nothing is left at the end of the enclosing dag.
fn conjuncts(
    records: &Records,
    predicate: &Record,
    tokens: &mut dyn Iterator<Item = &str>,
    depth: usize,
) -> Result<Vec<String>> {
    let malformed = || records.error(predicate, "its AssemblerCondDag is not made of all_of, any_of and not");
    match tokens.next().ok_or_else(malformed)? {
        "(" if depth < 16 => {}
        "(" => return Err(malformed()),
        ")" => return Ok(Vec::new()),
        feature => return Ok(vec![records.get(feature, predicate)?.text("Name").into()]),
    }
    let operator = tokens.next().ok_or_else(malformed)?;
    let mut operands = Vec::new();
    while let terms = conjuncts(records, predicate, tokens, depth + 1)?
        && !terms.is_empty()
    {
        operands.push(terms);
    }
    let joined = || operands.iter().map(|terms| terms.join(" & ")).collect::<Vec<_>>().join(" | ");
    match (operator, operands.as_slice()) {
        ("all_of", _) | ("any_of", [_]) => Ok(operands.concat()),
        ("any_of", _) => Ok(vec![format!("({})", joined())]),
        ("not", [terms]) if terms.len() == 1 => Ok(vec![format!("!{}", terms[0])]),
        ("not", [_]) => Ok(vec![format!("!({})", joined())]),
        _ => Err(malformed()),
    }
}

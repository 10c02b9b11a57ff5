//! Metadata as the YAML that assembly has, and as the MessagePack that a note has.

use std::fmt::Write;

use rmpv::Value;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::object::Metadata;

/// Converts YAML, with keys sorted as LLVM sorts them. An error has its line, from 0.
pub(crate) fn to_message_pack(text: &str) -> Result<Vec<u8>, (usize, String)> {
    let text = without_assembly_comments(text);
    // The items of each open list or map, inside a list that takes the document.
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    for event in Parser::new_from_str(&text) {
        let (event, span) =
            event.map_err(|error| (error.marker().line().saturating_sub(1), error.info().to_owned()))?;
        let fault = |message: String| Err((span.start.line().saturating_sub(1), message));
        let value = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() >= Metadata::MAX_DEPTH => {
                return fault(format!("lists and maps nest more than {} deep", Metadata::MAX_DEPTH));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => {
                let mut items = open.pop().unwrap_or_default().into_iter();
                let mut pairs: Vec<_> = std::iter::from_fn(|| items.next().zip(items.next())).collect();
                pairs.sort_by(|(a, _), (b, _)| (a.as_str(), a.as_u64()).cmp(&(b.as_str(), b.as_u64())));
                if let Some([(key, _), _]) = pairs.array_windows().find(|[a, b]| a.0 == b.0) {
                    return fault(format!("the map that ends here has the key {key} twice"));
                }
                Value::Map(pairs)
            }
            Event::Scalar(text, ScalarStyle::Plain, _, tag) if tag.as_ref().is_none_or(|tag| tag.suffix != "str") => {
                scalar(&text)
            }
            Event::Scalar(text, ..) => Value::from(&*text),
            Event::Alias(_) => return fault("aliases are not supported in metadata".into()),
            _ => continue,
        };
        if let Some(items) = open.last_mut() {
            items.push(value);
        }
    }
    let Some([document @ Value::Map(_)]) = open.first().map(Vec::as_slice) else {
        return Err((0, "the metadata must be one YAML map".into()));
    };
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, document).map_err(|error| (0, error.to_string()))?;
    Ok(bytes)
}

/// Drops `;` and `//` comments, the document markers, and the indentation of the block as a whole.
fn without_assembly_comments(text: &str) -> String {
    let (mut clean, mut margin) = (String::with_capacity(text.len()), None);
    for line in text.lines() {
        let (mut quote, mut escaped, mut previous) = (None, false, ' ');
        let comment = line.char_indices().find(|&(at, c)| {
            match quote {
                Some(open) if c == open && !escaped => quote = None,
                None if matches!(c, '\'' | '"') && (!previous.is_alphanumeric()) => quote = Some(c),
                _ => {}
            }
            (escaped, previous) = (quote == Some('"') && c == '\\' && !escaped, c);
            quote.is_none() && (c == ';' || line[at..].starts_with("//"))
        });
        let line = line[..comment.map_or(line.len(), |(at, _)| at)].trim_end();
        if !matches!(line.trim_start(), "" | "---" | "...") && !line.trim_start().starts_with('#') {
            let margin = *margin.get_or_insert(&line[..line.len() - line.trim_start().len()]);
            clean.push_str(line.strip_prefix(margin).unwrap_or(line));
        }
        clean.push('\n');
    }
    clean
}

/// The value of a scalar without quotes.
fn scalar(text: &str) -> Value {
    let unsigned = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    let float = text.parse::<f64>().ok().filter(|_| text.ends_with(|c: char| c.is_ascii_digit()));
    match text {
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        "" | "~" => Value::Nil,
        _ => (unsigned.map(Value::from).or(text.parse::<i64>().ok().map(Value::from)).or(float.map(Value::from)))
            .unwrap_or_else(|| text.into()),
    }
}

/// Converts MessagePack, unless it holds something that YAML would not give back.
pub(crate) fn from_message_pack(mut bytes: &[u8]) -> Option<String> {
    // The decoder spends two levels of its limit on each map or list.
    let document = rmpv::decode::read_value_with_max_depth(&mut bytes, 2 * Metadata::MAX_DEPTH).ok()?;
    let mut text = String::from("---\n");
    write_block(&mut text, &document, 0)?;
    text.push_str("...\n");
    to_message_pack(&text).is_ok().then_some(text)
}

/// Writes a map or list that is not empty. Its first line is already indented.
fn write_block(text: &mut String, block: &Value, indent: usize) -> Option<()> {
    let entries: Vec<(Option<&Value>, &Value)> = match block {
        Value::Map(pairs) => pairs.iter().map(|(key, value)| (Some(key), value)).collect(),
        _ => block.as_array()?.iter().map(|item| (None, item)).collect(),
    };
    for (index, (key, value)) in entries.into_iter().enumerate() {
        write!(text, "{:1$}", "", if index == 0 { 0 } else { indent }).ok()?;
        text.push_str(&key.map_or(Some("-".to_owned()), |key| Some(inline(key)? + ":"))?);
        match (inline(value), key) {
            (Some(value), _) => writeln!(text, " {value}").ok()?,
            (None, key) => {
                if key.is_some() { write!(text, "\n{:1$}", "", indent + 2) } else { write!(text, " ") }.ok()?;
                write_block(text, value, indent + 2)?;
            }
        }
    }
    Some(())
}

/// A value on one line, if it is a scalar, an empty map or a list of numbers.
fn inline(value: &Value) -> Option<String> {
    Some(match value {
        Value::Nil => "~".into(),
        Value::Boolean(_) | Value::Integer(_) => value.to_string(),
        Value::F32(_) | Value::F64(_) => format!("{:?}", value.as_f64().filter(|float| float.is_finite())?),
        Value::String(text) => string(text.as_str()?),
        Value::Array(items) if items.iter().all(Value::is_number) => {
            format!("[{}]", items.iter().map(inline).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Map(pairs) if pairs.is_empty() => "{}".into(),
        _ => return None,
    })
}

fn string(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-+:".contains(c);
    // LLVM takes these for numbers and truth values even in quotes.
    let is_ambiguous = !scalar(text).is_str()
        || text.parse::<f64>().is_ok()
        || ["y", "n", "yes", "no", "on", "off", "null"].iter().any(|word| word.eq_ignore_ascii_case(text));
    let starts_well =
        text.starts_with(|c: char| c.is_ascii_alphabetic() || "_.".contains(c)) && !text.starts_with("..");
    // As a key, the name of a directive could close the block.
    if !is_ambiguous && starts_well && text.chars().all(is_plain) && !text.ends_with(':') && !text.starts_with(".end_")
    {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.to_string(),
        _ if c.is_alphanumeric() => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("{}\"{}\"", if is_ambiguous { "!str " } else { "" }, text.chars().map(escape).collect::<String>())
}

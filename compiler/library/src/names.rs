//! From the ways in which functions are named to their rows.

use crate::generated::{LLVM, OPENCL};
use crate::{Class, Clause, Function, Rounding};

impl Function {
    /// The function that a symbol of LLVM IR stands for: an intrinsic with its type suffixes, a mangled OpenCL
    /// built-in, or a function of AMD's device libraries.
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        if symbol.starts_with("llvm.") {
            return intrinsic(symbol);
        }
        if let Some(name) = symbol.strip_prefix("__ocml_") {
            return built_in(name.rsplit_once('_')?.0, None);
        }
        if let Some(name) = symbol.strip_prefix("__ockl_").filter(|name| name.starts_with("get_")) {
            return built_in(name, None);
        }
        match demangle(symbol) {
            Some((name, parameters)) if name.starts_with("__spirv_ocl_") => {
                // The rounding mode of `vstore_half_r` and its kin would be an argument, which no row reads.
                let name =
                    name.strip_prefix("__spirv_ocl_").filter(|name| !(name.starts_with('v') && name.ends_with("_r")));
                let function = Self::from_opencl_std(name?)?;
                Some(Self { class: function.class.or(class_of(parameters)), ..function })
            }
            Some((name, parameters)) => find(LLVM, name).or_else(|| built_in(name, class_of(parameters))),
            None if symbol.starts_with("__") => find(LLVM, symbol).or_else(|| find(OPENCL, symbol)),
            None => find(LLVM, symbol),
        }
    }

    /// The function that an instruction of SPIR-V's OpenCL.std set stands for, such as `s_hadd` or `vstore_halfn_r`.
    /// Its arguments are the instruction's ids.
    pub fn from_opencl_std(name: &str) -> Option<Self> {
        let (name, class) = match name.split_once('_') {
            Some(("s", name)) => (name, Some(Class::Signed)),
            Some(("u", name)) => (name, Some(Class::Unsigned)),
            _ if name.starts_with('v') => (name.trim_end_matches("_r").trim_end_matches('n'), None),
            _ => (name, None),
        };
        built_in(name, class)
    }
}

fn find(table: &'static [Clause], name: &str) -> Option<Function> {
    let rest = &table[table.partition_point(|clause| clause.name < name)..];
    let clauses = &rest[..rest.iter().take_while(|clause| clause.name == name).count()];
    (!clauses.is_empty()).then_some(Function { clauses, class: None, rounding: None })
}

fn intrinsic(symbol: &str) -> Option<Function> {
    // The name of a target type or a struct may hold anything.
    let end = [".tspirv.", ".tdx.", ".s_", ".sl_"].iter().filter_map(|start| symbol.find(start)).min();
    let mut name = &symbol[..end.unwrap_or(symbol.len())];
    loop {
        if let Some(function) = find(LLVM, name) {
            return Some(function);
        }
        name = name.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix))?.0;
    }
}

/// Whether `suffix` is like `i32`, `v4f16` or `p1`.
fn is_type_suffix(suffix: &str) -> bool {
    let mut letters = suffix.split(|c: char| c.is_ascii_digit()).filter(|letters| !letters.is_empty());
    suffix.ends_with(|c: char| c.is_ascii_digit())
        && letters.all(|kind| ["a", "v", "i", "f", "bf", "p"].contains(&kind))
}

/// An OpenCL C name, which may end in `_explicit`, or for a conversion or a store in a length and a rounding mode.
fn built_in(name: &str, class: Option<Class>) -> Option<Function> {
    let modes =
        [("_rte", Rounding::Nearest), ("_rtz", Rounding::Zero), ("_rtp", Rounding::Up), ("_rtn", Rounding::Down)];
    let rounded = modes.into_iter().find_map(|(suffix, mode)| Some((name.strip_suffix(suffix)?, Some(mode))));
    let (name, rounding) = rounded.unwrap_or((name.trim_end_matches("_explicit"), None));
    let has_length = ["convert_", "vload", "vstore"].iter().any(|family| name.starts_with(family));
    if rounding.is_some() && !has_length {
        return None;
    }
    let function = match has_length {
        true => find(OPENCL, &name.replace(|c: char| c.is_ascii_digit(), "")),
        false => find(OPENCL, name),
    };
    Some(Function { class, rounding, ..function? })
}

/// The name and the parameters of `_Z3maxii`.
fn demangle(symbol: &str) -> Option<(&str, &str)> {
    counted(symbol.strip_prefix("_Z")?)
}

/// Splits after a word that its length comes before.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(digits.parse().ok()?)
}

/// The class of the first number among mangled parameters.
fn class_of(mut parameters: &str) -> Option<Class> {
    loop {
        let (letter, rest) = parameters.split_at_checked(1)?;
        parameters = match letter {
            "a" | "c" | "s" | "i" | "l" | "x" => return Some(Class::Signed),
            "h" | "t" | "j" | "m" | "y" => return Some(Class::Unsigned),
            "D" if rest.starts_with('v') => rest.split_once('_')?.1,
            "f" | "d" | "D" => return Some(Class::Float),
            "P" | "K" | "V" | "r" => rest,
            "U" => counted(rest)?.1,
            _ => return None,
        };
    }
}

impl Function {
    /// The bytes in the element that the first parameter of a mangled symbol points to.
    pub fn pointee_size(symbol: &str) -> Option<u32> {
        let mut parameters = demangle(symbol)?.1.strip_prefix('P')?;
        while let Some(qualifier) = parameters.strip_prefix('U') {
            parameters = counted(qualifier)?.1;
        }
        let vector = parameters.strip_prefix("Dv").and_then(|rest| rest.split_once('_'));
        let (lanes, scalar) = vector.unwrap_or(("1", parameters));
        let size = match scalar.get(..1)? {
            "a" | "c" | "h" => 1,
            "s" | "t" | "D" => 2,
            "i" | "j" | "f" => 4,
            "l" | "m" | "d" => 8,
            _ => return None,
        };
        Some(size * u32::from(lanes.parse::<u8>().ok()?).next_power_of_two())
    }
}

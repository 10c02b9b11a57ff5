//! The tables: one row for each instruction and enumerant, sharing their operand lists and requirements.

use rustc_hash::FxHashMap;

use super::{Emitter, file};
use crate::File;
use crate::output::slice;
use crate::spirv::model::{Instruction, Model, Operand, Quantity, Requirements, Version};
use crate::spirv::overlay::Api;

/// Shared constants, named after their first user so that an update renames few of them.
#[derive(Default)]
struct Shared {
    names: FxHashMap<String, String>,
    text: String,
}

impl Shared {
    fn intern(&mut self, name: String, ty: &str, value: String) -> String {
        let declare = |value: &String| {
            self.text.push_str(&format!("const {name}: {ty} = {value};\n"));
            name
        };
        self.names.entry(value).or_insert_with_key(declare).clone()
    }
}

struct Tables<'a> {
    emitter: &'a Emitter<'a>,
    capabilities: FxHashMap<&'a str, u32>,
    shared: Shared,
}

pub(super) fn emit(emitter: &Emitter) -> File {
    let model = emitter.model;
    let capabilities = model.kind("Capability").into_iter().flat_map(|kind| &kind.enumerants);
    let capabilities = capabilities.map(|capability| (capability.name.as_str(), capability.value)).collect();
    let mut tables = Tables { emitter, capabilities, shared: Shared::default() };
    let mut file = file("tables");
    file.raw("\nuse super::typing;\nuse crate::grammar::rows::*;\nuse crate::target::NamedTarget;\nuse crate::text::FloatFormat;\nuse crate::*;\n\n");
    file.raw("/// The release of SPIRV-Headers that the tables come from.\n");
    file.raw(&format!("pub const GRAMMAR_RELEASE: &str = {:?};\n", model.release));
    file.raw(&format!("pub(crate) const LATEST_VERSION: Version = {};\n", version(model.version)));

    tables.kinds(&mut file);
    tables.instructions(&mut file);
    file.array("EXTENSIONS", "&str", model.extensions.iter().map(|name| format!("{name:?}")));
    file.array("GENERATORS", "(u16, &str)", model.generators.iter().map(|row| format!("{row:?}")));
    let targets = model.facts.targets.iter().map(|target| {
        let api = match target.api {
            Api::Vulkan(api) => format!("Api::Vulkan({})", version(api)),
            Api::OpenCl(api) => format!("Api::OpenCl({})", version(api)),
        };
        let includes =
            slice(target.includes.iter().map(|index| format!("Extension::{}", emitter.extensions[*index as usize])));
        let (name, version) = (&target.name, version(target.version));
        format!("NamedTarget {{ name: {name:?}, api: {api}, version: {version}, includes: {includes} }}")
    });
    file.array("TARGETS", "NamedTarget", targets);
    syntax(model, &mut file);
    file.raw("\n").raw(&tables.shared.text);
    file
}

fn syntax(model: &Model, file: &mut File) {
    let syntax = &model.facts.syntax;
    let floats = syntax.floats.iter().map(|(float, encoding)| {
        let size = format!("width: {}, fraction: {}", float.width, float.fraction);
        format!("FloatFormat {{ name: {:?}, {size}, encoding: {encoding:?}, finite: {} }}", float.name, float.finite)
    });
    file.array("FLOATS", "FloatFormat", floats);
    file.array("RESULT_NAMES", "(u32, &str)", syntax.results.iter().map(|row| format!("{row:?}")));
    file.array("BUILT_IN_NAMES", "(u32, &str)", syntax.built_ins.iter().map(|row| format!("{row:?}")));
}

impl Tables<'_> {
    fn kinds(&mut self, file: &mut File) {
        let emitter = self.emitter;
        file.raw("\nimpl Kind {\n");
        for (index, kind) in emitter.model.kinds.iter().enumerate() {
            let (name, category) = (&emitter.kind(&kind.name).constant, kind.category);
            file.raw(&format!("    pub const {name}: Self = Self::new({index}, Category::{category:?});\n"));
        }
        file.raw("}\n");
        let mut kinds = Vec::new();
        for kind in &emitter.model.kinds {
            let constant = &emitter.kind(&kind.name).constant;
            let table = format!("E_{}", constant.to_string().trim_start_matches("r#"));
            let enumerants = kind.enumerants.iter().map(|item| {
                let user = format!("{table}_{}", item.value);
                let (parameters, needs) =
                    (self.operands(&user, &item.parameters), self.needs(&user, &item.requirements));
                format!("enumerant({:?}, {}, {parameters}, {needs}){}", item.name, item.value, aliases(&item.aliases))
            });
            file.array(&table, "Enumerant", enumerants);
            let bases = slice(kind.bases.iter().map(|base| format!("Kind::{}", emitter.kind(base).constant)));
            kinds.push(format!("kind(Kind::{constant}, {:?}, &{table}, {bases})", kind.split_name().1));
        }
        file.array("KINDS", "KindInfo", kinds);
    }

    fn instructions(&mut self, file: &mut File) {
        let model = self.emitter.model;
        let signatures = super::typing::signatures(model).0;
        for set in model.all_sets() {
            let row = |item: &Instruction| {
                let user = format!("{}_{}", set.rust_name, item.opcode);
                let (operands, needs) = (self.operands(&user, &item.operands), self.needs(&user, &item.requirements));
                let Instruction { name, opcode, class, .. } = item;
                let typed = signatures.get(&(set.rust_name.as_str(), *opcode));
                let extras =
                    typed.map_or(String::new(), |name| format!(".typed(&typing::{name})")) + &aliases(&item.aliases);
                format!("instruction({name:?}, {opcode}, {class:?}, {operands}, {needs}){extras}")
            };
            let table = if set.import_name.is_empty() { "CORE".to_owned() } else { format!("I_{}", set.rust_name) };
            file.array(&table, "InstructionInfo", set.instructions.iter().map(row));
        }
        let sets = model.sets.iter().map(|set| {
            let (name, flags) = (&set.import_name, (set.any_revision, set.printed_by_number));
            let flags = format!("any_revision: {}, printed_by_number: {}", flags.0, flags.1);
            format!("SetInfo {{ import_name: {name:?}, instructions: &I_{}, {flags} }}", set.rust_name)
        });
        file.array("SETS", "SetInfo", sets);
    }

    fn operands(&mut self, user: &str, operands: &[Operand]) -> String {
        if operands.is_empty() {
            return "&[]".to_owned();
        }
        let operand = |Operand { kind, quantity, name }: &Operand| {
            let kind = self.emitter.kind(kind);
            let function = match quantity {
                _ if kind.constant == "IdResultType" => return "TYPE".to_owned(),
                _ if kind.constant == "IdResult" => return "RESULT".to_owned(),
                Quantity::One if kind.constant == "IdRef" => return format!("id({name:?})"),
                Quantity::One => "one",
                Quantity::Optional => "optional",
                Quantity::Any => "any",
            };
            let parameters = if kind.has_parameters { ".with_parameters()" } else { "" };
            format!("{function}(Kind::{}, {name:?}){parameters}", kind.constant)
        };
        let value = slice(operands.iter().map(operand));
        self.shared.intern(format!("O_{user}"), "&[OperandInfo]", value)
    }

    fn needs(&mut self, user: &str, needs: &Requirements) -> String {
        let is_unconditional = needs.capabilities.is_empty() && needs.extensions.is_empty() && !needs.provisional;
        if is_unconditional && (needs.version, needs.last_version) == (Some(Version(1, 0)), None) {
            return "FREE".to_owned();
        }
        let optional = |value: Option<Version>| value.map_or("None".to_owned(), |v| format!("Some({})", version(v)));
        let capabilities = needs.capabilities.iter().map(|name| self.capabilities[name.as_str()]);
        let extensions = needs.extensions.iter().flat_map(|name| self.emitter.model.extensions.binary_search(name));
        let value = format!(
            "&needs({}, {}, {}, {}, {})",
            slice(capabilities.map(|value| format!("Capability({value})"))),
            slice(extensions.map(|index| format!("Extension::{}", self.emitter.extensions[index]))),
            optional(needs.version),
            optional(needs.last_version),
            needs.provisional,
        );
        self.shared.intern(format!("R_{user}"), "&Requirements", value)
    }
}

fn aliases(aliases: &[String]) -> String {
    if aliases.is_empty() { String::new() } else { format!(".aliased(&{aliases:?})") }
}

fn version(Version(major, minor): Version) -> String {
    format!("Version::new({major}, {minor})")
}

//! How to tell what language an input is in.

use std::fmt;

use crate::{Diagnostic, Result, Source};

const GLSL_EXTENSIONS: &str = "glsl vert tesc tese geom frag comp task mesh rgen rint rahit rchit rmiss rcall";
const HLSL_TO_TEXT: &str = "clang --driver-mode=dxc -T cs_6_0 -spirv -Xclang -emit-llvm -Fc out.ll";

/// What an input is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// A SPIR-V binary.
    Spirv,
    /// SPIR-V assembly.
    SpirvAssembly,
    /// GLSL.
    Glsl,
    /// WGSL.
    Wgsl,
    /// LLVM's text IR.
    Llvm,
    /// The text form of opsmith's IR.
    Ir,
    /// An AMD code object.
    AmdObject,
    /// AMD assembly.
    AmdAssembly,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Spirv => "a SPIR-V binary",
            Self::SpirvAssembly => "SPIR-V assembly",
            Self::Glsl => "GLSL",
            Self::Wgsl => "WGSL",
            Self::Llvm => "LLVM IR",
            Self::Ir => "opsmith IR",
            Self::AmdObject => "an AMD code object",
            Self::AmdAssembly => "AMD assembly",
        })
    }
}

impl Source {
    /// Tells the language from the contents, or else from the extension.
    pub fn language(&self) -> Result<Language> {
        let (name, bytes) = (self.name(), self.bytes());
        let refuse = |what: &str, remedy: String| Err(Diagnostic::error(what).with_note(remedy).in_file(name).into());
        match bytes.first_chunk() {
            _ if opsmith_spirv::is_binary(bytes) => return Ok(Language::Spirv),
            _ if opsmith_isa::object::is_amd(bytes) => return Ok(Language::AmdObject),
            Some(b"\x7fELF") => {
                return Err(Diagnostic::error("this ELF file is not for an AMD GPU").in_file(name).into());
            }
            Some(b"BC\xc0\xde" | b"\xde\xc0\x17\x0b") => {
                return refuse("LLVM bitcode is not read", format!("make text IR with `llvm-dis {name} -o out.ll`"));
            }
            Some(b"DXBC") => {
                return refuse("DXIL is not read", format!("make text IR from its source: `{HLSL_TO_TEXT} in.hlsl`"));
            }
            _ => {}
        }
        let text = self.text();
        let extension = name.rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_ascii_lowercase());
        let by_extension = match extension.as_str() {
            "spv" => Some(Language::Spirv),
            "spvasm" => Some(Language::SpirvAssembly),
            "wgsl" => Some(Language::Wgsl),
            "ll" => Some(Language::Llvm),
            "ir" => Some(Language::Ir),
            "s" => Some(Language::AmdAssembly),
            "hsaco" | "co" => Some(Language::AmdObject),
            other => GLSL_EXTENSIONS.split(' ').any(|known| known == other).then_some(Language::Glsl),
        };
        if let Some(language) = by_opening(&text) {
            return Ok(language);
        }
        let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        let hlsl = || refuse("HLSL source is not read", format!("make text IR with `{HLSL_TO_TEXT} {name}`"));
        match by_extension {
            _ if ["hlsl", "hlsli", "fx"].contains(&extension.as_str()) => hlsl(),
            None | Some(Language::Glsl) if has(&["[numthreads("]) => hlsl(),
            Some(language) => Ok(language),
            None if has(&["@compute", "@vertex", "@fragment"]) => Ok(Language::Wgsl),
            None if has(&[": SV_", ":SV_"]) => hlsl(),
            None if extension == "cl" || has(&["kernel void "]) => refuse(
                "OpenCL C source is not read",
                format!("make text IR with `clang -x cl --target=spirv64 -O2 -S -emit-llvm {name} -o out.ll`"),
            ),
            None if has(&["void main"]) => Ok(Language::Glsl),
            None if has(&[".amdgcn_target", ".amdhsa_kernel"]) || opsmith_isa::terascale::is_assembly(&text) => {
                Ok(Language::AmdAssembly)
            }
            None => refuse(
                if text.trim().is_empty() { "the input is empty" } else { "cannot tell what language this is" },
                "opsmith reads SPIR-V (.spv, .spvasm), GLSL (.comp, .vert, .frag, …), WGSL (.wgsl), LLVM IR (.ll) \
                 and its own IR (.ir)"
                    .to_owned(),
            ),
        }
    }
}

/// The language that the first line of code leaves no doubt about.
fn by_opening(text: &str) -> Option<Language> {
    let mut rest = text.trim_start();
    while rest.starts_with([';', '/']) {
        rest = rest.split_once(if rest.starts_with("/*") { "*/" } else { "\n" })?.1.trim_start();
    }
    let mut words = rest.lines().next()?.split_whitespace();
    let is_opcode = |word: &str| word.strip_prefix("Op").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    match (words.next()?, words.next().unwrap_or(""), words.next().unwrap_or("")) {
        ("#version", ..) | ("#", "version", _) => Some(Language::Glsl),
        (".amdgcn_target", ..) => Some(Language::AmdAssembly),
        ("opsmith" | "opsmith-ir", ..) => Some(Language::Ir),
        ("target", "triple" | "datalayout", _) | ("source_filename" | "define" | "declare", ..) => Some(Language::Llvm),
        (name, "=", "type") if name.starts_with('%') => Some(Language::Llvm),
        (first, ..) if is_opcode(first) => Some(Language::SpirvAssembly),
        (_, "=", third) if is_opcode(third) => Some(Language::SpirvAssembly),
        _ => None,
    }
}

//! Raises preprocessed OpenGL and ES source to Vulkan GLSL, word by word and with its lines kept.

use std::borrow::Cow;

use crate::Stage;
use crate::fixed_function::{self, Prelude};
use crate::tokens::{self, Kind, Token};
use crate::version::{Profile, Version};

/// Starts each name that could not stay as it was.
pub(crate) const PREFIX: &str = "opsmithRaised_";

const INSTANCE: &str = "gl_InstanceID";

/// The name that the source used for something that the SPIR-V calls `name`.
pub fn source_name(name: &str) -> &str {
    name.strip_prefix(PREFIX).unwrap_or(name)
}

/// Words that were free for authors before a desktop and an ES version took them.
const TAKEN_LATER: [(u32, u32, &str); 14] = [
    (130, 300, "texture textureProj textureLod textureProjLod textureGrad textureProjGrad texelFetch textureSize"),
    (130, 300, "uint uvec2 uvec3 uvec4 smooth flat case common partition active filter layout"),
    (120, 300, "transpose outerProduct"),
    (130, 300, "round roundEven trunc modf sinh cosh tanh asinh acosh atanh isnan isinf"),
    (140, 300, "inverse"),
    (150, 300, "determinant"),
    (400, 310, "frexp ldexp bitCount findLSB findMSB bitfieldExtract bitfieldInsert bitfieldReverse"),
    (400, 320, "fma"),
    (120, 300, "centroid mat2x2 mat2x3 mat2x4 mat3x2 mat3x3 mat3x4 mat4x2 mat4x3 mat4x4"),
    (130, 310, "noperspective image1D image2D image3D imageCube"),
    (400, 320, "sample patch subroutine precise"),
    (420, 310, "coherent restrict readonly writeonly resource"),
    (430, 310, "buffer shared"),
    (u32::MAX, u32::MAX, "sampler samplerShadow subpassInput"),
];

/// Extensions whose features are in Vulkan GLSL, or are raised to it here.
const ABSORBED_EXTENSIONS: [&str; 11] = [
    "GL_ARB_compatibility",
    "GL_ARB_draw_buffers",
    "GL_ARB_shader_texture_lod",
    "GL_EXT_draw_buffers",
    "GL_EXT_frag_depth",
    "GL_EXT_gpu_shader4",
    "GL_EXT_shader_texture_lod",
    "GL_EXT_shadow_samplers",
    "GL_EXT_texture_array",
    "GL_OES_standard_derivatives",
    "GL_OES_texture_3D",
];

/// Blanks the directives that ask for such extensions, some of which glslang does not know.
pub(crate) fn without_absorbed_extensions(text: &str, version: Version) -> Cow<'_, str> {
    let is_absorbed = |token: &Token<'_>| {
        let mut words = tokens::code(&token.text[1..]);
        words.next() == Some("extension") && words.next().is_some_and(|name| ABSORBED_EXTENSIONS.contains(&name))
    };
    let kept = tokens::tokens(text).filter(|token| token.kind != Kind::Directive || !is_absorbed(token));
    if version.needs_raising() { Cow::Owned(kept.map(|token| token.text).collect()) } else { Cow::Borrowed(text) }
}

/// Whether a stage of any version reads the instance's number, which only raising makes count from 0. ES has no first
/// instance other than 0.
pub(crate) fn counts_instances(body: &str, version: Version) -> bool {
    version.profile != Profile::Es && body.contains(INSTANCE) && tokens::code(body).any(|word| word == INSTANCE)
}

/// `body` as a whole shader of Vulkan GLSL. `gl_TexCoord` gets `coordinate_sets` elements.
pub(crate) fn raise(body: &str, version: Version, stage: Stage, coordinate_sets: u32) -> String {
    let tokens: Vec<_> = tokens::tokens(body).collect();
    let mut prelude = Prelude::new(body, version, stage, coordinate_sets);
    let renamed = names_taken_later(body, version);
    let (counts_instances, clamps) = (counts_instances(body, version), fixed_function::color_clamps(body, stage));
    // Colours are clamped as their vertex leaves.
    let wraps_main = clamps.is_some() && stage != Stage::Geometry;
    let (mut raised, mut end_of_code) = (String::with_capacity(body.len()), 0);
    // For each open parenthesis, what follows its partner.
    let mut open: Vec<&str> = Vec::new();
    let mut next_closing = "";
    let mut dropping = false;
    for (index, token) in tokens.iter().enumerate() {
        let following = || tokens[index..].iter().filter(|token| token.kind != Kind::Blank).map(|token| token.text);
        let text = token.text;
        let is_call = || following().nth(1) == Some("(");
        dropping |= token.kind == Kind::Word && open.is_empty() && Prelude::is_redeclaration(following());
        match (token.kind, text) {
            (Kind::Blank | Kind::Directive, _) => raised.push_str(text),
            _ if dropping => dropping = text != ";",
            (_, "(") => {
                open.push(std::mem::take(&mut next_closing));
                raised.push('(');
            }
            (_, ")") => raised.extend([")", open.pop().unwrap_or_default()]),
            (Kind::Mark, _) => raised.push_str(text),
            (_, "attribute") => raised.push_str("in"),
            (_, "varying") => raised.push_str(if stage == Stage::Fragment { "in" } else { "out" }),
            (_, INSTANCE) if counts_instances => raised.push_str("(gl_InstanceIndex - gl_BaseInstanceARB)"),
            (_, "main") if wraps_main => raised.extend([PREFIX, text]),
            (_, "EmitVertex") if let Some(clamps) = &clamps => raised.extend([clamps.as_str(), ", ", text]),
            (_, "gl_FragDepthEXT") => raised.push_str("gl_FragDepth"),
            // Vulkan has no implementation-defined block layouts.
            (_, "shared" | "packed") if !open.is_empty() && !version.is_before(140, 300) && in_layout(&raised) => {
                raised.push_str("std140");
            }
            _ if renamed.contains(&text) => raised.extend([PREFIX, text]),
            _ => match (Lookup::parse(text), prelude.declare(text)) {
                (Some(lookup), _) if is_call() => {
                    // Desktop shadow lookups gave luminance, where today's give one number.
                    if lookup.gives_luminance {
                        raised.push_str("vec2(");
                        next_closing = ", 1.0).xxxy";
                    }
                    raised.extend([lookup.family, lookup.variant]);
                }
                (Some(_), _) if version.is_before(420, 310) && !is_type(&tokens[index + 1..]) => {
                    raised.extend([PREFIX, text]);
                }
                (_, Some(name)) => raised.extend([PREFIX, name]),
                _ => raised.push_str(text),
            },
        }
        if token.kind == Kind::Mark {
            end_of_code = raised.len();
        }
    }
    if let Some(clamps) = clamps.filter(|_| wraps_main) {
        raised.insert_str(end_of_code, &format!(" void main() {{ {PREFIX}main(); {clamps}; }}"));
    }
    let extensions = if counts_instances { "#extension GL_ARB_shader_draw_parameters : require\n" } else { "" };
    format!("#version {}\n{extensions}{}{raised}", version.number.max(450), prelude.text())
}

fn in_layout(raised: &str) -> bool {
    raised.rsplit_once('(').is_some_and(|(before, _)| before.trim_end().ends_with("layout"))
}

/// The words of [`TAKEN_LATER`] that `body` declares as names, rather than having them from an extension.
fn names_taken_later(body: &str, version: Version) -> Vec<&str> {
    let lists = TAKEN_LATER.iter().filter(|(desktop, es, _)| version.is_before(*desktop, *es));
    let taken: Vec<_> = lists.flat_map(|(.., words)| words.split(' ')).collect();
    let code: Vec<_> = tokens::code(body).collect();
    let is_word = |text: &str| text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let declares = |[before, word, after]: &&[&str; 3]| match *after {
        ";" | "=" | "," | ")" | "{" => true,
        "(" | "[" => is_word(before) && !["return", "else"].contains(before),
        _ => false,
    } && taken.contains(word);
    code.array_windows().filter(declares).map(|[_, word, _]| *word).collect()
}

/// Whether the word before `rest` starts a declaration.
fn is_type(rest: &[Token<'_>]) -> bool {
    rest.iter().find(|token| token.kind != Kind::Blank).is_some_and(|token| token.kind == Kind::Word)
}

/// A texture function from the time when their names held the kind of sampler, such as `texture2DProjLod`.
struct Lookup<'a> {
    family: &'static str,
    variant: &'a str,
    gives_luminance: bool,
}

impl<'a> Lookup<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let families = ["textureSize", "texelFetch", "texture", "shadow"];
        let (family, rest) = families.into_iter().find_map(|family| Some((family, name.strip_prefix(family)?)))?;
        let kinds = ["1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube", "Buffer"];
        let rest = kinds.into_iter().find_map(|kind| rest.strip_prefix(kind))?;
        let variant = rest.strip_suffix("EXT").or(rest.strip_suffix("ARB")).unwrap_or(rest);
        let known = ["", "Lod", "Grad"].contains(&variant.trim_start_matches("Proj").trim_end_matches("Offset"));
        let is_shadow = family == "shadow";
        let family = if is_shadow { "texture" } else { family };
        known.then_some(Self { family, variant, gives_luminance: is_shadow && !rest.ends_with("EXT") })
    }
}

//! The built-ins of fixed-function OpenGL, declared as ordinary inputs, outputs and uniforms.

use std::collections::BTreeSet;

use crate::Stage;
use crate::raise::PREFIX;
use crate::tokens;
use crate::version::Version;

/// The least number of lights, clip planes, texture coordinates and draw buffers that OpenGL 3 guarantees.
const UNITS: u32 = 8;

const MATERIAL: &str = "vec4 emission, ambient, diffuse, specular; float shininess;";
const LIGHT: &str = "vec4 ambient, diffuse, specular, position, halfVector; vec3 spotDirection; \
    float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, linearAttenuation, quadraticAttenuation;";
const POINT: &str = "float size, sizeMin, sizeMax, fadeThresholdSize, \
    distanceConstantAttenuation, distanceLinearAttenuation, distanceQuadraticAttenuation;";

/// Each structure of state: its name, its members, whether its uniforms are arrays, and their names.
const STRUCTURES: [(&str, &str, bool, &[&str]); 8] = [
    ("gl_DepthRangeParameters", "float near, far, diff;", false, &["gl_DepthRange"]),
    ("gl_PointParameters", POINT, false, &["gl_Point"]),
    ("gl_MaterialParameters", MATERIAL, false, &["gl_FrontMaterial", "gl_BackMaterial"]),
    ("gl_LightSourceParameters", LIGHT, true, &["gl_LightSource"]),
    ("gl_LightModelParameters", "vec4 ambient;", false, &["gl_LightModel"]),
    ("gl_LightModelProducts", "vec4 sceneColor;", false, &["gl_FrontLightModelProduct", "gl_BackLightModelProduct"]),
    ("gl_LightProducts", "vec4 ambient, diffuse, specular;", true, &["gl_FrontLightProduct", "gl_BackLightProduct"]),
    ("gl_FogParameters", "vec4 color; float density, start, end, scale;", false, &["gl_Fog"]),
];

/// The outputs that OpenGL clamps to the range from 0 to 1 before it interpolates them.
const COLORS: [&str; 4] = ["gl_FrontColor", "gl_BackColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor"];

/// An expression that clamps the colours which a stage writes, if it writes any.
pub(crate) fn color_clamps(body: &str, stage: Stage) -> Option<String> {
    let written: BTreeSet<_> = tokens::code(body).filter(|word| COLORS.contains(word)).collect();
    let clamps: Vec<_> = written.iter().map(|it| format!("{PREFIX}{it} = clamp({PREFIX}{it}, 0.0, 1.0)")).collect();
    (stage != Stage::Fragment && !clamps.is_empty()).then(|| clamps.join(", "))
}

/// How many elements `gl_TexCoord` needs for `body`.
pub(crate) fn coordinate_sets(body: &str) -> u32 {
    elements_used(body, "gl_TexCoord")
}

/// One more than the highest index of the array `name`, or all the units if that is not a plain number.
fn elements_used(body: &str, name: &str) -> u32 {
    if !body.contains(name) {
        return 1;
    }
    let code: Vec<_> = tokens::code(body).collect();
    let needed = |[_, _, index, close]: &[&str; 4]| match index.parse::<u32>() {
        Ok(index) if *close == "]" => index.saturating_add(1).min(UNITS),
        _ => UNITS,
    };
    code.array_windows::<4>().filter(|[first, ..]| *first == name).map(needed).max().unwrap_or(1)
}

/// The declarations of the built-ins that one shader uses.
pub(crate) struct Prelude {
    version: Version,
    stage: Stage,
    coordinate_sets: u32,
    draw_buffers: u32,
    /// Sorted by a rank that puts each after what it needs, so that the order of first use does not change numbers.
    declarations: BTreeSet<(Rank, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Type,
    /// `gl_Vertex` is attribute 0, as in OpenGL.
    Position,
    Variable,
    Function,
}

impl Prelude {
    pub(crate) fn new(body: &str, version: Version, stage: Stage, coordinate_sets: u32) -> Self {
        let draw_buffers = elements_used(body, "gl_FragData");
        Self { version, stage, coordinate_sets, draw_buffers, declarations: BTreeSet::new() }
    }

    /// If `word` is a built-in, declares it and gives its new name, which follows [`PREFIX`].
    pub(crate) fn declare<'a>(&mut self, word: &'a str) -> Option<&'a str> {
        if word == "ftransform" && self.stage == Stage::Vertex && self.version.number > 100 {
            let (matrix, vertex) = (self.declare("gl_ModelViewProjectionMatrix")?, self.declare("gl_Vertex")?);
            let text = format!("vec4 {PREFIX}{word}() {{ return {PREFIX}{matrix} * {PREFIX}{vertex}; }}");
            self.declarations.insert((Rank::Function, text));
            return Some(word);
        }
        word.strip_prefix("gl_")?;
        for (name, members, is_array, uniforms) in STRUCTURES {
            if word == name || uniforms.contains(&word) {
                self.declarations.insert((Rank::Type, format!("struct {PREFIX}{name} {{ {members} }};")));
                if word != name {
                    self.add(&format!("uniform {PREFIX}{name}"), word, is_array.then_some(UNITS));
                }
                return Some(word);
            }
        }
        // A fragment shader reads the front colours under other names. Varyings are matched by the writer's.
        let name = match (self.stage, word) {
            (Stage::Fragment, "gl_Color") => "gl_FrontColor",
            (Stage::Fragment, "gl_SecondaryColor") => "gl_FrontSecondaryColor",
            _ => word,
        };
        let (kind, length) = self.variable(name).or_else(|| uniform(name))?;
        self.add(kind, name, length);
        Some(name)
    }

    fn variable(&self, name: &str) -> Option<(&'static str, Option<u32>)> {
        use Stage::{Fragment, Vertex};
        let is_coordinate = name.strip_prefix("gl_MultiTexCoord").and_then(|unit| unit.parse::<u32>().ok());
        Some(match (self.stage, name) {
            (Vertex, "gl_Vertex" | "gl_Color" | "gl_SecondaryColor") => ("in vec4", None),
            (Vertex, _) if is_coordinate.is_some_and(|unit| unit < UNITS) => ("in vec4", None),
            (Vertex, "gl_Normal") => ("in vec3", None),
            (Vertex, "gl_FogCoord") | (Fragment, "gl_FogFragCoord") => ("in float", None),
            (Fragment, "gl_FrontColor" | "gl_FrontSecondaryColor") => ("in vec4", None),
            (Fragment, "gl_TexCoord") => ("in vec4", Some(self.coordinate_sets)),
            (Fragment, "gl_FragColor") => ("layout(location = 0) out vec4", None),
            (Fragment, "gl_FragData") => ("layout(location = 0) out vec4", Some(self.draw_buffers)),
            (Fragment, _) => return None,
            _ if COLORS.contains(&name) => ("out vec4", None),
            (_, "gl_TexCoord") => ("out vec4", Some(self.coordinate_sets)),
            (_, "gl_FogFragCoord") => ("out float", None),
            // It feeds the user clip planes, which Vulkan lacks.
            (_, "gl_ClipVertex") => ("vec4", None),
            _ => return None,
        })
    }

    fn add(&mut self, kind: &str, name: &str, length: Option<u32>) {
        let suffix = match length {
            Some(value) if kind.starts_with("const") => format!(" = {value}"),
            Some(length) => format!("[{length}]"),
            None => String::new(),
        };
        let rank = if name == "gl_Vertex" { Rank::Position } else { Rank::Variable };
        self.declarations.insert((rank, format!("{kind} {PREFIX}{name}{suffix};")));
    }

    /// Whether the statement that starts with `words` only gives `gl_TexCoord` its size.
    pub(crate) fn is_redeclaration<'a>(mut words: impl Iterator<Item = &'a str>) -> bool {
        matches!(words.next(), Some("varying" | "in" | "out")) && words.take(2).eq(["vec4", "gl_TexCoord"])
    }

    pub(crate) fn text(&self) -> String {
        self.declarations.iter().flat_map(|(_, text)| [text, "\n"]).collect()
    }
}

/// The kind of a uniform or a constant, with its length or value.
fn uniform(name: &str) -> Option<(&'static str, Option<u32>)> {
    let plain = name.trim_end_matches("Transpose").trim_end_matches("Inverse");
    Some(match (plain, name.trim_end_matches(['S', 'T', 'R', 'Q'])) {
        ("gl_ModelViewMatrix" | "gl_ProjectionMatrix" | "gl_ModelViewProjectionMatrix", _) => ("uniform mat4", None),
        ("gl_TextureMatrix", _) => ("uniform mat4", Some(UNITS)),
        ("gl_NormalMatrix", _) => ("uniform mat3", None),
        ("gl_NormalScale", _) => ("uniform float", None),
        ("gl_ClipPlane" | "gl_TextureEnvColor", _) | (_, "gl_EyePlane" | "gl_ObjectPlane") => {
            ("uniform vec4", Some(UNITS))
        }
        ("gl_MaxLights" | "gl_MaxClipPlanes" | "gl_MaxTextureUnits" | "gl_MaxTextureCoords", _) => {
            ("const int", Some(UNITS))
        }
        ("gl_MaxDrawBuffers", _) => ("const int", Some(UNITS)),
        _ => return None,
    })
}

//! Safe handles on glslang's C interface.
//!
//! The `glslang` crate's own handles can neither keep line information nor number bindings and locations.

#![expect(unsafe_code, reason = "calls into C")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::RwLockWriteGuard;

use glslang_sys as sys;
use sys::{glslang_messages_t as Messages, glslang_shader_options_t as ShaderOptions};

use crate::version::Version;
use crate::{Include, Includer, Stage};

/// Allows `#include`, and names in `#line`.
pub(crate) const PREAMBLE: &str = "#extension GL_GOOGLE_include_directive : enable\n";
/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 64;
const VULKAN_RULES: Messages = Messages(Messages::SPV_RULES.0 | Messages::VULKAN_RULES.0);
static LIMITS: ::glslang::limits::ResourceLimits = ::glslang::limits::DEFAULT_LIMITS;

/// One stage. glslang keeps pointers into all that this holds.
pub(crate) struct Shader {
    handle: *mut sys::glslang_shader_t,
    input: Box<sys::glslang_input_t>,
    _code: CString,
    _preamble: CString,
}

impl Shader {
    /// With no `spirv_minor`, the text is taken as OpenGL's.
    fn new(text: &str, defines: &str, stage: Stage, spirv_minor: Option<u8>) -> Self {
        use sys::glslang_target_client_version_t as Client;
        use sys::glslang_target_language_version_t as Spirv;
        ::glslang::Compiler::acquire();
        let (client_version, target_language_version) = match spirv_minor {
            None => (Client::OpenGL450, Spirv::SPIRV1_0),
            Some(0) => (Client::Vulkan1_0, Spirv::SPIRV1_0),
            Some(1) => (Client::Vulkan1_1, Spirv::SPIRV1_1),
            Some(2) => (Client::Vulkan1_1, Spirv::SPIRV1_2),
            Some(3) => (Client::Vulkan1_1, Spirv::SPIRV1_3),
            Some(4) => (Client::Vulkan1_2, Spirv::SPIRV1_4),
            Some(5) => (Client::Vulkan1_2, Spirv::SPIRV1_5),
            Some(_) => (Client::Vulkan1_3, Spirv::SPIRV1_6),
        };
        let (client, target_language, rules) = match spirv_minor {
            None => (sys::glslang_client_t::None, sys::glslang_target_language_t::None, Messages::DEFAULT),
            Some(_) => (sys::glslang_client_t::Vulkan, sys::glslang_target_language_t::SPIRV, VULKAN_RULES),
        };
        let (code, preamble) = (c_string(text), c_string(&format!("{PREAMBLE}{defines}")));
        let input = Box::new(sys::glslang_input_t {
            language: sys::glslang_source_t::GLSL,
            stage: c_stage(stage),
            client,
            client_version,
            target_language,
            target_language_version,
            code: code.as_ptr(),
            // For Vulkan, glslang also takes this as the value of the macro VULKAN.
            default_version: if spirv_minor.is_some() { 100 } else { Version::UNSTATED.number as c_int },
            default_profile: sys::glslang_profile_t::None,
            force_default_version_and_profile: 0,
            forward_compatible: 0,
            messages: Messages(rules.0 | Messages::CASCADING_ERRORS.0),
            // `ResourceLimits` is a transparent wrapper.
            resource: std::ptr::from_ref(&LIMITS).cast(),
            callbacks: sys::glsl_include_callbacks_t {
                include_system: Some(include::<false>),
                include_local: Some(include::<true>),
                free_include_result: None,
            },
            callbacks_ctx: std::ptr::null_mut(),
        });
        // SAFETY: the input and both strings are on the heap, and live as long as the handle.
        let handle = unsafe {
            let handle = sys::glslang_shader_create(&*input);
            sys::glslang_shader_set_preamble(handle, preamble.as_ptr());
            handle
        };
        Self { handle, input, _code: code, _preamble: preamble }
    }

    /// Parses preprocessed text, and also gives the log.
    pub(crate) fn parse(text: &str, stage: Stage, spirv_minor: u8) -> (Option<Self>, String) {
        // The relaxed rules allow loose uniforms and OpenGL's built-ins, but mistranslate a sampler that is constructed
        // in a call's argument. So they are kept for the shaders that need them.
        match Self::parse_by(ShaderOptions::DEFAULT, text, stage, spirv_minor) {
            (None, _) => Self::parse_by(ShaderOptions::VULKAN_RULES_RELAXED, text, stage, spirv_minor),
            parsed => parsed,
        }
    }

    fn parse_by(rules: ShaderOptions, text: &str, stage: Stage, spirv_minor: u8) -> (Option<Self>, String) {
        let shader = Self::new(text, "", stage, Some(spirv_minor));
        let options = ShaderOptions::AUTO_MAP_BINDINGS.0 | ShaderOptions::AUTO_MAP_LOCATIONS.0 | rules.0;
        // SAFETY: the handle and the input are alive, and parsing calls no includer.
        let parsed = unsafe {
            sys::glslang_shader_set_options(shader.handle, options);
            sys::glslang_shader_set_default_uniform_block_name(shader.handle, c"Uniforms".as_ptr());
            sys::glslang_shader_set_preprocessed_code(shader.handle, shader.input.code);
            sys::glslang_shader_parse(shader.handle, &*shader.input) != 0
        };
        let log = shader.log();
        (parsed.then_some(shader), log)
    }

    fn log(&self) -> String {
        // SAFETY: the handle is alive, and owns the text.
        unsafe { copy(sys::glslang_shader_get_info_log(self.handle)) }
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        // SAFETY: no program borrows the handle any longer.
        unsafe { sys::glslang_shader_delete(self.handle) }
    }
}

/// Throws away the tables of built-in functions. The lock shows that no thread is using them.
pub(crate) fn forget_builtins(_alone: &RwLockWriteGuard<'_, ()>) {
    // SAFETY: no shader or program is alive, and the process is initialized again at once.
    unsafe {
        sys::glslang_finalize_process();
        sys::glslang_initialize_process();
    }
}

/// Runs the preprocessor, and also gives the log.
pub(crate) fn preprocess(
    text: &str,
    defines: &str,
    stage: Stage,
    spirv_minor: Option<u8>,
    includer: &mut Includer<'_>,
) -> (Option<String>, String) {
    let mut includes = Includes { includer, found: Vec::new() };
    let mut shader = Shader::new(text, defines, stage, spirv_minor);
    shader.input.callbacks_ctx = std::ptr::from_mut(&mut includes).cast();
    // SAFETY: `includes` outlives the shader, and only `include` touches it meanwhile.
    let output = unsafe {
        let done = sys::glslang_shader_preprocess(shader.handle, &*shader.input) != 0;
        done.then(|| copy(sys::glslang_shader_get_preprocessed_code(shader.handle)))
    };
    (output, shader.log())
}

struct Includes<'a, 'b> {
    includer: &'a mut Includer<'b>,
    /// What glslang was given, with the name and the text that it points to.
    found: Vec<(Box<sys::glsl_include_result_t>, CString, String)>,
}

unsafe extern "C" fn include<const RELATIVE: bool>(
    context: *mut c_void,
    name: *const c_char,
    from: *const c_char,
    depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: `preprocess` set the context, and glslang passes two strings.
    let (includes, name, from) = unsafe { (&mut *context.cast::<Includes<'_, '_>>(), copy(name), copy(from)) };
    let request = Include { name: &name, relative_to: RELATIVE.then_some(&from) };
    let found = match depth > MAX_INCLUDE_DEPTH {
        // glslang shows the text of a nameless result as the cause.
        true => Some((String::new(), format!("includes nest more than {MAX_INCLUDE_DEPTH} deep"))),
        false => catch_unwind(AssertUnwindSafe(|| (includes.includer)(request))).ok().flatten(),
    };
    let Some((name, text)) = found else { return std::ptr::null_mut() };
    let name = c_string(&name);
    let result = sys::glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    &raw mut *includes.found.push_mut((Box::new(result), name, text)).0
}

/// Linked stages.
pub(crate) struct Program<'a> {
    handle: *mut sys::glslang_program_t,
    shaders: PhantomData<&'a [Shader]>,
}

impl<'a> Program<'a> {
    /// Links the stages and numbers their bindings and locations, or gives the log.
    pub(crate) fn link(shaders: &'a [Shader]) -> Result<Self, String> {
        let first = shaders.iter().map(|shader| shader.input.stage).min_by_key(|stage| *stage as u32);
        let first = first.ok_or("There is no stage to link.")?;
        // SAFETY: the shaders are parsed and outlive the program, and `first` is one of their stages.
        unsafe {
            let program = Self { handle: sys::glslang_program_create(), shaders: PhantomData };
            for shader in shaders {
                sys::glslang_program_add_shader(program.handle, shader.handle);
            }
            let linked = sys::glslang_program_link(program.handle, VULKAN_RULES.0) != 0 && {
                let resolver = sys::glslang_glsl_resolver_create(program.handle, first);
                let mapper = sys::glslang_glsl_mapper_create();
                let mapped = sys::glslang_program_map_io_with_resolver_and_mapper(program.handle, resolver, mapper);
                sys::glslang_glsl_mapper_delete(mapper);
                sys::glslang_glsl_resolver_delete(resolver);
                mapped != 0
            };
            if linked { Ok(program) } else { Err(copy(sys::glslang_program_get_info_log(program.handle))) }
        }
    }

    /// The SPIR-V of one of the linked stages, with line information, and the log.
    pub(crate) fn generate(&mut self, stage: Stage, file: &str) -> (Vec<u32>, String) {
        // SAFETY: the options are flags and optional strings, for which zero is valid; the stage was linked; and the
        // words are copied while the program owns them.
        unsafe {
            let mut options: sys::glslang_spv_options_t = std::mem::zeroed();
            options.generate_debug_info = true;
            options.disable_optimizer = true;
            sys::glslang_program_set_source_file(self.handle, c_stage(stage), c_string(file).as_ptr());
            sys::glslang_program_SPIRV_generate_with_options(self.handle, c_stage(stage), &mut options);
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(self.handle)];
            sys::glslang_program_SPIRV_get(self.handle, words.as_mut_ptr());
            (words, copy(sys::glslang_program_SPIRV_get_messages(self.handle)))
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        unsafe { sys::glslang_program_delete(self.handle) }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// # Safety
/// `text` is null, or ends in a NUL.
unsafe fn copy(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

fn c_stage(stage: Stage) -> sys::glslang_stage_t {
    use sys::glslang_stage_t as C;
    match stage {
        Stage::Vertex => C::Vertex,
        Stage::TessellationControl => C::TesselationControl,
        Stage::TessellationEvaluation => C::TesselationEvaluation,
        Stage::Geometry => C::Geometry,
        Stage::Task => C::Task,
        Stage::Mesh => C::Mesh,
        Stage::Fragment => C::Fragment,
        Stage::Compute => C::Compute,
        Stage::RayGeneration => C::RayGeneration,
        Stage::Intersection => C::Intersect,
        Stage::AnyHit => C::AnyHit,
        Stage::ClosestHit => C::ClosestHit,
        Stage::Miss => C::Miss,
        Stage::Callable => C::Callable,
    }
}

//! What to run a compute program on or to draw, and what came of it. The interpreter and the simulator share these types.
//!
//! # Invariants
//! - A [`Job`] that [`Job::parse`] returns has passed [`Job::check`].
//! - No file is opened here: those that a job names come through the caller's function.
//!
//! ```
//! let text = r#"{"groups": [2, 1, 1], "args": [{"set": 0, "binding": 1, "type": "u16", "data": [1, 258]}]}"#;
//! let job = opsmith_job::Job::parse(text, |name| std::fs::read(name))?;
//! assert_eq!(job.args[0].bytes, [1, 0, 2, 1]);
//! # Ok::<(), opsmith_job::Error>(())
//! ```

mod error;
mod image;
mod json;
mod number;
mod outcome;
mod pipeline;
mod read;
mod read_image;
mod sampler;
mod scene;
mod texel;

pub use error::Error;
pub use image::{Dimension, Handle, Image};
pub use number::{Number, Scalar};
pub use outcome::{Outcome, Stats};
pub use pipeline::{Attribute, Pipeline, VertexBuffer};
pub use sampler::{Border, Filter, Sampler, Wrap};
pub use scene::{Blend, Compare, Cull, Scene, Topology, sample_offsets};
pub use texel::{Channel, Numeric, TexelFormat};

/// The most bytes that one argument may have: shaders learn a buffer's size as 32 bits.
const MAX_ARG_BYTES: u64 = u32::MAX as u64;

/// One dispatch of a compute program.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// The entry point. A program that has only one needs no name.
    pub entry: Option<String>,
    /// How many workgroups run, in x, y and z.
    pub groups: [u32; 3],
    /// A kernel's workgroup size. When it is given, arguments go by position.
    pub group_size: Option<[u32; 3]>,
    /// Specialization constants, by id.
    pub spec: Vec<(u32, Number)>,
    /// The arguments. Results are known by their index here.
    pub args: Vec<Arg>,
}

/// One argument of a job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Arg {
    /// How the program receives it.
    pub kind: ArgKind,
    /// Its contents. Empty for [`ArgKind::Local`] and for a sampler.
    pub bytes: Vec<u8>,
    /// The places in `bytes` that get a buffer's address before the run.
    pub addresses: Vec<Address>,
}

/// How a program receives an argument.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum ArgKind {
    /// Global memory. Without a slot it is a kernel's pointer argument, or is reached only through its address.
    Buffer(Option<Slot>),
    /// A shader's push constant block.
    PushConstants,
    /// A kernel's argument that is no pointer.
    ByValue,
    /// A kernel's pointer to this many bytes of workgroup memory.
    Local(u32),
    /// An image, a sampler or both.
    Handle(Handle),
}

/// Where a shader finds a buffer, an image or a sampler.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    /// The descriptor set.
    pub set: u32,
    /// The binding in the set.
    pub binding: u32,
    /// The place in an array of them, if the job names one.
    pub element: Option<u32>,
}

/// A request to write a buffer's 64-bit address into an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"offset\" and \"arg\"")]
pub struct Address {
    /// Where the address goes, in bytes.
    pub offset: usize,
    /// The index of the buffer.
    pub arg: usize,
}

impl Arg {
    /// An argument that holds no addresses.
    pub fn new(kind: ArgKind, bytes: impl Into<Vec<u8>>) -> Self {
        Self { kind, bytes: bytes.into(), addresses: Vec::new() }
    }

    /// Whether this is global memory, whose final bytes are a result.
    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, ArgKind::Buffer(_))
    }

    /// Whether its final bytes are a result: those of a buffer, and of an image that has no sampler.
    pub fn is_result(&self) -> bool {
        matches!(self.kind, ArgKind::Buffer(_) | ArgKind::Handle(Handle { sampler: None, .. }))
    }

    /// Where a shader finds this argument, if it is bound.
    pub fn slot(&self) -> Option<Slot> {
        match self.kind {
            ArgKind::Buffer(slot) | ArgKind::Handle(Handle { slot, .. }) => slot,
            _ => None,
        }
    }

    /// Its image and its sampler, if it has either.
    pub fn handle(&self) -> Option<&Handle> {
        if let ArgKind::Handle(handle) = &self.kind { Some(handle) } else { None }
    }

    /// The image whose texels its bytes are, if it is one.
    pub fn image(&self) -> Option<&Image> {
        self.handle()?.image.as_ref()
    }

    /// What it is, for a message: "a buffer", "an image".
    pub fn noun(&self) -> &'static str {
        match self.handle().map(|handle| handle.image.map(|image| image.dimension)) {
            None => "a buffer",
            Some(None) => "a sampler",
            Some(Some(Dimension::Buffer)) => "a texel buffer",
            Some(Some(_)) => "an image",
        }
    }

    fn check_handle(&self) -> Result<(), String> {
        let Some(Handle { image, sampler, .. }) = self.handle() else { return Ok(()) };
        sampler.iter().try_for_each(Sampler::check)?;
        let Some(image) = image else { return sampler.map(drop).ok_or("it has no image and no sampler".into()) };
        image.check()?;
        let (first, all, given) = (image.offset(1), image.offset(image.levels), self.bytes.len() as u64);
        if given != all {
            let level = if first < all { format!(", or {first} for level 0") } else { String::new() };
            return Err(format!("the image takes {all} bytes{level}, and has {given}"));
        }
        Ok(())
    }

    /// The bytes that the program starts with, given the address of the buffer with each index.
    pub fn bytes_with_addresses(&self, address_of: impl Fn(usize) -> u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for address in &self.addresses {
            if let Some(place) = bytes.get_mut(address.offset..).and_then(<[u8]>::first_chunk_mut) {
                *place = address_of(address.arg).to_le_bytes();
            }
        }
        bytes
    }
}

impl Job {
    /// A job with no arguments yet, for a program's only entry point.
    pub fn new(groups: [u32; 3]) -> Self {
        Self { entry: None, groups, group_size: None, spec: Vec::new(), args: Vec::new() }
    }

    /// The id of each workgroup, in the order in which they run: x counts fastest.
    pub fn group_ids(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        // The other axes of an empty grid may be too long to walk.
        let sides = if self.groups.contains(&0) { [0; 3] } else { self.groups };
        places(sides.map(|side| 0..side))
    }

    /// The index of the argument in a slot. One with no `element` is element 0.
    pub fn bound(&self, set: u32, binding: u32, element: u32) -> Option<usize> {
        self.elements(set, binding).find(|&(at, _)| at == element).map(|(_, index)| index)
    }

    /// The element and the index of each argument on a binding.
    pub fn elements(&self, set: u32, binding: u32) -> impl Iterator<Item = (u32, usize)> {
        self.args.iter().enumerate().filter_map(move |(index, arg)| {
            let slot = arg.slot().filter(|slot| (slot.set, slot.binding) == (set, binding))?;
            Some((slot.element.unwrap_or(0), index))
        })
    }

    /// The push constants, if the job has any.
    pub fn push_constants(&self) -> Option<&Arg> {
        self.args.iter().find(|arg| arg.kind == ArgKind::PushConstants)
    }

    /// Checks that the arguments agree with each other. Only a job built in code needs this.
    pub fn check(&self) -> Result<(), Error> {
        self.conflict().map_or(Ok(()), |(index, cause)| Err(Error::new(cause).of_argument(index)))
    }

    /// The first argument that is at odds with another, and why.
    fn conflict(&self) -> Option<(usize, String)> {
        let mut slots = std::collections::HashMap::new();
        let mut push_constants = None;
        for (index, arg) in self.args.iter().enumerate() {
            if let Some(Slot { set, binding, element }) = arg.slot()
                && let Some(first) = slots.insert((set, binding, element.unwrap_or(0)), index)
            {
                let element = element.map(|element| format!(", element {element}")).unwrap_or_default();
                return Some((index, format!("argument {first} already has set {set}, binding {binding}{element}")));
            }
            if let Err(cause) = arg.check_handle() {
                return Some((index, cause));
            }
            if arg.kind == ArgKind::PushConstants
                && let Some(first) = push_constants.replace(index)
            {
                return Some((index, format!("argument {first} already gives the push constants")));
            }
            for &Address { offset, arg: target } in &arg.addresses {
                if !self.args.get(target).is_some_and(Arg::is_buffer) {
                    return Some((index, format!("it asks for the address of argument {target}, which is no buffer")));
                }
                let size = arg.bytes.len();
                if offset.saturating_add(8) > size {
                    return Some((index, format!("an 8-byte address at offset {offset} overruns its {size} bytes")));
                }
            }
        }
        None
    }
}

/// Each place in a box, with x counting fastest.
fn places([xs, ys, zs]: [std::ops::Range<u32>; 3]) -> impl Iterator<Item = [u32; 3]> {
    zs.flat_map(move |z| ys.clone().map(move |y| (y, z))).flat_map(move |(y, z)| xs.clone().map(move |x| [x, y, z]))
}

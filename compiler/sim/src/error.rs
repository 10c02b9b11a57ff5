//! Why a run stopped, and where.

use std::fmt;

/// Why a run stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The sort of fault.
    pub kind: ErrorKind,
    /// The cause, without the place.
    pub message: String,
    /// The instruction at fault, once the kernel has started.
    pub site: Option<Box<Site>>,
}

/// The sorts of fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The code object is malformed or contradicts itself.
    Object,
    /// The job does not fit the kernel.
    Job,
    /// The simulator lacks the instruction or the processor.
    Unsupported,
    /// A result of a memory operation was touched before it was waited for.
    Wait,
    /// A hazard was not covered, or an erratum was met.
    Hazard,
    /// An undefined value decided a branch or an address.
    Undefined,
    /// An access was out of bounds, misaligned or forbidden.
    Memory,
    /// A register lies beyond what the kernel descriptor allocates.
    Register,
    /// The kernel trapped, or left its code.
    Trap,
    /// A workgroup ran past [`crate::Options::step_limit`], or can never end.
    StepLimit,
}

/// An executed instruction.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// Its address in the code object, as a disassembly shows it.
    pub address: u64,
    /// On TeraScale, its place in the program. The address is then that of its control flow instruction.
    pub location: Option<opsmith_isa::terascale::Location>,
    /// Its assembly text.
    pub instruction: String,
    /// The workgroup's id.
    pub group: [u32; 3],
    /// The wave, counted over the whole dispatch, as [`crate::trace`] takes it.
    pub wave: u64,
    /// The first lane at fault, unless the fault is the whole wave's.
    pub lane: Option<usize>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { address, location, instruction, group: [x, y, z], wave, lane } = self;
        let place = location.map_or_else(|| format!("{address:#x}"), |location| location.to_string());
        write!(f, "`{instruction}` at {place}, workgroup ({x}, {y}, {z}), wave {wave}")?;
        lane.map_or(Ok(()), |lane| write!(f, ", lane {lane}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(site) = &self.site {
            write!(f, "{site}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// An error that does not know its instruction yet.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    pub lane: Option<usize>,
}

pub(crate) type Result<T = (), E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message, lane: None }
    }

    pub(crate) fn in_lane(self, lane: usize) -> Self {
        Self { lane: Some(lane), ..self }
    }
}

impl From<Fault> for Error {
    fn from(Fault { kind, message, .. }: Fault) -> Self {
        Self { kind, message, site: None }
    }
}

/// Makes a [`Fault`] from an [`ErrorKind`]'s name and a message to format.
macro_rules! fault {
    ($kind:ident, $($message:tt)*) => {
        $crate::error::Fault::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use fault;

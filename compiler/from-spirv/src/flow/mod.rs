//! Turns blocks with merge annotations into a tree of regions.
//!
//! Blocks are read in the order of their structure. While a construct is open, its merge block, continue target and
//! cases have a [`Role`], and a branch to such a block is an exit. A *join* is where the exits of one kind meet: a
//! construct's results, or the parameters of a continuing region. A join gets a value for each phi that is read after
//! it, and for each value that is used beyond its region.

mod constructs;
mod joins;
mod switch;
mod unstructured;

use std::ops::Range;

use opsmith_ir::structure::NodeId;
use opsmith_ir::{Arena, Function, Inst, Region, Value, key};
use opsmith_spirv::{Id, Instruction};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

key!(pub(crate) BlockId);
key!(ScopeId);
key!(JoinId);

/// Counts the exits and the ends of regions that have been read.
type Time = u32;

/// Where the parts of a block lie among the reader's code.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// Its instructions after the label.
    code: Range<usize>,
    /// The place after its last phi.
    phis_end: usize,
    /// The place of its merge instruction.
    merge: Option<usize>,
}

struct Block {
    /// The offset of its function's header.
    function: usize,
    outline: Outline,
    role: Role,
    is_read: bool,
    /// The phi that was looked at last, and what it takes from this block.
    phi_input: (Id, Id),
    /// Its place in the plan of a function without merges.
    node: NodeId,
}

impl Block {
    /// The function of a dispatch header, which the input does not have.
    const DISPATCH: usize = usize::MAX;

    fn new(function: usize, outline: Outline) -> Self {
        Self { function, outline, role: Role::Plain, is_read: false, phi_input: (Id(0), Id(0)), node: 0 }
    }
}

/// What a branch to a block means just now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It goes on in the same region.
    Plain,
    Break(JoinId, Inst),
    Continue(JoinId, Inst),
    /// It ends this continuing region.
    BackEdge(ScopeId),
    /// It falls through to the case at this place, in the switch with these results.
    Case(JoinId, usize),
}

/// How control came to a block, which decides what its phis give.
#[derive(Clone, Copy)]
enum Source {
    /// It is the function's first.
    Start,
    Block(BlockId),
    Join(JoinId),
    /// It is the case at this place, of the switch that ends this block.
    Case(BlockId, usize),
    /// It is a dispatch header, and the first block branched to the second.
    Redirected(BlockId, BlockId),
    /// A dispatch header chose it, and has defined its phis.
    Dispatch,
}

/// Where a value is visible: in a scope, from a time on.
#[derive(Clone, Copy)]
pub(crate) struct Home {
    scope: ScopeId,
    since: Time,
}

impl Home {
    pub(crate) const MODULE: Self = Self { scope: ScopeId(0), since: 0 };
}

/// A region, as far as visibility goes.
#[derive(Clone, Copy)]
struct Scope {
    region: Region,
    /// `Time::MAX` while it is open.
    end: Time,
    /// The results of its construct.
    results: Option<JoinId>,
    /// The parameters of the continuing region, if it is a loop's body.
    continuing: Option<JoinId>,
    /// Where a `yield` from it goes.
    yields_to: Option<JoinId>,
}

impl Scope {
    const OUTERMOST: Self =
        Self { region: Function::BODY, end: Time::MAX, results: None, continuing: None, yields_to: None };
}

#[derive(Clone, Copy)]
enum Place {
    Results(Inst),
    Parameters(Region),
}

#[derive(Clone, Copy)]
struct Exit {
    inst: Inst,
    source: Source,
    time: Time,
}

struct Join {
    place: Place,
    home: Home,
    exits: SmallVec<[Exit; 2]>,
    values: SmallVec<[Value; 4]>,
}

pub(crate) struct Flow<'a> {
    blocks: Arena<BlockId, Block>,
    /// Those of earlier functions stay, closed, so that their values are known to be out of reach.
    scopes: Arena<ScopeId, Scope>,
    joins: Arena<JoinId, Join>,
    /// The offset of the function being read, and when it was opened.
    function: usize,
    started: Time,
    scope: ScopeId,
    region: Region,
    depth: usize,
    now: Time,
    /// The operands of exits. They are given all at once, since a list that grows by turns with others is copied.
    exit_operands: Vec<(Inst, Value)>,
    exported: FxHashMap<(Id, JoinId), Value>,
    /// The phis and fallthroughs of the switches that are open.
    case_phis: Vec<switch::CasePhi<'a>>,
    fallthroughs: Vec<(usize, Exit)>,
    /// How many instructions the use being read has had recomputed.
    recomputed: usize,
    structure: Option<unstructured::Structure>,
}

impl Default for Flow<'_> {
    fn default() -> Self {
        Self {
            blocks: Arena::default(),
            scopes: Arena::filled(1, Scope::OUTERMOST),
            joins: Arena::default(),
            function: 0,
            started: 0,
            scope: Home::MODULE.scope,
            region: Function::BODY,
            depth: 0,
            now: 0,
            exit_operands: Vec::new(),
            exported: FxHashMap::default(),
            case_phis: Vec::new(),
            fallthroughs: Vec::new(),
            recomputed: 0,
            structure: None,
        }
    }
}

impl Flow<'_> {
    pub(crate) fn add_block(&mut self, function: Instruction, outline: Outline) -> BlockId {
        self.blocks.push(Block::new(function.offset(), outline))
    }

    #[inline]
    pub(crate) fn is_open(&self, home: Home) -> bool {
        self.scopes[home.scope].end == Time::MAX
    }

    #[inline]
    pub(crate) fn is_in_function(&self) -> bool {
        self.scope != Home::MODULE.scope
    }

    /// The home of a value that is defined now.
    #[inline]
    pub(crate) fn here(&self) -> Home {
        Home { scope: self.scope, since: self.now }
    }

    #[inline]
    pub(crate) fn region(&self) -> Region {
        self.region
    }

    pub(crate) fn open_function(&mut self, header: Instruction) {
        (self.function, self.started) = (header.offset(), self.now);
        self.scope = self.scopes.push(Scope::OUTERMOST);
    }

    /// Gives the joins their values, and the exits their operands.
    pub(crate) fn close_function(&mut self, function: &mut Function) {
        self.close_scope();
        self.scope = Home::MODULE.scope;
        self.exported.clear();
        for join in std::mem::take(&mut self.joins).values().iter().filter(|join| !join.values.is_empty()) {
            match join.place {
                Place::Results(inst) => function.set_results(inst, &join.values),
                Place::Parameters(region) => function.set_parameters(region, &join.values),
            }
        }
        self.exit_operands.sort_by_key(|(inst, _)| *inst);
        for (inst, operand) in self.exit_operands.drain(..) {
            function.add_operand(inst, operand);
        }
    }

    fn close_scope(&mut self) {
        self.now += 1;
        self.scopes[self.scope].end = self.now;
    }

    /// A join whose values will live in `scope`, once it is [reached](Self::reach_join).
    fn add_join(&mut self, place: Place, scope: ScopeId) -> JoinId {
        let home = Home { scope, since: Time::MAX };
        self.joins.push(Join { place, home, exits: SmallVec::new(), values: SmallVec::new() })
    }

    /// Notes that all the exits to a join have been read, and says whether there are any.
    fn reach_join(&mut self, join: JoinId) -> bool {
        self.joins[join].home = self.here();
        !self.joins[join].exits.is_empty()
    }

    fn exit(&mut self, inst: Inst, source: Source) -> Exit {
        self.now += 1;
        Exit { inst, source, time: self.now - 1 }
    }
}

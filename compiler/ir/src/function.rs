//! A function: arenas of values, instructions and regions.

use std::ops::{Index, IndexMut, Range};

use crate::{Access, Annotation, Arena, Attribute, Flags, Key, Linkage, Op, Pool, Position, Qualifiers, Type, key};

key! {
    /// An instruction of a function.
    pub Inst
}

key! {
    /// A region of a function.
    pub Region
}

key! {
    /// A result or a parameter of one function, or a constant of the module. Only the former index side tables.
    pub Value
}

impl Value {
    const CONSTANT: u32 = 1 << 31;
    /// The boolean constant false, in every pool.
    pub const FALSE: Self = Self::constant(0);
    /// The boolean constant true, in every pool.
    pub const TRUE: Self = Self::constant(1);

    pub(crate) const fn constant(index: u32) -> Self {
        Self(Self::CONSTANT | index)
    }

    /// Whether it belongs to the module's pool.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// Its place among the pool's constants, if it is one.
    #[inline]
    pub fn constant_index(self) -> Option<usize> {
        self.is_constant().then_some((self.0 & !Self::CONSTANT) as usize)
    }
}

/// Where a function's value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    /// It is a result of this instruction.
    Result(Inst),
    /// It is a parameter of this region.
    Parameter(Region),
}

/// A run of values in a function's shared storage.
#[derive(Debug, Clone, Copy, Default)]
struct List {
    start: u32,
    len: u32,
}

impl List {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// The regions of one construct, which have consecutive handles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Regions {
    first: u32,
    len: u32,
}

impl Regions {
    /// The region at `place`.
    #[inline]
    pub fn at(self, place: usize) -> Region {
        debug_assert!(place < self.len());
        Region(self.first + place as u32)
    }

    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are none, as for any instruction that is not a construct.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Each region in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Region> + ExactSizeIterator + Clone {
        (self.first..self.first + self.len).map(Region)
    }
}

/// One instruction. Its operands and results are reached through its [`Function`].
#[derive(Debug, Clone, Copy)]
pub struct InstData {
    /// What it does.
    pub op: Op,
    /// What it permits, promises or asks for.
    pub flags: Flags,
    /// What it carries.
    pub attribute: Attribute,
    /// Where it came from.
    pub position: Position,
    operands: List,
    results: List,
}

/// A list of instructions that runs in order, and ends in a terminator.
#[derive(Debug, Clone, Default)]
pub struct RegionData {
    /// Its instructions. A pass takes this list, and puts back a new one.
    pub insts: Vec<Inst>,
    /// When it runs, if it belongs to a switch.
    pub case: Case,
    parameters: List,
}

/// The selectors for which a switch runs a region.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Case {
    /// Their bits, zero-extended.
    pub values: Vec<u64>,
    /// Whether it also runs when no case matches. Exactly one region of a switch does.
    pub is_default: bool,
}

/// What the source says about a function's parameter, beside its type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: Option<String>,
    /// What a pointer is declared to point to, and how that is aligned.
    pub pointee: Option<Access>,
    /// Whether a kernel is given the pointee itself, and this points to its own copy.
    pub by_value: bool,
    /// How the pointee may be accessed.
    pub qualifiers: Qualifiers,
}

/// A function. Index it with an [`Inst`] or a [`Region`].
#[derive(Debug, Clone)]
pub struct Function {
    /// Its name in the source.
    pub name: Option<String>,
    /// The types of what it returns.
    pub result_types: Vec<Type>,
    /// What the source says about its parameters: nothing, or something for each.
    pub parameter_details: Vec<Parameter>,
    /// Whether other modules see it. An imported function's body has parameters and no instructions.
    pub linkage: Linkage,
    /// Its other decorations.
    pub decorations: Vec<Annotation>,
    /// Where it was declared.
    pub position: Position,
    /// The names that the source gave to values.
    pub value_names: Vec<(Value, String)>,
    values: Arena<Value, (Type, Definition)>,
    insts: Arena<Inst, InstData>,
    regions: Arena<Region, RegionData>,
    lists: Vec<Value>,
}

impl Default for Function {
    fn default() -> Self {
        let (name, result_types, parameter_details, linkage, decorations, position, value_names) = Default::default();
        let (values, insts, lists) = Default::default();
        let regions = Arena::filled(1, RegionData::default());
        Self {
            name,
            result_types,
            parameter_details,
            linkage,
            decorations,
            position,
            value_names,
            values,
            insts,
            regions,
            lists,
        }
    }
}

/// Reading.
impl Function {
    /// The outermost region of every function. Its parameters are the function's.
    pub const BODY: Region = Region(0);

    /// How many values were ever made: the length of a side table.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// How many instructions were ever made.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// How many regions were ever made.
    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// The type of a value of this function, or of a constant.
    #[inline]
    pub fn type_of(&self, pool: &Pool, value: Value) -> Type {
        pool.type_of(value).unwrap_or_else(|| self.values[value].0)
    }

    /// Where `value` comes from, unless it is a constant.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<Definition> {
        Some(self.values.get(value)?.1)
    }

    /// The instruction whose result `value` is.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<Inst> {
        match self.definition(value)? {
            Definition::Result(inst) => Some(inst),
            Definition::Parameter(_) => None,
        }
    }

    /// An instruction's operands.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.lists[self.insts[inst].operands.range()]
    }

    /// An instruction's results.
    #[inline]
    pub fn results(&self, inst: Inst) -> &[Value] {
        &self.lists[self.insts[inst].results.range()]
    }

    /// The first result of an instruction that has one.
    #[inline]
    pub fn result(&self, inst: Inst) -> Value {
        self.results(inst)[0]
    }

    /// A region's parameters.
    #[inline]
    pub fn parameters(&self, region: Region) -> &[Value] {
        &self.lists[self.regions[region].parameters.range()]
    }

    /// A construct's regions; none for any other instruction.
    #[inline]
    pub fn regions(&self, inst: Inst) -> Regions {
        match self.insts[inst].attribute {
            Attribute::Regions(regions) => regions,
            _ => Regions::default(),
        }
    }

    /// A region's last instruction, if it is a terminator.
    pub fn terminator(&self, region: Region) -> Option<Inst> {
        self.regions[region].insts.last().copied().filter(|&last| self.insts[last].op.is_terminator())
    }

    /// Calls `visit` for each instruction in and under `region`, in order, a construct before its contents.
    pub fn walk(&self, region: Region, visit: &mut impl FnMut(Inst)) {
        for &inst in &self.regions[region].insts {
            visit(inst);
            for inner in self.regions(inst).iter() {
                self.walk(inner, visit);
            }
        }
    }
}

/// Changing.
impl Function {
    /// Makes an instruction with no results, which no region lists yet.
    #[inline]
    pub fn create(&mut self, op: Op, attribute: Attribute, operands: &[Value], position: Position) -> Inst {
        let operands = self.store(operands);
        self.insts.push(InstData { op, flags: Flags::NONE, attribute, position, operands, results: List::default() })
    }

    /// Makes an instruction with one result, of type `ty`, which no region lists yet.
    #[inline(always)]
    pub fn create_with_result(
        &mut self,
        (op, attribute, flags): (Op, Attribute, Flags),
        ty: Type,
        operands: &[Value],
        position: Position,
    ) -> (Inst, Value) {
        let result = self.values.push((ty, Definition::Result(Inst::new(self.insts.len()))));
        let (operands, results) = (self.store(operands), self.store(&[result]));
        (self.insts.push(InstData { op, flags, attribute, position, operands, results }), result)
    }

    /// Makes room for about `count` more instructions.
    pub fn reserve(&mut self, count: usize) {
        self.insts.reserve(count);
        self.values.reserve(count);
        self.lists.reserve(3 * count);
    }

    /// Makes `count` empty regions for a construct to carry.
    pub fn create_regions(&mut self, count: usize) -> Regions {
        let first = self.regions.len();
        self.regions.grow(first + count, RegionData::default());
        Regions { first: first as u32, len: count as u32 }
    }

    /// Makes a value that nothing lists yet, for [`Self::set_results`] or [`Self::set_parameters`].
    pub fn create_value(&mut self, ty: Type, definition: Definition) -> Value {
        self.values.push((ty, definition))
    }

    /// Gives an instruction one more result.
    #[inline]
    pub fn add_result(&mut self, inst: Inst, ty: Type) -> Value {
        let value = self.values.push((ty, Definition::Result(inst)));
        self.insts[inst].results = self.extended(self.insts[inst].results, value);
        value
    }

    /// Gives a region one more parameter.
    pub fn add_parameter(&mut self, region: Region, ty: Type) -> Value {
        let value = self.values.push((ty, Definition::Parameter(region)));
        self.regions[region].parameters = self.extended(self.regions[region].parameters, value);
        value
    }

    /// Gives an instruction one more operand.
    #[inline]
    pub fn add_operand(&mut self, inst: Inst, value: Value) {
        self.insts[inst].operands = self.extended(self.insts[inst].operands, value);
    }

    /// An instruction's operands, to change in place.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        &mut self.lists[self.insts[inst].operands.range()]
    }

    /// Keeps the first `len` of an instruction's operands.
    #[inline]
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        let list = &mut self.insts[inst].operands;
        list.len = list.len.min(len as u32);
    }

    /// Replaces an instruction's operands.
    pub fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        self.insts[inst].operands = self.replaced(self.insts[inst].operands, operands);
    }

    /// Makes `results`, which are values of this function, the results of `inst`.
    pub fn set_results(&mut self, inst: Inst, results: &[Value]) {
        self.insts[inst].results = self.replaced(self.insts[inst].results, results);
        results.iter().for_each(|&value| self.values[value].1 = Definition::Result(inst));
    }

    /// Makes `parameters`, which are values of this function, the parameters of `region`.
    pub fn set_parameters(&mut self, region: Region, parameters: &[Value]) {
        self.regions[region].parameters = self.replaced(self.regions[region].parameters, parameters);
        parameters.iter().for_each(|&value| self.values[value].1 = Definition::Parameter(region));
    }

    /// Changes the type of a value of this function.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].0 = ty;
    }

    /// Replaces every operand, constants too, by what `map` gives for it.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        for data in self.insts.values() {
            self.lists[data.operands.range()].iter_mut().for_each(|operand| *operand = map(*operand));
        }
    }

    /// Every value that was ever made.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.values.len()).map(Value::new)
    }

    #[inline(always)]
    fn store(&mut self, values: &[Value]) -> List {
        let list = List { start: self.lists.len() as u32, len: values.len() as u32 };
        // Copies of a fixed size need no call.
        match *values {
            [] => {}
            [only] => self.lists.push(only),
            [first, second] => self.lists.extend([first, second]),
            _ => self.lists.extend_from_slice(values),
        }
        list
    }

    fn replaced(&mut self, list: List, values: &[Value]) -> List {
        if values.len() > list.len as usize {
            return self.store(values);
        }
        let list = List { len: values.len() as u32, ..list };
        self.lists[list.range()].copy_from_slice(values);
        list
    }

    /// Grows a list in place if it is the last one, and otherwise moves it to the end first.
    #[inline]
    fn extended(&mut self, mut list: List, value: Value) -> List {
        if list.len == 0 {
            list.start = self.lists.len() as u32;
        } else if list.range().end != self.lists.len() {
            let start = self.lists.len() as u32;
            self.lists.extend_from_within(list.range());
            list.start = start;
        }
        self.lists.push(value);
        List { len: list.len + 1, ..list }
    }
}

impl Index<Inst> for Function {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl IndexMut<Inst> for Function {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}

impl Index<Region> for Function {
    type Output = RegionData;

    #[inline]
    fn index(&self, region: Region) -> &RegionData {
        &self.regions[region]
    }
}

impl IndexMut<Region> for Function {
    #[inline]
    fn index_mut(&mut self, region: Region) -> &mut RegionData {
        &mut self.regions[region]
    }
}

//! Loads, stores and atomics. An access is cut into the widest pieces that the processor and the alignment allow.

use opsmith_ir::{self as ir, Attribute, Constant, Flags, Op, Type, Value};
use opsmith_isa::{Feature, Opcode, Role, Setting};

use super::address::{Address, Operands};
use super::ordering::ScalarCache;
use super::term::Words;
use super::{Route, Selector, Term, Word};
use crate::machine::{Access, File, Kind, Operand, Tuple};
use crate::rules;

/// One instruction's share of an access.
#[derive(Clone, Copy)]
struct Piece {
    opcode: Opcode,
    /// Bytes from the start of the access.
    start: u32,
    bytes: u32,
    /// Whether it is an LDS instruction with two addresses, each for half of the bytes.
    is_paired: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Load,
    Store,
}

impl Route {
    fn opcodes(self, direction: Direction) -> &'static [Opcode] {
        let both = match self {
            Self::Scalar => [rules::SCALAR_LOADS, &[]],
            Self::Global => [rules::GLOBAL_LOADS, rules::GLOBAL_STORES],
            Self::Flat => [rules::FLAT_LOADS, rules::FLAT_STORES],
            Self::Buffer | Self::ScratchBuffer => [rules::BUFFER_LOADS, rules::BUFFER_STORES],
            Self::Lds => [rules::LDS_LOADS, rules::LDS_STORES],
            Self::Scratch => [rules::SCRATCH_LOADS, rules::SCRATCH_STORES],
        };
        both[direction as usize]
    }

    /// Whether one instruction can move `bytes` at an address that is a multiple of `align`.
    fn allows(self, bytes: u32, align: u32) -> bool {
        match self {
            Self::Lds => align >= bytes.next_power_of_two(),
            // The lanes' dwords are interleaved.
            Self::ScratchBuffer => align >= bytes && bytes <= 4,
            _ => align >= bytes.min(4),
        }
    }
}

/// Two LDS addresses are counted in elements from their register, and can be this far on with room to spare.
const PAIR_REACH: i64 = 128;

impl Selector<'_> {
    /// The type in memory that the current instruction accesses, and its alignment.
    fn accessed(&self, ty: Type) -> (u32, u32) {
        let (ty, stated) = match self.function[self.root].attribute {
            Attribute::Access(ir::Access { ty, align }) => (ty, align),
            _ => (ty, 0),
        };
        let layout = self.pool.layout(ty);
        (layout.size, if stated == 0 { layout.align } else { stated })
    }

    /// The widest piece from `start` on.
    fn piece(
        &self,
        route: Route,
        direction: Direction,
        address: &Address,
        start: u32,
        bytes: u32,
        align: u32,
    ) -> Piece {
        let (left, align) = (bytes - start, 1 << (align | start).trailing_zeros());
        let sized = |opcodes: &'static [Opcode], is_paired: bool| {
            let usable = opcodes.iter().filter(|&&opcode| self.target.processor.supports(opcode));
            let pieces = usable.filter_map(move |&opcode| {
                Some(Piece { opcode, start, bytes: opcode.access_bytes()? << u8::from(is_paired), is_paired })
            });
            pieces.filter(move |piece| piece.bytes <= left && route.allows(piece.bytes >> u8::from(is_paired), align))
        };
        let is_near = |piece: &Piece| {
            (address.constant + i64::from(start)) % i64::from(piece.bytes / 2) == 0
                && self.target.has(Feature::LdsOffsetsWrap)
        };
        let pairs =
            if route == Route::Lds { [rules::LDS_PAIR_LOADS, rules::LDS_PAIR_STORES][direction as usize] } else { &[] };
        let widest = sized(pairs, true)
            .filter(is_near)
            .chain(sized(route.opcodes(direction), false))
            .max_by_key(|piece| piece.bytes);
        widest.unwrap_or(Piece { opcode: route.opcodes(direction)[0], start, bytes: left, is_paired: false })
    }

    fn locate_piece(&mut self, route: Route, piece: Piece, address: Address) -> Operands {
        let constant = address.constant + i64::from(piece.start);
        if !piece.is_paired {
            return self.locate(route, piece.opcode, Address { constant, ..address });
        }
        let element = i64::from(piece.bytes / 2);
        let reach = if constant < (2 * PAIR_REACH - 1) * element { 2 * PAIR_REACH - 1 } else { PAIR_REACH };
        let near = self.fitted(route, Address { constant, ..address }, 0..=reach * element - 1);
        let (mut operands, first) =
            (self.locate(route, piece.opcode, Address { constant: 0, ..near }), near.constant / element);
        operands.extend([Operand::read(Role::Offset0, first), Operand::read(Role::Offset1, first + 1)]);
        operands
    }

    pub(crate) fn load(&mut self, pointer: Value) -> Term {
        let ty = self.type_of(self.function.result(self.root));
        let ((bytes, align), address) = (self.accessed(ty), self.address(pointer));
        if self.pool.space(ty).is_some() && bytes < 4 * u32::from(self.len_of(ty)) {
            return self
                .refuse("a 32-bit pointer in memory cannot hold an AMD address; compile the source for spirv64");
        }
        let loaded = self.argument_at(&address, bytes, align).unwrap_or_else(|| {
            let is_plain = self.is_plain_load(&address);
            let is_invariant = is_plain && self.program.is_never_written(pointer);
            let is_cached = is_invariant || is_plain && self.scalar_cache != ScalarCache::Stale;
            let is_uniform = !address.base.into_iter().chain(address.offset).any(|part| self.is_vector(part));
            let is_scalar = is_cached && is_uniform && align >= 4 && bytes % 4 == 0 && self.has_whole_steps(pointer);
            if is_scalar && !is_invariant {
                self.scalar_cache = ScalarCache::Used;
            }
            let route = if is_scalar { Route::Scalar } else { self.route(pointer) };
            let first = self.insts.len();
            let loaded = self.ordered(pointer, |this| this.load_bytes(route, address, bytes, align));
            self.insts[first..].iter_mut().for_each(|inst| inst.is_invariant = is_invariant);
            loaded
        });
        if self.pool.space(ty).is_some() { loaded.part(0, self.len_of(ty)) } else { loaded }
    }

    pub(super) fn load_bytes(&mut self, route: Route, address: Address, bytes: u32, align: u32) -> Term {
        let file = if route == Route::Scalar { File::Scalar } else { File::Vector };
        let whole = self.fresh(file, bytes.div_ceil(4) as u8);
        let mut words: Words = whole.iter().map(Word::Reg).collect();
        let mut start = 0;
        while start < bytes {
            let piece = self.piece(route, Direction::Load, &address, start, bytes, align);
            let (index, len, shift) = ((start / 4) as u8, piece.bytes.div_ceil(4) as u8, start % 4 * 8);
            let to = if shift == 0 { whole.part(index, len) } else { self.fresh(file, 1) };
            self.load_piece(route, piece, address, to);
            if shift != 0 {
                let (low, more) = (Term::word(words[usize::from(index)]), Term::of(to, Type::I32));
                words[usize::from(index)] =
                    self.on_unit_of(&[low], |this| rules::emit_shift_or(this, more, Term::int(shift), low)).at(0);
            }
            start += piece.bytes;
        }
        self.gathered(&words, file)
    }

    fn load_piece(&mut self, route: Route, piece: Piece, address: Address, to: Tuple) {
        let mut operands = self.locate_piece(route, piece, address);
        // A load that faults is run again, and needs its address once more.
        let is_replayed =
            route != Route::Lds && self.target.has(Feature::XnackSupport) && self.target.xnack != Setting::Off;
        let role = if route == Route::Scalar { Role::Sdst } else { Role::Vdst };
        operands.push(Operand::new(role, if is_replayed { Access::EarlyWrite } else { Access::Write }, to));
        self.add_cache_policy(route, piece.opcode, &mut operands);
        self.push(Kind::Machine(piece.opcode), &operands);
        if let Some(load) = self.insts.last_mut() {
            load.has_effect |= self.function[self.root].flags.contains(Flags::VOLATILE);
        }
    }

    /// Loads `to` from the kernel's arguments, at `offset` from `base`.
    pub(super) fn load_scalars(&mut self, base: Term, offset: u32, to: Tuple) {
        let address = Address { base: Some(base), offset: None, constant: offset.into(), may_wrap: false };
        let piece = self.piece(Route::Scalar, Direction::Load, &address, 0, 4 * u32::from(to.len), 4);
        self.load_piece(Route::Scalar, piece, address, to);
    }

    /// The dwords of a value that is to be stored.
    fn stored_words(&mut self, value: Value) -> Words {
        let is_construct = |inst: &ir::Inst| self.function[*inst].op == Op::Construct;
        let parts = match (self.pool.get(value), self.function.producer(value).filter(is_construct)) {
            (Some(Constant::Composite(parts)), _) => parts,
            (_, Some(construct)) => self.function.operands(construct),
            _ => std::slice::from_ref(&value),
        };
        let words_of = |&part: &Value| {
            let term = self.value(part);
            self.plain(term).words()
        };
        parts.iter().flat_map(words_of).collect()
    }

    pub(crate) fn store(&mut self, pointer: Value, value: Value) -> Term {
        let ((bytes, align), address) = (self.accessed(self.type_of(value)), self.address(pointer));
        let mut words = self.stored_words(value);
        if words.len() > bytes.div_ceil(4) as usize {
            return self
                .refuse("a 32-bit pointer in memory cannot hold an AMD address; compile the source for spirv64");
        }
        words.resize(bytes.div_ceil(4) as usize, Word::Const(0));
        self.ordered(pointer, |this| this.store_bytes(this.route(pointer), address, &words, bytes, align))
    }

    pub(super) fn store_bytes(
        &mut self,
        route: Route,
        address: Address,
        words: &[Word],
        bytes: u32,
        align: u32,
    ) -> Term {
        let mut start = 0;
        while start < bytes {
            let piece = self.piece(route, Direction::Store, &address, start, bytes, align);
            let mut data: Words = words[start as usize / 4..][..piece.bytes.div_ceil(4) as usize].into();
            if let shift @ 1.. = start % 4 * 8 {
                let word = Term::word(data[0]);
                data[0] = self.on_unit_of(&[word], |this| rules::emit_lshr(this, word, Term::int(shift))).at(0);
            }
            let mut operands = self.locate_piece(route, piece, address);
            let roles = if route == Route::Lds { [Role::Data0, Role::Data1] } else { [Role::Vdata; 2] };
            for (role, part) in roles.into_iter().zip(data.chunks(data.len() >> u8::from(piece.is_paired))) {
                operands.push(Operand::read(role, self.in_file(part, File::Vector)));
            }
            self.add_cache_policy(route, piece.opcode, &mut operands);
            self.push(Kind::Machine(piece.opcode), &operands);
            start += piece.bytes;
        }
        Term::NOTHING
    }

    pub(crate) fn atomic(&mut self, opcode: Opcode, pointer: Value, data: Term) -> Term {
        self.atomic_with(opcode, pointer, &[data])
    }

    pub(crate) fn atomic_pair(&mut self, opcode: Opcode, pointer: Value, first: Term, second: Term) -> Term {
        self.atomic_with(opcode, pointer, &[first, second])
    }

    fn atomic_with(&mut self, opcode: Opcode, pointer: Value, data: &[Term]) -> Term {
        let (route, address, len) = (self.route(pointer), self.address(pointer), data[0].len());
        let words: Words = data.iter().flat_map(|&term| self.plain(term).words()).collect();
        let mut operands = self.locate(route, opcode, address);
        let always_returns =
            route == Route::Lds && self.target.encodings(opcode).any(|encoding| encoding.operand(Role::Vdst).is_some());
        let mut old = (self.is_used() || always_returns).then(|| self.fresh(File::Vector, len));
        match route {
            Route::Lds => {
                for (role, part) in [Role::Data0, Role::Data1].into_iter().zip(words.chunks(len.into())) {
                    operands.push(Operand::read(role, self.in_file(part, File::Vector)));
                }
            }
            // The old value takes the place of the data.
            Route::Buffer if old.is_some() => {
                let both = self.copied(&words, File::Vector);
                operands.push(Operand::new(Role::Vdata, Access::Update, both));
                old = Some(both.part(0, len));
            }
            _ => operands.push(Operand::read(Role::Vdata, self.in_file(&words, File::Vector))),
        }
        operands.extend(
            old.filter(|_| route != Route::Buffer).map(|old| Operand::new(Role::Vdst, Access::EarlyWrite, old)),
        );
        self.add_cache_policy(route, opcode, &mut operands);
        self.ordered(pointer, |this| {
            this.push(Kind::Machine(opcode), &operands);
            old.map_or(Term::NOTHING, |old| Term::of(old, Type::VOID))
        })
    }
}

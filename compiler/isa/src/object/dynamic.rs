//! The tables that the loader reads: exported symbols, their hashes, and the addresses that it fills in.

use object::write::elf::{Encoder, GnuHashTable, Rel, SectionHeader};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use super::SectionKind;
use super::link::{Layout, Part, Rank};
use super::unit::{Definition, Relocation, RelocationKind, Unit};

const ADDRESS_BYTES: u64 = 8;

/// What the loader will be told. The sizes of its tables are known before any address is.
pub(super) struct Dynamic<'a> {
    unit: &'a Unit,
    /// Exported symbols: the undefined ones, then the rest by their bucket.
    symbols: Vec<usize>,
    gnu_hash: GnuHashTable,
    /// The slot of each symbol that is reached through the global offset table.
    got: FxHashMap<usize, u64>,
    relocation_count: u64,
}

impl<'a> Dynamic<'a> {
    pub(super) fn plan(unit: &'a Unit) -> Self {
        let mut symbols: Vec<_> = (0..unit.symbols.len()).filter(|&index| unit.symbols[index].is_exported()).collect();
        let is_defined = |index: usize| unit.symbols[index].definition != Definition::Undefined;
        let defined = symbols.iter().filter(|&&index| is_defined(index)).count() as u32;
        let gnu_hash = GnuHashTable {
            bucket_count: (defined / 4).max(1),
            // Twelve bits of filter for each symbol.
            bloom_count: (defined * 12 / u64::BITS + 1).next_power_of_two(),
            bloom_shift: 26,
            symbol_base: 1 + symbols.len() as u32 - defined,
            symbol_count: defined,
        };
        let bucket = |index: usize| elf::gnu_hash(unit.symbols[index].name.as_bytes()) % gnu_hash.bucket_count;
        symbols.sort_by_cached_key(|&index| is_defined(index).then(|| bucket(index)));
        let mut reached: Vec<_> = unit.relocations.iter().filter(|it| it.kind.uses_got()).map(|it| it.symbol).collect();
        reached.sort_unstable();
        reached.dedup();
        let got: FxHashMap<_, _> = reached.into_iter().zip(0..).collect();
        let moving_slots = got.keys().filter(|&&symbol| Self::moves(unit, symbol)).count();
        let fields = unit.relocations.iter().filter(|relocation| Self::applies(unit, relocation)).count();
        Self { unit, symbols, gnu_hash, got, relocation_count: (moving_slots + fields) as u64 }
    }

    /// Whether it is the loader that applies `relocation`.
    pub(super) fn applies(unit: &Unit, relocation: &Relocation) -> bool {
        relocation.kind == RelocationKind::Abs64
            && unit.sections[relocation.at.section].kind != SectionKind::Unloaded
            && Self::moves(unit, relocation.symbol)
    }

    /// Whether only the loader knows the value of a symbol.
    fn moves(unit: &Unit, symbol: usize) -> bool {
        let symbol = &unit.symbols[symbol];
        symbol.location().is_some() || symbol.definition == Definition::Undefined && symbol.is_exported()
    }

    pub(super) fn got_offset(&self, symbol: usize) -> u64 {
        self.got[&symbol] * ADDRESS_BYTES
    }

    /// The tables, still empty.
    pub(super) fn parts(&self, encoder: Encoder<LE>) -> Vec<Part<'static>> {
        let count = self.symbols.len() as u64 + 1;
        let GnuHashTable { bucket_count, bloom_count, symbol_count, .. } = self.gnu_hash;
        let gnu_hash_size = encoder.gnu_hash_size(bloom_count, bucket_count, symbol_count);
        let hash_size = encoder.hash_size(count as u32, count as u32);
        let tags = self.tags(encoder, |_| 0).len() as u64;
        let mut parts = vec![
            Part::new(Rank::DynamicSymbols, ".dynsym", encoder.dynsym_section_header(0, 1), count * encoder.sym_size()),
            Part::new(Rank::GnuHash, ".gnu.hash", encoder.gnu_hash_section_header(0), gnu_hash_size),
            Part::new(Rank::Hash, ".hash", encoder.hash_section_header(0), hash_size),
            Part::new(Rank::DynamicNames, ".dynstr", encoder.dynstr_section_header(), self.names_size()),
            Part::new(Rank::Dynamic, ".dynamic", encoder.dynamic_section_header(0), tags * encoder.dyn_size()),
        ];
        if self.relocation_count > 0 {
            let header = SectionHeader { sh_flags: elf::SHF_ALLOC, ..encoder.relocation_section_header(true) };
            let size = self.relocation_count * encoder.rel_size(true);
            parts.push(Part::new(Rank::DynamicRelocations, ".rela.dyn", header, size));
        }
        if !self.got.is_empty() {
            parts.push(Part::plain(Rank::Got, ".got", ADDRESS_BYTES, self.got.len() as u64 * ADDRESS_BYTES));
        }
        parts
    }

    fn names_size(&self) -> u64 {
        1 + self.symbols.iter().map(|&index| self.unit.symbols[index].name.len() as u64 + 1).sum::<u64>()
    }

    fn tags(&self, encoder: Encoder<LE>, start: impl Fn(Rank) -> u64) -> Vec<(elf::DynamicTag, u64)> {
        let mut tags = Vec::with_capacity(10);
        if self.relocation_count > 0 {
            let entry = encoder.rel_size(true);
            let (table, size) = (start(Rank::DynamicRelocations), self.relocation_count * entry);
            tags.extend([(elf::DT_RELA, table), (elf::DT_RELASZ, size), (elf::DT_RELAENT, entry)]);
        }
        // The linker whose layout we follow counts the relocations that only add the load address.
        let relative = self.references().filter(|&symbol| !self.is_by_name(symbol)).count() as u64;
        tags.extend((relative > 0).then_some((elf::DT_RELACOUNT, relative)));
        tags.extend([
            (elf::DT_SYMTAB, start(Rank::DynamicSymbols)),
            (elf::DT_SYMENT, encoder.sym_size()),
            (elf::DT_STRTAB, start(Rank::DynamicNames)),
            (elf::DT_STRSZ, self.names_size()),
            (elf::DT_GNU_HASH, start(Rank::GnuHash)),
            (elf::DT_HASH, start(Rank::Hash)),
            (elf::DT_NULL, 0),
        ]);
        tags
    }

    fn fields(&self) -> impl Iterator<Item = &Relocation> {
        self.unit.relocations.iter().filter(|relocation| Self::applies(self.unit, relocation))
    }

    /// The symbol of each dynamic relocation.
    fn references(&self) -> impl Iterator<Item = usize> {
        let slots = self.got.keys().copied().filter(|&symbol| Self::moves(self.unit, symbol));
        slots.chain(self.fields().map(|relocation| relocation.symbol))
    }

    fn is_by_name(&self, symbol: usize) -> bool {
        self.unit.symbols[symbol].is_preemptible()
    }

    /// Fills the tables, now that everything has an address.
    pub(super) fn fill(&self, layout: &mut Layout) {
        let encoder = layout.encoder;
        let name = |position: u32| self.unit.symbols[self.symbols[position as usize - 1]].name.as_bytes();
        let [mut table, mut gnu_hash, mut hash, mut tags] = [const { Vec::new() }; 4];
        let mut names = vec![0];
        encoder.null_symbol(&mut table);
        for &index in &self.symbols {
            layout.write_symbol(&mut table, &mut names, &self.unit.symbols[index]);
        }
        encoder.gnu_hash_table(&mut gnu_hash, &self.gnu_hash, |at| elf::gnu_hash(name(self.gnu_hash.symbol_base + at)));
        let count = self.symbols.len() as u32 + 1;
        encoder.hash_table(&mut hash, count, count, |position| (position > 0).then(|| elf::hash(name(position))));
        for (tag, value) in self.tags(encoder, |rank| layout.start(rank)) {
            encoder.dynamic(&mut tags, tag, value).expect("a 64-bit file holds any tag");
        }
        let (got, relocations) = self.slots_and_relocations(layout);
        let (symbols, strings) = (layout.index(Rank::DynamicSymbols), layout.index(Rank::DynamicNames));
        for (rank, link, bytes) in [
            (Rank::DynamicSymbols, strings, table),
            (Rank::GnuHash, symbols, gnu_hash),
            (Rank::Hash, symbols, hash),
            (Rank::DynamicNames, 0, names),
            (Rank::DynamicRelocations, symbols, relocations),
            (Rank::Dynamic, strings, tags),
            (Rank::Got, 0, got),
        ] {
            if let Some(part) = layout.part(rank) {
                (part.header.sh_link, part.bytes) = (link, bytes);
            }
        }
    }

    fn slots_and_relocations(&self, layout: &Layout) -> (Vec<u8>, Vec<u8>) {
        let mut slots = vec![[0; ADDRESS_BYTES as usize]; self.got.len()];
        let mut fields: Vec<_> = self.fields().map(|it| (layout.address(it.at), it.symbol, it.addend)).collect();
        for (&symbol, &slot) in &self.got {
            if Self::moves(self.unit, symbol) {
                fields.push((layout.start(Rank::Got) + slot * ADDRESS_BYTES, symbol, 0));
            } else {
                slots[slot as usize] = layout.value(&self.unit.symbols[symbol]).to_le_bytes();
            }
        }
        fields.sort_by_key(|&(address, symbol, _)| (self.is_by_name(symbol), address));
        let positions: FxHashMap<usize, u32> = self.symbols.iter().copied().zip(1..).collect();
        let mut table = Vec::new();
        for (r_offset, symbol, addend) in fields {
            let (r_sym, kind, r_addend) = if self.is_by_name(symbol) {
                (positions[&symbol], RelocationKind::Abs64 as u32, addend)
            } else {
                (0, RelocationKind::RELATIVE, addend.wrapping_add_unsigned(layout.value(&self.unit.symbols[symbol])))
            };
            layout.encoder.relocation(
                &mut table,
                true,
                &Rel { r_offset, r_sym, r_type: elf::RelocationType(kind), r_addend },
            );
        }
        (slots.into_flattened(), table)
    }
}

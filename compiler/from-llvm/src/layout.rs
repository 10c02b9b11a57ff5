//! The module's `target datalayout`.

/// What the layout string says, where that differs from aligning each thing to its size.
pub(crate) struct DataLayout {
    /// Each is a kind (`i`, `f` or `v`), a width in bits, and an alignment in bytes.
    alignments: Vec<(char, u32, u32)>,
    /// The bits in a pointer of address space 0, if it is stated.
    pub(crate) pointer_bits: Option<u32>,
    pub(crate) is_big_endian: bool,
}

impl DataLayout {
    pub(crate) fn parse(text: &str) -> Self {
        let mut layout = Self { alignments: Vec::new(), pointer_bits: None, is_big_endian: false };
        for entry in text.split('-') {
            let mut characters = entry.chars();
            let kind = characters.next();
            let mut numbers = characters.as_str().split(':').map(|number| number.parse::<u32>().ok());
            match (kind, numbers.next().flatten(), numbers.next().flatten()) {
                (Some('E'), ..) => layout.is_big_endian = true,
                (Some('p'), None | Some(0), bits) => layout.pointer_bits = bits,
                (Some(kind @ ('i' | 'f' | 'v')), Some(bits), Some(align)) if (align / 8).is_power_of_two() => {
                    layout.alignments.push((kind, bits, align / 8));
                }
                _ => {}
            }
        }
        layout
    }

    /// The alignment in bytes of an integer (`i`), a float (`f`) or a vector (`v`) of so many bits.
    pub(crate) fn align(&self, kind: char, bits: u32) -> u32 {
        let stated =
            |bits| self.alignments.iter().rfind(|entry| (entry.0, entry.1) == (kind, bits)).map(|entry| entry.2);
        let natural = bits.div_ceil(8).next_power_of_two();
        match kind {
            // An integer takes after the next wider one, or else after the widest.
            'i' => stated(bits)
                .or(stated(8 * natural))
                .unwrap_or_else(|| if bits > 64 { self.align(kind, 64) } else { natural }),
            _ => stated(bits).unwrap_or(natural),
        }
    }
}

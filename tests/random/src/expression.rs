//! Random expressions, as lines of IR text.

use fastrand::Rng;

pub(crate) const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
pub(crate) const FLOATS: [&str; 3] = ["f16", "f32", "f64"];
/// The elements of the private array and of the input buffer.
pub(crate) const ARRAY_LEN: u32 = 8;
pub(crate) const INPUT_WORDS: u32 = 256;

/// Each variable's name and type.
pub(crate) const VARIABLES: [(&str, &str); 12] = [
    ("a", "i32"),
    ("b", "i32"),
    ("c", "i32"),
    ("d", "i32"),
    ("byte", "i8"),
    ("short", "i16"),
    ("long", "i64"),
    ("wide", "i64"),
    ("half", "f16"),
    ("single", "f32"),
    ("double", "f64"),
    ("flag", "bool"),
];

fn width(ty: &str) -> u32 {
    ty[1..].parse().unwrap_or(1)
}

/// Writes lines, and names their results.
pub(crate) struct Writer {
    pub rng: Rng,
    pub lines: String,
    pub names: u32,
    /// The counters of the enclosing loops.
    pub counters: Vec<String>,
    /// Whether to do without subgroups and doubles.
    pub is_modest: bool,
}

impl Writer {
    pub(crate) fn pick<'a>(&mut self, words: &[&'a str]) -> &'a str {
        words[self.rng.usize(..words.len())]
    }

    pub(crate) fn variables(&self) -> [(&'static str, &'static str); VARIABLES.len()] {
        VARIABLES.map(|(name, ty)| (name, if self.is_modest && ty == "f64" { "f32" } else { ty }))
    }

    fn float_type(&mut self) -> &'static str {
        self.pick(&FLOATS[..FLOATS.len() - usize::from(self.is_modest)])
    }

    pub(crate) fn name(&mut self, sigil: char) -> String {
        self.names += 1;
        format!("{sigil}{}", self.names)
    }

    pub(crate) fn line(&mut self, ty: &str, right: String) -> String {
        let name = self.name('%');
        self.lines += &format!("{name}: {ty} = {right}\n");
        name
    }

    /// An `i32` below a power of two.
    pub(crate) fn below(&mut self, bound: u32, depth: u32) -> String {
        let value = self.value("i32", depth);
        self.line("i32", format!("and {value}, {}", bound - 1))
    }

    pub(crate) fn value(&mut self, ty: &str, depth: u32) -> String {
        match (ty, depth) {
            (_, 0) => self.leaf(ty),
            _ if self.rng.u8(..8) == 0 => self.leaf(ty),
            _ if !self.is_modest && self.rng.u8(..12) == 0 => self.across_lanes(ty, depth - 1),
            _ if self.rng.u8(..12) == 0 => {
                let (condition, one, other) = (self.value("bool", depth - 1), self.value(ty, depth - 1), self.leaf(ty));
                self.line(ty, format!("select {condition}, {one}, {other}"))
            }
            ("bool", _) => self.condition(depth - 1),
            ("i16" | "f16", _) if self.rng.u8(..3) == 0 => self.packed(ty, depth - 1),
            _ if FLOATS.contains(&ty) => self.float(ty, depth - 1),
            _ => self.integer(ty, depth - 1),
        }
    }

    fn constant(&mut self, ty: &str) -> String {
        let mask = u64::MAX >> (64 - width(ty));
        match (ty, self.rng.u8(..5)) {
            ("bool", _) => self.rng.bool().to_string(),
            _ if FLOATS.contains(&ty) => {
                format!("{ty} {}", self.pick(&["0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "-3.25", "0.1"]))
            }
            (_, 0) => format!("{ty} {:#x}", self.rng.u64(..) & mask),
            (_, 1) => format!("{ty} {:#x}", (1 << self.rng.u32(..width(ty))) - self.rng.u64(..2)),
            _ => format!("{ty} {}", self.rng.i32(-3..34)),
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        match (ty, self.rng.u8(..12)) {
            (_, 0..3) => self.constant(ty),
            ("i32", 3) if self.is_modest => "%index".to_owned(),
            ("i32", 3) => {
                let builtin =
                    self.pick(&["lane", "local_index", "group_id 0", "local_id 1", "subgroup_id", "lanes_lt 0"]);
                self.line(ty, format!("builtin<{builtin}>"))
            }
            ("i32", 4) => "%uniform".to_owned(),
            ("i32", 5..8) if !self.counters.is_empty() => self.counters[self.rng.usize(..self.counters.len())].clone(),
            _ => {
                let own: Vec<_> =
                    self.variables().iter().filter(|variable| variable.1 == ty).map(|variable| variable.0).collect();
                let name = self.pick(&own);
                self.line(ty, format!("load<{ty}> %{name}"))
            }
        }
    }

    fn apply(&mut self, ty: &str, ops: &[&str], operand: &str, count: usize, depth: u32) -> String {
        let operands: Vec<_> = (0..count).map(|_| self.value(operand, depth)).collect();
        let op = self.pick(ops);
        self.line(ty, format!("{op} {}", operands.join(", ")))
    }

    fn condition(&mut self, depth: u32) -> String {
        let (integer, float) = (self.pick(&["i8", "i16", "i32", "i32", "i32", "i64"]), self.float_type());
        match self.rng.u8(..10) {
            0 => self.apply("bool", &["and", "or", "xor"], "bool", 2, depth),
            1 | 3 if self.is_modest => self.apply("bool", &["not"], "bool", 1, depth),
            1 => self.apply("bool", &["not", "vote_any", "vote_all"], "bool", 1, depth),
            2 => self.apply("bool", &["foeq", "fone", "folt", "fole", "fueq", "fune", "fult", "fule"], float, 2, depth),
            3 if self.rng.bool() => self.line("bool", "elect".to_owned()),
            3 => self.apply("bool", &["vote_equal"], integer, 1, depth),
            4 | 5 => {
                let (bits, op) = (self.below(4, depth), self.pick(&["ieq", "ine"]));
                self.line("bool", format!("{op} {bits}, 0"))
            }
            _ => self.apply("bool", &["ieq", "ine", "ult", "ule", "slt", "sle", "ult", "slt"], integer, 2, depth),
        }
    }

    fn integer(&mut self, ty: &str, depth: u32) -> String {
        match self.rng.u8(..20) {
            0 => {
                let ops =
                    ["ineg", "not", "iabs", "isign", "popcount", "find_lsb", "find_umsb", "find_smsb", "bit_reverse"];
                self.apply(ty, &ops, ty, 1, depth)
            }
            1 => self.apply(ty, &["umulhi", "smulhi", "uadd_sat", "sadd_sat", "usub_sat", "ssub_sat"], ty, 2, depth),
            2 => self.apply(ty, &["umin", "umax", "smin", "smax"], ty, 2, depth),
            3 => {
                let (dividend, divisor, op) = (
                    self.value(ty, depth),
                    self.value(ty, depth),
                    self.pick(&["udiv", "sdiv", "urem", "srem", "smod"]),
                );
                let divisor = self.line(ty, format!("umax {divisor}, {ty} 1"));
                self.line(ty, format!("{op} {dividend}, {divisor}"))
            }
            4..7 => {
                let (value, count, op) =
                    (self.value(ty, depth), self.value("i32", depth / 2), self.pick(&["shl", "lshr", "ashr"]));
                self.line(ty, format!("{op} {value}, {count}"))
            }
            7 => {
                let (value, offset, count) =
                    (self.value(ty, depth), self.below(width(ty) / 2, 0), self.below(width(ty) / 2, 0));
                let op = if self.rng.bool() {
                    format!("bfi {},", self.leaf(ty))
                } else {
                    self.pick(&["ubfe", "sbfe"]).to_owned()
                };
                self.line(ty, format!("{op} {value}, {offset}, {count}"))
            }
            8..11 => match self.pick(&["bool", "i8", "i16", "i32", "i64"]) {
                other if other == ty => self.leaf(ty),
                other if width(other) > width(ty) => self.apply(ty, &["narrow"], other, 1, depth),
                other => self.apply(ty, &["zext", "sext"], other, 1, depth),
            },
            11 if ty != "i8" => {
                let (float, own) = (self.float_type(), format!("f{}", width(ty)));
                if self.rng.bool() || self.is_modest && own == "f64" {
                    self.apply(ty, &["ftos"], float, 1, depth)
                } else {
                    self.apply(ty, &["bitcast"], &own, 1, depth)
                }
            }
            12 | 13 => self.load(ty, depth),
            14 if ty == "i32" => self.word(depth),
            _ => self.apply(ty, &["iadd", "iadd", "isub", "imul", "and", "or", "xor"], ty, 2, depth),
        }
    }

    fn word(&mut self, depth: u32) -> String {
        match self.rng.u8(..4) {
            0 => self.apply("i32", &["udot4", "sdot4", "sudot4"], "i32", 3, depth),
            1 if !self.is_modest => {
                let mask = self.apply("i32x4", &["ballot"], "bool", 1, depth);
                let op = self.pick(&[
                    "ballot_count",
                    "ballot_count_inclusive",
                    "ballot_count_exclusive",
                    "extract<0>",
                    "extract<1>",
                ]);
                self.line("i32", format!("{op} {mask}"))
            }
            2 => {
                let (one, other) =
                    (self.apply("i8x4", &["construct"], "i8", 4, 0), self.apply("i8x4", &["bitcast"], "i32", 1, depth));
                let sum = self.line("i8x4", format!("iadd {one}, {other}"));
                self.line("i32", format!("bitcast {sum}"))
            }
            _ => {
                let (vector, index) = (self.apply("i32x4", &["construct"], "i32", 4, 0), self.below(4, depth));
                self.line("i32", format!("extract_dynamic {vector}, {index}"))
            }
        }
    }

    /// One component of arithmetic on vectors of 16-bit numbers, whose operands are swizzles of each other.
    fn packed(&mut self, ty: &str, depth: u32) -> String {
        let (len, is_float) = (self.rng.usize(2..5), FLOATS.contains(&ty));
        let vector = format!("{ty}x{len}");
        let mut numbers: Vec<_> = (0..3).map(|_| self.value(ty, depth / 2)).collect();
        let ops: &[_] = match is_float {
            true => &["fadd", "fsub", "fmul", "fma", "fmin", "fmax"],
            false => &["iadd", "isub", "imul", "umin", "umax", "smin", "smax"],
        };
        for _ in 0..self.rng.u8(1..4) {
            let (op, mut operands) = (self.pick(ops), Vec::new());
            for _ in 0..2 + usize::from(op == "fma") {
                let (first, step) = (self.rng.usize(..2), self.rng.usize(..3));
                let parts: Vec<_> = (0..len).map(|place| &*numbers[(first + place * step) % numbers.len()]).collect();
                let operand = self.line(&vector, format!("construct {}", parts.join(", ")));
                let is_negated = is_float && self.rng.u8(..4) == 0;
                operands.push(if is_negated { self.line(&vector, format!("fneg {operand}")) } else { operand });
            }
            let mut result = self.line(&vector, format!("{op} {}", operands.join(", ")));
            for (op, bound) in [("fmin", "30.0"), ("fmax", "-30.0")].into_iter().filter(|_| is_float) {
                let bounds = self.line(&vector, format!("construct {}", vec![format!("f16 {bound}"); len].join(", ")));
                result = self.line(&vector, format!("{op} {result}, {bounds}"));
            }
            numbers = (0..len).map(|place| self.line(ty, format!("extract<{place}> {result}"))).collect();
        }
        numbers.swap_remove(self.rng.usize(..len))
    }

    /// Reads the private array or the input, which may be through an index that is negative before a constant is added.
    fn load(&mut self, ty: &str, depth: u32) -> String {
        if ty == "i32" && self.rng.bool() {
            let pointer = self.element(depth);
            return self.line(ty, format!("load<i32> {pointer}"));
        }
        let (index, shift, stride) = (self.below(INPUT_WORDS / 4, depth), self.rng.u32(..4), width(ty) / 8);
        let lowered = self.line("i32", format!("isub {index}, %uniform_small"));
        let mut sum = self.constant(ty);
        for step in 0..self.rng.u32(1..5) {
            let index = self.line("i32", format!("iadd {lowered}, {}", 3 + shift + step));
            let pointer = self.line("ptr<storage>", format!("ptr_index<{ty} stride {stride}> @input, {index}"));
            let value = self.line(ty, format!("load<{ty}> {pointer}"));
            sum = self.line(ty, format!("isub {value}, {sum}"));
        }
        sum
    }

    pub(crate) fn element(&mut self, depth: u32) -> String {
        let index = if self.rng.bool() { self.rng.u32(..ARRAY_LEN).to_string() } else { self.below(ARRAY_LEN, depth) };
        self.line("ptr<function>", format!("chain<[i32; {ARRAY_LEN}]> %array, {index}"))
    }

    /// Only exact operations, with results kept small, so that no NaN or infinity arises.
    fn float(&mut self, ty: &str, depth: u32) -> String {
        let (integer, other) = (self.pick(&INTEGERS), self.float_type());
        let value = match self.rng.u8(..8) {
            0 => self.apply(ty, &["fneg", "fabs", "floor", "ceil", "trunc", "round_even"], ty, 1, depth),
            1 => self.apply(ty, &["fma"], ty, 3, depth),
            2 | 3 => self.apply(ty, &["utof", "stof"], integer, 1, depth),
            4 if other != ty => self.apply(ty, &["fconvert"], other, 1, depth),
            _ => self.apply(ty, &["fadd", "fsub", "fmul", "fmul", "fmin", "fmax", "copysign"], ty, 2, depth),
        };
        self.line(ty, format!("fclamp {value}, {ty} -1000.0, {ty} 1000.0"))
    }

    fn across_lanes(&mut self, ty: &str, depth: u32) -> String {
        let value = self.value(ty, depth);
        let combining = match ty {
            "bool" => self.pick(&["and", "or", "xor"]),
            _ if FLOATS.contains(&ty) => self.pick(&["fmin", "fmax"]),
            _ => self.pick(&["iadd", "iadd", "imul", "umin", "umax", "smin", "smax", "and", "or", "xor"]),
        };
        match self.rng.u8(..6) {
            0 => self.line(ty, format!("broadcast_first {value}")),
            1 => {
                let cluster =
                    self.pick(&["", "", " cluster 2", " cluster 4", " cluster 8", " cluster 16", " cluster 32"]);
                self.line(ty, format!("reduce<{combining}{cluster}> {value}"))
            }
            2 => {
                let is_exclusive = self.rng.bool() && !FLOATS.contains(&ty);
                self.line(ty, format!("scan_{}clusive<{combining}> {value}", if is_exclusive { "ex" } else { "in" }))
            }
            _ => self.shuffled(ty, &value, depth),
        }
    }

    /// Another lane's value if that lane is active, and else this one's.
    fn shuffled(&mut self, ty: &str, value: &str, depth: u32) -> String {
        let (lane, distance) = (self.line("i32", "builtin<lane>".to_owned()), self.rng.u32(1..32));
        let (operation, source) = match self.rng.u8(..5) {
            0 => (format!("shuffle_xor {value}, {distance}"), format!("xor {lane}, {distance}")),
            1 => (format!("quad_swap<{}> {value}", distance % 3), format!("xor {lane}, {}", distance % 3 + 1)),
            2 => (format!("shuffle_up {value}, {distance}"), format!("isub {lane}, {distance}")),
            3 => (format!("shuffle_down {value}, {distance}"), format!("iadd {lane}, {distance}")),
            _ => {
                let source = self.below(32, depth);
                (format!("shuffle {value}, {source}"), format!("or {source}, 0"))
            }
        };
        let (moved, source) = (self.line(ty, operation), self.line("i32", source));
        let (active, size) =
            (self.line("i32x4", "ballot true".to_owned()), self.line("i32", "builtin<subgroup_size>".to_owned()));
        let exists = self.line("bool", format!("ult {source}, {size}"));
        let source = self.line("i32", format!("select {exists}, {source}, 0"));
        let is_active = self.line("bool", format!("ballot_bit {active}, {source}"));
        let is_defined = self.line("bool", format!("and {exists}, {is_active}"));
        self.line(ty, format!("select {is_defined}, {moved}, {value}"))
    }
}

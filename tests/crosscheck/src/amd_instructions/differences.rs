//! The ways in which we mean to differ from LLVM 22. docs/amd-instructions.md lists them for users.

use std::fmt;

use half::f16;
use opsmith_isa::{Feature, Target};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Our own text does not give our bytes.
    RoundTrip,
    Bytes,
    Text,
    OnlyWeAccept,
    OnlyLlvmAccepts,
}

pub(super) struct Finding {
    pub kind: Kind,
    pub target: Target,
    pub line: String,
    /// Our words or our message.
    pub ours: String,
    /// LLVM's words, text or message.
    pub theirs: String,
    /// Where only one assembler takes the line: the usual text of its words, if both take that.
    pub meaning: Option<String>,
}

impl Finding {
    /// What findings with one cause are likely to share.
    pub(super) fn group(&self) -> (Kind, String, String) {
        let family = self.line.split(['_', ' ']).take(if self.line.starts_with("v_") { 2 } else { 1 }).collect();
        let plain = |text: &str| text.split(' ').filter(|word| word.chars().all(|c| c.is_ascii_alphabetic())).collect();
        match self.kind {
            Kind::OnlyLlvmAccepts => (self.kind, String::new(), plain(&self.ours)),
            Kind::OnlyWeAccept => (self.kind, family, plain(&self.theirs)),
            _ => (self.kind, family, String::new()),
        }
    }
}

fn hex_digits(word: &str) -> Option<&str> {
    word.split("0x").nth(1).map(|rest| rest.trim_end_matches([')', '|']))
}

fn is_literal_respelled(ours: &str, theirs: &str) -> bool {
    ours.contains("lit") && hex_digits(ours) == hex_digits(theirs).or(theirs.contains('0').then_some("0"))
}

/// A word without its modifiers, and without `lit()`.
fn bare(word: &str) -> &str {
    word.rsplit('(').next().unwrap_or(word).trim_start_matches("-|").trim_matches(['|', ')'])
}

/// Whether LLVM prints the 16 bits of what we print as a float.
fn is_float_in_hex(ours: &str, theirs: &str) -> bool {
    let bits = hex_digits(theirs).and_then(|digits| u16::from_str_radix(digits, 16).ok());
    let value = bare(ours).parse::<f32>().ok().filter(|_| ours.contains('.'));
    value
        .zip(bits)
        .is_some_and(|(value, bits)| [f16::from_f32(value).to_bits(), (value.to_bits() >> 16) as u16].contains(&bits))
}

fn is_suffixed(ours: &str, theirs: &str) -> bool {
    matches!(ours.strip_prefix(theirs), Some("_e64" | "_sdwa"))
}

fn first_vgpr(word: &str) -> Option<u8> {
    word.strip_prefix('v')?.trim_start_matches('[').split(':').next()?.parse().ok()
}

fn has_tuple(line: &str, prefix: &str, dwords: u16) -> bool {
    (0..256).any(|first| line.contains(&format!("{prefix}[{first}:{}]", first + dwords - 1)))
}

fn words(text: &str) -> Vec<&str> {
    text.split([' ', ',']).filter(|word| !word.is_empty()).collect()
}

impl Finding {
    /// Whether a word of our text differs from LLVM's in the given way, and any other only as a constant or a suffix may.
    fn differs_only(&self, way: fn(&str, &str) -> bool) -> bool {
        let (ours, theirs) = (words(&self.line), words(&self.theirs));
        let mut pairs = ours.iter().zip(&theirs).filter(|(ours, theirs)| ours != theirs);
        let ways = [way, is_float_in_hex, is_literal_respelled, is_suffixed];
        ours.len() == theirs.len()
            && pairs.clone().any(|(ours, theirs)| way(ours, theirs))
            && pairs.all(|(ours, theirs)| ways.iter().any(|way| way(ours, theirs)))
    }

    /// How many more words LLVM's instruction has than ours.
    fn growth(&self) -> isize {
        words(&self.theirs).len() as isize - words(&self.ours).len() as isize
    }

    /// Whether a number has `neg()` or bars around it.
    fn modifies_a_constant(&self) -> bool {
        let is_number = |word: &str| bare(word).trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        words(&self.line).into_iter().any(|word| (word.starts_with("neg(") || word.contains('|')) && is_number(word))
    }

    /// Whether the usual text has a `vcc` that the line lacks.
    fn omits_vcc(&self) -> bool {
        self.meaning.as_ref().is_some_and(|meaning| meaning.matches(" vcc").count() > self.line.matches("vcc").count())
    }

    /// The words of the line, after the mnemonic, that its usual text lacks.
    fn respelled(&self) -> Option<Vec<&str>> {
        let usual = words(self.meaning.as_ref()?);
        Some(words(&self.line).into_iter().skip(1).filter(|word| !usual.contains(word)).collect())
    }

    /// Whether the words that LLVM made say less than the line, or are no legal instruction.
    fn drops_a_word(&self) -> bool {
        let count = |text: &str, word: &str| words(text).iter().filter(|&&other| other == word).count();
        self.meaning.as_ref().is_none_or(|meaning| {
            words(&self.line)[1..].iter().any(|&word| count(meaning, word) < count(&self.line, word))
        })
    }

    fn mentions(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.line.contains(text))
    }

    fn they_say(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.theirs.contains(text))
    }

    fn we_say(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.ours.contains(text))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, target, line, ours, theirs, meaning } = self;
        write!(f, "{kind:?} on {}: {line}\n          ours: {ours}\n        theirs: {theirs}", super::label(*target))?;
        meaning.iter().try_for_each(|meaning| write!(f, "\n       meaning: {meaning}"))
    }
}

pub(super) struct Difference {
    kind: Kind,
    pub reason: &'static str,
    applies: fn(&Finding) -> bool,
}

impl Difference {
    pub(super) fn explains(&self, finding: &Finding) -> bool {
        self.kind == finding.kind && (self.applies)(finding)
    }
}

const fn intended(kind: Kind, reason: &'static str, applies: fn(&Finding) -> bool) -> Difference {
    Difference { kind, reason, applies }
}

pub(super) const DIFFERENCES: &[Difference] = &[
    // Where LLVM's text would assemble to other bytes, ours does not.
    intended(Kind::Text, "an inline float in a 16-bit integer operand is printed as a float, not as hex", |it| {
        it.differs_only(is_float_in_hex)
    }),
    intended(Kind::Text, "an inline float that fills both halves of v_pk_fmac_f16 is printed in hex", |it| {
        it.mentions(&["v_pk_fmac_f16"])
            && it.differs_only(|ours, theirs| ours.starts_with("0x") && theirs.contains('.'))
    }),
    intended(Kind::Text, "lit() stays on a double, and is negated with neg()", |it| {
        it.differs_only(is_literal_respelled)
    }),
    intended(Kind::Text, "a wait, delay, message or swizzle that symbols cannot say is printed as a number", |it| {
        it.mentions(&["s_waitcnt ", "s_delay_alu", "s_sendmsg", "ds_swizzle"])
            && it.theirs.contains('(')
            && !it.line.contains('(')
    }),
    intended(Kind::Text, "a long form keeps its _e64 or _sdwa where a short one has the same text", |it| {
        it.differs_only(is_suffixed)
    }),
    intended(Kind::Text, "a cascading hint keeps its name at every scope", |it| {
        it.differs_only(|ours, theirs| ours.contains("CASCADE") && theirs.contains("TH_ATOMIC_0x"))
    }),
    intended(Kind::Text, "an image address of 5 to 7 registers with no encoding of its own is printed as 8", |it| {
        // LLVM then leaves the result at its narrowest too.
        it.mentions(&["image_"])
            && has_tuple(&it.line, ", v", 8)
            && it.differs_only(|ours, theirs| first_vgpr(ours).is_some_and(|first| first_vgpr(theirs) == Some(first)))
    }),
    // LLVM's disassembler is wrong here: its own assembler takes our text, and gives these bytes.
    intended(Kind::Text, "LLVM misprints the DPP control of v_fma_mix and of conversions to 8-bit floats", |it| {
        let operands = |text| {
            words(text)
                .into_iter()
                .take_while(|word| !word.starts_with(['q', 'r', '/']) && !word.starts_with("dpp8"))
                .collect::<Vec<_>>()
        };
        let masks = |text: &str| text.find("row_mask").map(|at| text[at..].to_owned());
        it.mentions(&["_dpp "])
            && it.mentions(&["v_fma_mix", "v_cvt_pk_bf8", "v_cvt_pk_fp8"])
            && operands(&it.line) == operands(&it.theirs)
            && masks(&it.line) == masks(&it.theirs)
    }),
    intended(Kind::Text, "LLVM prints the code of an inline constant in v_fmac with DPP", |it| {
        it.mentions(&["v_fmac_"])
            && it.mentions(&["_dpp "])
            && it.differs_only(|ours, theirs| {
                bare(ours).parse::<f32>().is_ok() && hex_digits(theirs).is_some_and(|code| code.len() == 2)
            })
    }),
    intended(Kind::Text, "LLVM prints the vcc of v_cndmask_b32_dpp within the modifiers of the source before", |it| {
        it.mentions(&["v_cndmask_b32_dpp"]) && it.line.replace('|', "") == it.theirs.replace('|', "")
    }),
    intended(Kind::Text, "LLVM cannot decode a narrow matrix in the last registers, or three trap temporaries", |it| {
        it.mentions(&["f8f6f4"]) && it.line.split(' ').next() != it.theirs.split(' ').next()
            || has_tuple(&it.line, "ttmp", 3)
    }),
    intended(Kind::Text, "LLVM prints two spaces after tensor_stop", |it| {
        it.theirs.replace("tensor_stop  ", "tensor_stop ") == it.line
    }),
    intended(
        Kind::Bytes,
        "lit() is always one word; LLVM makes it inline between bars, and two words where it can",
        |it| {
            it.mentions(&["|lit("]) && it.growth() == -1
                || it.mentions(&["lit("]) && it.target.has(Feature::Literal64) && it.growth() == 1
        },
    ),
    intended(Kind::Bytes, "before GFX8 an inline float is an f32, so the bits of an f16 go in a literal", |it| {
        !it.target.has(Feature::_16BitInsts) && it.mentions(&["v_cvt_f32_f16"]) && it.mentions(&["0x3c00"])
    }),
    intended(
        Kind::Bytes,
        "where no form is named, a modifier on a constant may be applied to it or be encoded",
        |it| {
            let mnemonic = words(&it.line)[0];
            it.modifies_a_constant()
                && !["_e32", "_e64", "_dpp", "_sdwa"].iter().any(|suffix| mnemonic.ends_with(suffix))
        },
    ),
    intended(Kind::OnlyWeAccept, "halves of registers need no +real-true16", |it| {
        !it.target.has(Feature::RealTrue16) && it.mentions(&[".l", ".h"]) && it.they_say(&["not valid for this GPU"])
    }),
    intended(Kind::OnlyWeAccept, "the vcc of a short form may be left out", Finding::omits_vcc),
    intended(Kind::OnlyWeAccept, "op_sel need not repeat what the name of a half says", |it| {
        it.meaning.is_some() && it.they_say(&["op_sel operand conflicts"])
    }),
    intended(Kind::OnlyWeAccept, "modifiers may come in any order", |it| {
        // These have another usual spelling, or are left out as defaults.
        let is_synonym = |word: &&str| {
            ["offset:", "format:"].iter().any(|name| word.starts_with(name))
                || word.ends_with(":0")
                || word.ends_with(']')
                || word.contains(":[")
                || ["0", "1", "mul:1", "null", "noglc", "dim:2D"].contains(word)
        };
        it.they_say(&["valid operand"]) && it.respelled().is_some_and(|words| words.iter().all(is_synonym))
    }),
    intended(
        Kind::OnlyWeAccept,
        "neg() and bars apply to any float constant, and in a pair that only fits the long form",
        |it| {
            it.modifies_a_constant()
                && (it.meaning.is_some() && (it.mentions(&["mk_f", "ak_f"]) || it.line.starts_with("s_"))
                    || it.mentions(&["::"]) && it.they_say(&["invalid operand for", "one dst register must be even"]))
        },
    ),
    intended(Kind::OnlyWeAccept, "a bf16 has the range of an f32, and an inline f16 may be given by its bits", |it| {
        it.meaning.is_some()
            && (it.mentions(&["bf16"]) && it.mentions(&["1e6", "1e-9"])
                || it.mentions(&["_f16"]) && it.mentions(&["0x3c00"]))
    }),
    intended(
        Kind::OnlyWeAccept,
        "a double may be given by all 64 of its bits, or by its high half where it is inline",
        |it| it.mentions(&["f64"]) && it.mentions(&["0x100000000", "0x3ff00000"]) && it.meaning.is_some(),
    ),
    intended(
        Kind::OnlyWeAccept,
        "scc is a register wherever one may stand, and three trap temporaries are a tuple",
        |it| it.theirs.contains("scc modifier") || has_tuple(&it.line, "ttmp", 3),
    ),
    intended(Kind::OnlyWeAccept, "every inline constant is one in a 16-bit operand too", |it| {
        it.mentions(&["0.15915494"]) && it.mentions(&["i16", "u16", "b16", "_bf16 ", "v_ldexp_f16", "v_align"])
            || !it.target.has(Feature::_16BitInsts)
                && it.mentions(&["v_cvt_f32_f16"])
                && it.theirs.contains("literal operands")
    }),
    // LLVM prints these as we do, and cannot read them.
    intended(Kind::OnlyWeAccept, "the literal of a double takes modifiers", |it| {
        it.mentions(&["f64"])
            && it.mentions(&["|0x", "neg(0x", "|lit(", "neg(lit("])
            && it.they_say(&["invalid operand"])
    }),
    intended(Kind::OnlyWeAccept, "v_fmac_f16 takes the op_sel of its halves", |it| {
        it.mentions(&["v_fmac_f16"]) && it.they_say(&["op_sel operand conflicts"])
    }),
    intended(Kind::OnlyWeAccept, "sext() applies to every integer source of SDWA", |it| {
        it.mentions(&["v_ldexp_f16", "v_cvt_f32_bf8", "v_cvt_f32_fp8", "v_cvt_pk_f32_"])
            && it.mentions(&["sext("])
            && it.they_say(&["not a valid operand", "failed parsing operand"])
    }),
    intended(Kind::OnlyWeAccept, "a returning atomic may be non-temporal at system scope", |it| {
        it.mentions(&["TH_ATOMIC_NT_RETURN scope:SCOPE_SYS"])
            && it.they_say(&["scope and th combination", "not a valid operand"])
    }),
    intended(Kind::OnlyWeAccept, "a sample with no result needs no dmask", |it| {
        it.mentions(&[" off,"]) && !it.mentions(&["dmask"]) && it.they_say(&["atomic image dmask"])
    }),
    intended(Kind::OnlyLlvmAccepts, "a modifier on a constant needs the long pair, which has no literal", |it| {
        it.mentions(&["::"])
            && it.modifies_a_constant()
            && it.we_say(&["cannot be this literal"])
            && it.meaning.is_some()
    }),
    // LLVM takes these, and makes something other than what they say.
    intended(Kind::OnlyLlvmAccepts, "a register whose code does not fit its field is refused; LLVM cuts it", |it| {
        let names = ["null", "scc", "vccz", "execz", "shared_", "private_", "pops_", "scratch_base"];
        let is_narrow = !it.we_say(&["vector", "inline"]) || it.mentions(&["v_cmp"]);
        it.mentions(&names)
            && it.we_say(&[" must be ", "null here"])
            && (is_narrow || it.meaning.is_some())
            && it.drops_a_word()
    }),
    intended(Kind::OnlyLlvmAccepts, "lit() is only for sources, and obeys the limits on literals", |it| {
        it.mentions(&["lit("]) && it.we_say(&["literal", "must be a scalar register", "expected"]) && it.drops_a_word()
    }),
    intended(
        Kind::OnlyLlvmAccepts,
        "a float that its operand cannot hold is refused; LLVM keeps some of its bits",
        |it| {
            it.we_say(&["the low 32 must be zero", "16-bit integer operand takes only", "expected an integer"])
                || it.line.starts_with("s_") && it.mentions(&[" 0.0"])
        },
    ),
    intended(
        Kind::OnlyLlvmAccepts,
        "a modifier or a value for which there are no bits is refused; LLVM drops it",
        |it| {
            it.we_say(&[
                "modifier",
                "takes only",
                "must be [",
                "must be from",
                "must be the same",
                "unexpected",
                "does not go with",
            ]) && it.meaning.is_some()
                && it.drops_a_word()
        },
    ),
    intended(Kind::OnlyLlvmAccepts, "an atomic that returns needs a destination; LLVM returns to v0", |it| {
        it.we_say(&["must be TH_"])
            && it.meaning.as_ref().is_some_and(|meaning| meaning.contains(" v0,") || meaning.contains(" v[0:"))
    }),
    intended(Kind::OnlyLlvmAccepts, "an operand must be in the class that LLVM's own records give it", |it| {
        it.we_say(&["cannot be this literal", "has no register src_lds_direct", "inline constant"])
            && it.meaning.is_none()
    }),
    intended(
        Kind::OnlyLlvmAccepts,
        "a source of DPP must have its width; LLVM takes the first register of any tuple",
        |it| it.mentions(&["row_mask", "dpp8"]) && it.we_say(&["vector register"]) && it.drops_a_word(),
    ),
    intended(Kind::OnlyLlvmAccepts, "only the last operand of a scalar access may be left out", |it| {
        it.mentions(&["prefetch"]) && it.meaning.as_ref().is_some_and(|meaning| meaning.contains(" 0x0,"))
    }),
    intended(
        Kind::OnlyLlvmAccepts,
        "this check reads plain numbers, and a mutant may happen to be an expression",
        |it| {
            let is_operator = |pair: &[&str]| pair[1].starts_with(['-', '|']) && it.line.contains(&pair.join(" "));
            it.we_say(&["expected a register or a number"])
                && it.meaning.is_some()
                && words(&it.line).windows(2).any(is_operator)
        },
    ),
];

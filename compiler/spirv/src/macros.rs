//! What every generated enum has in common.

macro_rules! open_enum {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl $name {
            /// Its name in assembly, if the grammar has it.
            #[inline]
            pub fn name(self) -> Option<&'static str> {
                self.info().map(|info| info.name)
            }
        }
    };
}

macro_rules! value_enum {
    ($name:ident, $kind:ident) => {
        open_enum!(
            #[doc = concat!("An operand of the kind `", stringify!($name), "`.")]
            $name
        );

        impl $name {
            /// Its operand kind.
            pub const KIND: Kind = Kind::$kind;

            /// Its row of the grammar.
            #[inline]
            pub fn info(self) -> Option<&'static $crate::Enumerant> {
                Self::KIND.enumerant(self.0)
            }

            /// The value with this name or alias.
            #[inline]
            pub fn from_name(name: &str) -> Option<Self> {
                Self::KIND.enumerant_named(name).map(|enumerant| Self(enumerant.value))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                Self::KIND.write_value(self.0, f)
            }
        }

        impl $crate::typed::Word for $name {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn from_word(word: u32) -> Self {
                Self(word)
            }

            #[inline]
            fn to_word(self) -> u32 {
                self.0
            }
        }
    };
}

macro_rules! mask {
    ($name:ident, $kind:ident) => {
        value_enum!($name, $kind);

        impl $name {
            /// Whether every bit of `other` is set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any bit of `other` is set.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// Each set bit, lowest first: the order of their parameters.
            #[inline]
            pub fn bits(self) -> impl Iterator<Item = Self> {
                $crate::grammar::bits(self.0).map(Self)
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl $crate::typed::Mask for $name {}
    };
}

macro_rules! extended_set {
    ($name:ident) => {
        open_enum!(
            #[doc = concat!("An instruction of [`ExtSet::", stringify!($name), "`].")]
            $name
        );

        impl $name {
            /// Its set.
            pub const SET: ExtSet = ExtSet::$name;

            /// Its row of the grammar.
            #[inline]
            pub fn info(self) -> Option<&'static $crate::InstructionInfo> {
                Self::SET.instruction(self.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::grammar::write_name(self.name(), self.0, f)
            }
        }
    };
}

/// The constants of an open enum.
macro_rules! constants {
    ($($name:ident = $value:literal,)*) => {
        $(pub const $name: Self = Self($value);)*
    };
}

/// Whether a value is in a group. The common values are looked up, since a chain of comparisons is hard to predict.
macro_rules! group {
    ($doc:literal, $name:ident: $members:pat) => {
        #[doc = $doc]
        #[inline]
        pub const fn $name(self) -> bool {
            const COMMON: &[bool; 512] = &{
                let (mut table, mut value) = ([false; 512], 0);
                while value < table.len() {
                    table[value] = matches!(value, $members);
                    value += 1;
                }
                table
            };
            let value = self.0 as usize;
            if value < COMMON.len() { COMMON[value] } else { matches!(value, $members) }
        }
    };
}

/// The enum `Decoded` of a set, and its reader.
macro_rules! decoded {
    ($doc:literal, $lifetime:lifetime, $($opcode:literal $name:ident { $($field:ident: $type:ty),* })*) => {
        #[doc = $doc]
        #[derive(Debug, Clone, Copy)]
        #[non_exhaustive]
        pub enum Decoded<$lifetime> {
            $(#[non_exhaustive] $name { $($field: $type),* },)*
            /// An instruction that the grammar lacks, with its operands.
            Unknown(u32, &$lifetime [u32]),
        }

        impl<'a> Decoded<'a> {
            #[inline]
            pub(crate) fn read(opcode: u32, reader: &mut Reader<'a>) -> Self {
                match opcode {
                    $($opcode => Self::$name { $($field: reader.read()),* },)*
                    _ => Self::Unknown(opcode, reader.rest()),
                }
            }
        }
    };
}

macro_rules! decodes_set {
    ($set:ident) => {
        impl<'a> Decoded<'a> {
            /// Decodes `instruction` if it runs an instruction of this set.
            #[inline]
            pub fn new(module: &Module<'a>, instruction: Instruction<'a>) -> Option<Self> {
                let (number, mut reader) = Reader::extended(module, instruction, ExtSet::$set)?;
                Some(Self::read(number, &mut reader))
            }
        }
    };
}

/// A method of `Builder` for an instruction with no result, a result, a typed result, or of an extended set.
macro_rules! method {
    (plain $title:ident $opcode:literal, $name:ident($($arg:ident: $type:ty),*)) => {
        #[doc = concat!("`", stringify!($title), "`")]
        #[inline]
        pub fn $name(&mut self, $($arg: $type),*) {
            self.encode(Op($opcode), &[$(&$arg),*])
        }
    };
    (untyped $title:ident $opcode:literal, $name:ident($($arg:ident: $type:ty),*)) => {
        #[doc = concat!("`", stringify!($title), "`")]
        #[inline]
        pub fn $name(&mut self, $($arg: $type),*) -> Id {
            self.encode_result(Op($opcode), None, &[$(&$arg),*])
        }
    };
    (typed $title:ident $opcode:literal, $name:ident($($arg:ident: $type:ty),*)) => {
        #[doc = concat!("`", stringify!($title), "`")]
        #[inline]
        pub fn $name(&mut self, result_type: Id, $($arg: $type),*) -> Id {
            self.encode_result(Op($opcode), Some(result_type), &[$(&$arg),*])
        }
    };
    (extended $set:ident $title:ident $number:literal, $name:ident($($arg:ident: $type:ty),*)) => {
        #[doc = concat!("`", stringify!($title), "` of [`ExtSet::", stringify!($set), "`]")]
        #[inline]
        pub fn $name(&mut self, result_type: Id, $($arg: $type),*) -> Id {
            self.encode_ext(ExtSet::$set, $number, result_type, &[$(&$arg),*])
        }
    };
}

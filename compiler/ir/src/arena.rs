//! Vectors indexed by typed handles.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A typed index into an [`Arena`].
pub trait Key: Copy {
    /// The handle of the item at `index`.
    fn new(index: usize) -> Self;
    /// The place of its item.
    fn index(self) -> usize;
}

/// Defines a [`Key`].
#[macro_export]
macro_rules! key {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $visibility struct $name(pub(crate) u32);

        impl $crate::Key for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// A vector whose indices are handles of type `K`. It also serves as a dense side table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Arena<K, T> {
    items: Vec<T>,
    key: PhantomData<K>,
}

impl<K, T> Default for Arena<K, T> {
    fn default() -> Self {
        Self { items: Vec::new(), key: PhantomData }
    }
}

impl<K: Key, T> Arena<K, T> {
    /// A table of `len` copies of `item`.
    pub fn filled(len: usize, item: T) -> Self
    where
        T: Clone,
    {
        Self { items: vec![item; len], key: PhantomData }
    }

    /// Appends `item`, and gives its handle.
    #[inline]
    pub fn push(&mut self, item: T) -> K {
        self.items.push(item);
        K::new(self.items.len() - 1)
    }

    /// Appends copies of `item` until there are at least `len` items.
    pub fn grow(&mut self, len: usize, item: T)
    where
        T: Clone,
    {
        self.items.resize(len.max(self.items.len()), item);
    }

    /// Makes room for `count` more items.
    pub fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
    }

    /// The item of `key`, if the arena reaches that far.
    #[inline]
    pub fn get(&self, key: K) -> Option<&T> {
        self.items.get(key.index())
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Every handle. The iterator does not borrow the arena.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, T> {
        (0..self.items.len()).map(K::new)
    }

    /// Every item with its handle.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &T)> {
        self.keys().zip(&self.items)
    }

    /// The items.
    pub fn values(&self) -> &[T] {
        &self.items
    }

    /// The items, to change.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<K, T> FromIterator<T> for Arena<K, T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), key: PhantomData }
    }
}

impl<K: Key, T> Index<K> for Arena<K, T> {
    type Output = T;

    #[inline]
    fn index(&self, key: K) -> &T {
        &self.items[key.index()]
    }
}

impl<K: Key, T> IndexMut<K> for Arena<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut T {
        &mut self.items[key.index()]
    }
}

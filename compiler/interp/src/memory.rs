//! One flat address space of objects with gaps between them.

use std::collections::BTreeMap;

use opsmith_ir::eval::Leaves;
use opsmith_ir::{Pool, Type, TypeData};

/// The unmapped bytes before each object, at least. Objects are aligned to it.
const GAP: u64 = 1 << 16;
/// The most bytes that a workgroup's variables may take together.
const MAX_VARIABLE_BYTES: u64 = 1 << 30;

/// Who shares an object's bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// Each invocation has its own.
    Invocation,
    Workgroup,
    /// There is one for the whole dispatch. It is the job's argument with this index, if any.
    Dispatch(Option<usize>),
    /// It has no bytes, but the addresses of the buffers or handles in a descriptor array.
    Descriptors(BTreeMap<u64, u64>),
    /// It cannot be accessed, and its name says why.
    Absent,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub sharing: Sharing,
    /// What a variable holds when a workgroup starts. The rest is zero.
    first: Vec<u8>,
    bytes: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Memory {
    objects: Vec<Object>,
    invocations: u64,
    variable_bytes: u64,
    /// Where the next object may start.
    pub end: u64,
}

impl Memory {
    pub(crate) fn new(invocations: u32) -> Self {
        Self { objects: Vec::new(), invocations: invocations.into(), variable_bytes: 0, end: 0 }
    }

    /// Adds an object of zeros, and gives its address.
    pub(crate) fn add(&mut self, name: String, size: u64, sharing: Sharing) -> Result<u64, String> {
        let total = if sharing == Sharing::Invocation { size * self.invocations } else { size };
        self.variable_bytes += if matches!(sharing, Sharing::Dispatch(Some(_))) { 0 } else { total };
        if self.variable_bytes > MAX_VARIABLE_BYTES {
            return Err(format!("with {name}, a workgroup's variables take more than {MAX_VARIABLE_BYTES} bytes"));
        }
        let address = self.end.next_multiple_of(GAP) + GAP;
        self.end = address + size + 1;
        self.objects.push(Object { name, address, size, sharing, first: Vec::new(), bytes: vec![0; total as usize] });
        Ok(address)
    }

    /// Gives the object at `address` its first contents.
    pub(crate) fn initialize(&mut self, address: u64, mut contents: Vec<u8>) {
        let index = self.nearest(address);
        let object = &mut self.objects[index];
        contents.resize(object.size as usize, 0);
        match object.sharing {
            Sharing::Invocation | Sharing::Workgroup => object.first = contents,
            _ => object.bytes = contents,
        }
    }

    pub(crate) fn start_workgroup(&mut self) {
        for object in
            self.objects.iter_mut().filter(|it| matches!(it.sharing, Sharing::Invocation | Sharing::Workgroup))
        {
            if object.first.is_empty() {
                object.bytes.fill(0);
            } else {
                object.bytes.chunks_mut(object.first.len()).for_each(|copy| copy.copy_from_slice(&object.first));
            }
        }
    }

    fn nearest(&self, address: u64) -> usize {
        self.objects.partition_point(|object| object.address - GAP / 2 <= address).saturating_sub(1)
    }

    /// The object that `address` is in or near.
    pub(crate) fn object(&self, address: u64) -> Result<&Object, String> {
        match self.objects.get(self.nearest(address)).filter(|_| address >= GAP / 2) {
            Some(object) if object.sharing == Sharing::Absent => Err(object.name.clone()),
            Some(object) => Ok(object),
            None => Err(format!("the pointer {address:#x} is null, or nearly so")),
        }
    }

    /// The `len` bytes at `address`, as one invocation sees them.
    pub(crate) fn bytes(&mut self, invocation: u32, address: u64, len: u64) -> Result<&mut [u8], String> {
        let object = self.object(address)?;
        let offset = address.wrapping_sub(object.address);
        if offset > object.size || len > object.size - offset {
            let (name, size, offset) = (&object.name, object.size, offset as i64);
            return Err(format!("{len} bytes at offset {offset} are out of the bounds of {name}, which has {size}"));
        }
        let start =
            offset + if object.sharing == Sharing::Invocation { u64::from(invocation) * object.size } else { 0 };
        let index = self.nearest(address);
        Ok(&mut self.objects[index].bytes[start as usize..][..len as usize])
    }

    pub(crate) fn into_buffers(self) -> BTreeMap<usize, Vec<u8>> {
        let buffer = |object: Object| match object.sharing {
            Sharing::Dispatch(index) => Some((index?, object.bytes)),
            _ => None,
        };
        self.objects.into_iter().filter_map(buffer).collect()
    }
}

/// Where each leaf of a type lies in memory.
#[derive(Debug, Default)]
pub(crate) struct Shape {
    /// The offset, the size and the significant bits of each.
    leaves: Vec<(usize, usize, u64)>,
    /// The end of the last. Padding after it is not accessed.
    pub extent: u64,
}

impl Shape {
    pub(crate) fn of(pool: &Pool, ty: Type) -> Self {
        let mut shape = Self::default();
        shape.add(pool, ty, 0, None);
        shape
    }

    fn add(&mut self, pool: &Pool, ty: Type, offset: usize, stride: Option<u32>) {
        let Some(count) = pool.element_count(ty) else {
            if pool.leaf_count(ty) == 1 {
                let size = pool.layout(ty).size.min(8) as usize;
                self.leaves.push((offset, size, if ty == Type::BOOL { 1 } else { u64::MAX }));
                self.extent = self.extent.max((offset + size) as u64);
            }
            return;
        };
        for index in 0..count {
            let start =
                stride.map_or_else(|| pool.element_offset(ty, index) as usize, |step| step as usize * index as usize);
            let element = pool.declared_element(ty, index).unwrap_or(Type::VOID);
            self.add(pool, element, offset + start, row_stride(pool, ty));
        }
    }

    pub(crate) fn read(&self, bytes: &[u8], out: &mut Leaves) {
        for &(offset, size, mask) in &self.leaves {
            let mut word = [0; 8];
            word[..size].copy_from_slice(&bytes[offset..offset + size]);
            out.push(u64::from_le_bytes(word) & mask);
        }
    }

    pub(crate) fn write(&self, leaves: &[u64], bytes: &mut [u8]) {
        for (&(offset, size, _), leaf) in self.leaves.iter().zip(leaves) {
            bytes[offset..offset + size].copy_from_slice(&leaf.to_le_bytes()[..size]);
        }
    }
}

/// The bytes between the components of each column, if `ty` is a row-major matrix.
pub(crate) fn row_stride(pool: &Pool, ty: Type) -> Option<u32> {
    match pool[ty] {
        TypeData::Matrix { layout: Some(layout), .. } if layout.row_major => Some(layout.stride),
        _ => None,
    }
}

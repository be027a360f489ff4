//! Records of many types in one buffer, since a kernel may bind only eight.

use bytemuck::Pod;

/// The unit of an arena: a `vec4u` in WGSL.
pub type Quad = glam::Vec4;

/// The index of a record's first quad.
pub type Address = u32;

/// The quads that one `T` takes.
pub const fn quads<T>() -> u32 {
    assert!(size_of::<T>().is_multiple_of(size_of::<Quad>()));
    (size_of::<T>() / size_of::<Quad>()) as u32
}

/// An arena being filled.
#[derive(Default)]
pub struct Arena(pub Vec<Quad>);

impl Arena {
    /// Where the next record will go.
    pub fn end(&self) -> Address {
        self.0.len() as Address
    }

    pub fn push<T: Pod>(&mut self, record: T) -> Address {
        self.extend(&[record])
    }

    /// Appends `items`, and zeros up to the next quad.
    pub fn extend<T: Pod>(&mut self, items: &[T]) -> Address {
        let (address, bytes) = (self.end(), bytemuck::cast_slice::<T, u8>(items));
        self.0.resize(self.0.len() + bytes.len().div_ceil(size_of::<Quad>()), Quad::ZERO);
        bytemuck::cast_slice_mut(&mut self.0[address as usize..])[..bytes.len()].copy_from_slice(bytes);
        address
    }

    #[inline(always)]
    pub fn get<T: Pod>(arena: &[Quad], address: Address) -> &T {
        &Self::slice(arena, address, 1)[0]
    }

    #[inline(always)]
    pub fn slice<T: Pod>(arena: &[Quad], address: Address, count: u32) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&arena[address as usize..]);
        bytemuck::cast_slice(&bytes[..count as usize * size_of::<T>()])
    }
}

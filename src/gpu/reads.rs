//! Lets a function whose reads depend on each other run without waiting: it is run again and again, and gets further each time.

use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;

use super::{Gpu, Readback};
use crate::base::{Error, Result};

enum Read {
    Coming(Readback),
    Here(Vec<u8>),
}

/// Whether a read that has not arrived is waited for, or gives [`Error::WouldWait`].
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Wait,
    Poll,
}

/// A buffer, an offset in it and a size (bytes).
type Place = (wgpu::Buffer, u64, u64);

/// Make a new one when any of those buffers is written.
#[derive(Default)]
pub struct Reads(Mutex<Vec<(Place, Read)>>);

impl Reads {
    /// `count` items of a buffer, from byte `offset` on.
    pub fn items<T: Pod>(
        &self,
        gpu: &Gpu,
        buffer: &wgpu::Buffer,
        offset: u64,
        count: usize,
        patience: Patience,
    ) -> Result<Vec<T>> {
        let (key, mut reads) = (
            (buffer.clone(), offset, (count * size_of::<T>()) as u64),
            self.0.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let read = match reads.iter().position(|(own, _)| *own == key) {
            Some(index) => reads.swap_remove(index).1,
            None if count == 0 || patience == Patience::Wait => return gpu.read_items(buffer, offset, count),
            None => Read::Coming(Readback::copy(gpu, buffer, offset, key.2, None)),
        };
        let bytes = match read {
            Read::Here(bytes) => bytes,
            Read::Coming(read) if patience == Patience::Wait || read.is_ready() => read.finish()?.0,
            coming => {
                reads.push((key, coming));
                return Err(Error::WouldWait);
            }
        };
        let items = bytemuck::pod_collect_to_vec(&bytes);
        reads.push((key, Read::Here(bytes)));
        Ok(items)
    }
}

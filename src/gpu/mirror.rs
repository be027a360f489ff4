//! An array that lives in main memory, on the device or both, and moves when it is asked for where it is not.
//!
//! This is the whole of how a world changes paths, is read, and is drawn from the CPU path: the CPU kernels ask for
//! [`Mirror::host_mut`], the GPU kernels for [`Mirror::device_mut`], reads for [`Mirror::host`], and the renderer
//! for [`Mirror::device`]. Edits never wait, and upload only what they changed.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::Pod;

use super::{Address, Fetch, Gpu, Quad, Readback, Spares, quads};
use crate::base::Result;

/// Transfers go in pieces of this many bytes, which bounds the staging memory.
const TRANSFER_BYTES: usize = 32 << 20;
/// No buffer is smaller (bytes): an empty one cannot be bound.
const SMALLEST_BUFFER: usize = 256;

/// Which copy is right, apart from the pending edits, for which the host's always is.
#[derive(Clone, Copy, PartialEq)]
enum Fresh {
    Host,
    Device,
    Both,
}

struct Edit {
    range: Range<usize>,
    /// Zeros need no upload.
    zeros: bool,
}

pub struct Mirror<T> {
    label: &'static str,
    host: Vec<T>,
    fresh: Fresh,
    pending: Vec<Edit>,
    gpu: Option<Gpu>,
    /// Each but the last is as large as the device can bind.
    pages: Vec<wgpu::Buffer>,
    /// All the items, if they have been asked for and not changed since.
    coming: Option<Fetch<T>>,
}

impl Mirror<Quad> {
    /// Writes `records` over those at `address` of a table that no kernel writes. If they are the same, nothing is uploaded.
    pub fn update<R: Pod>(&mut self, address: Address, records: &[R]) {
        let range = address as usize..address as usize + records.len() * quads::<R>() as usize;
        let bytes: &[u8] = bytemuck::cast_slice(records);
        if bytemuck::cast_slice::<Quad, u8>(&self.table()[range.clone()]) != bytes {
            bytemuck::cast_slice_mut(self.overwrite(range)).copy_from_slice(bytes);
        }
    }

    /// Has such a table uploaded in one piece, which is faster than an `update` of each of its records would be.
    pub fn upload_whole(&mut self) {
        debug_assert!(self.fresh != Fresh::Device, "{} was written on the device", self.label);
        self.only_on_host();
    }
}

impl<T: Pod> Mirror<T> {
    pub fn new(label: &'static str) -> Self {
        Self {
            label,
            host: Vec::new(),
            fresh: Fresh::Both,
            pending: Vec::new(),
            gpu: None,
            pages: Vec::new(),
            coming: None,
        }
    }

    /// The items in a full page on `gpu`.
    pub fn page_len(gpu: &Gpu) -> usize {
        gpu.largest_binding() as usize / size_of::<T>()
    }

    /// Sets `range` to zeros, growing to hold it.
    pub fn zero(&mut self, range: Range<usize>) -> Result<()> {
        let held = self.host.len();
        self.grow(range.end)?;
        self.host[range.start.min(held)..range.end.min(held)].fill(T::zeroed());
        self.note(Edit { range, zeros: true });
        Ok(())
    }

    /// Writes `items` from `start` on, growing to hold them.
    pub fn write(&mut self, start: usize, items: &[T]) -> Result<()> {
        let range = start..start + items.len();
        self.grow(range.end)?;
        self.host[range.clone()].copy_from_slice(items);
        self.note(Edit { range, zeros: false });
        Ok(())
    }

    /// The items of `range`, which it holds, for the caller to write every one of. What they hold may be out of date.
    pub fn overwrite(&mut self, range: Range<usize>) -> &mut [T] {
        self.note(Edit { range: range.clone(), zeros: false });
        &mut self.host[range]
    }

    /// Writes `bytes` into the item at `index`, from byte `offset` on, and leaves the rest of it as it is, wherever that is.
    pub fn patch(&mut self, index: usize, offset: usize, bytes: &[u8]) -> Result<()> {
        let Some(gpu) = self.writer() else {
            bytemuck::bytes_of_mut(&mut self.overwrite(index..index + 1)[0])[offset..][..bytes.len()]
                .copy_from_slice(bytes);
            return Ok(());
        };
        let (page, start) = (index / Self::page_len(&gpu), index % Self::page_len(&gpu) * size_of::<T>());
        self.coming = None;
        gpu.queue().write_buffer(&self.device(&gpu)?[page], (start + offset) as u64, bytes);
        Ok(())
    }

    /// The device that has changed the items since they were last read, if any has.
    pub fn writer(&self) -> Option<Gpu> {
        self.gpu.clone().filter(|_| self.fresh == Fresh::Device)
    }

    pub fn replace(&mut self, items: Vec<T>) {
        self.host = items;
        self.only_on_host();
    }

    fn grow(&mut self, len: usize) -> Result<()> {
        if let Some(more) = len.checked_sub(self.host.len()) {
            crate::base::memory::reserve(&mut self.host, more)?;
            self.host.resize(len, T::zeroed());
        }
        Ok(())
    }

    fn note(&mut self, edit: Edit) {
        self.coming = None;
        match self.pending.last_mut() {
            _ if self.fresh == Fresh::Host => {}
            Some(last)
                if last.zeros == edit.zeros && (last.range.start..=last.range.end).contains(&edit.range.start) =>
            {
                last.range.end = last.range.end.max(edit.range.end);
            }
            _ => self.pending.push(edit),
        }
    }

    fn only_on_host(&mut self) {
        self.coming = None;
        self.fresh = Fresh::Host;
        self.pending.clear();
    }

    /// The items of an array that no kernel writes.
    pub fn table(&self) -> &[T] {
        debug_assert!(self.fresh != Fresh::Device, "{} was written on the device", self.label);
        &self.host
    }

    /// The items as they were last in main memory.
    pub fn last_read(&self) -> &[T] {
        &self.host
    }

    /// The items, read back first if the device has changed them.
    pub fn host(&mut self) -> Result<&[T]> {
        if let (Fresh::Device, Some(gpu)) = (self.fresh, self.gpu.clone()) {
            self.device(&gpu)?;
            for (page, offset, items) in Self::pieces(&gpu, 0..self.host.len()) {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.host[items]);
                let size = bytes.len() as u64;
                let copy = |encoder: &mut wgpu::CommandEncoder, staging: &wgpu::Buffer| {
                    encoder.copy_buffer_to_buffer(&self.pages[page], offset, staging, 0, size);
                };
                gpu.read_back(size, copy, |read| bytes.copy_from_slice(read))?;
            }
            self.fresh = Fresh::Both;
        }
        Ok(&self.host)
    }

    /// Starts to bring the items to main memory, and says whether they are there. It does not wait.
    pub fn poll_host(&mut self) -> Result<bool> {
        let coming = match self.coming.take() {
            _ if self.fresh != Fresh::Device => return Ok(true),
            Some(coming) => coming,
            None => self.fetch(0..self.host.len())?,
        };
        if !coming.is_ready() {
            self.coming = Some(coming);
            return Ok(false);
        }
        self.host = coming.finish()?;
        self.fresh = Fresh::Both;
        Ok(true)
    }

    /// As [`host`](Self::host), but what it reads is not kept.
    pub fn peek(&self) -> Result<Cow<'_, [T]>> {
        let Some(gpu) = self.writer() else { return Ok(Cow::Borrowed(&self.host)) };
        let mut items = self.host.clone();
        let on_device = self.pages.iter().map(|page| page.size() as usize / size_of::<T>()).sum::<usize>();
        for (page, offset, own) in Self::pieces(&gpu, 0..on_device.min(items.len())) {
            items[own.clone()].copy_from_slice(&gpu.read_items(&self.pages[page], offset, own.len())?);
        }
        self.pending.iter().for_each(|edit| items[edit.range.clone()].copy_from_slice(&self.host[edit.range.clone()]));
        Ok(Cow::Owned(items))
    }

    /// A copy of `range` as it is after the work so far. It does not wait.
    pub fn fetch(&mut self, range: Range<usize>) -> Result<Fetch<T>> {
        self.fetch_reusing(range, &mut Spares::default())
    }

    pub fn fetch_reusing(&mut self, range: Range<usize>, spares: &mut Spares) -> Result<Fetch<T>> {
        let (Fresh::Device, Some(gpu)) = (self.fresh, self.gpu.clone()) else {
            return Ok(Fetch { here: self.host[range].to_vec(), coming: Vec::new() });
        };
        let pages = self.device(&gpu)?;
        let read = |(page, offset, items): (usize, u64, Range<usize>)| {
            Readback::copy(&gpu, &pages[page], offset, (items.len() * size_of::<T>()) as u64, spares.take(&gpu))
        };
        Ok(Fetch { here: Vec::new(), coming: Self::pieces(&gpu, range).map(read).collect() })
    }

    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        self.host()?;
        self.only_on_host();
        Ok(&mut self.host)
    }

    /// The pages, brought up to date first.
    pub fn device(&mut self, gpu: &Gpu) -> Result<&[wgpu::Buffer]> {
        if self.gpu.as_ref().is_some_and(|held| !held.is(gpu)) {
            self.host_mut()?;
            self.pages.clear();
        }
        self.gpu = Some(gpu.clone());
        self.grow_pages(gpu);
        if self.fresh == Fresh::Host {
            self.fresh = Fresh::Both;
            self.pending.push(Edit { range: 0..self.host.len(), zeros: false });
        }
        for Edit { range, zeros } in self.pending.drain(..) {
            for (page, offset, items) in Self::pieces(gpu, range) {
                let bytes: &[u8] = bytemuck::cast_slice(&self.host[items]);
                if zeros {
                    let mut encoder = gpu.encoder();
                    encoder.clear_buffer(&self.pages[page], offset, Some(bytes.len() as u64));
                    gpu.queue().submit([encoder.finish()]);
                } else {
                    gpu.queue().write_buffer(&self.pages[page], offset, bytes);
                    if 2 * bytes.len() > TRANSFER_BYTES {
                        gpu.wait_for(Some(gpu.queue().submit([])))?;
                    }
                }
            }
        }
        gpu.health()?;
        Ok(&self.pages)
    }

    /// The pages, for a kernel that writes them.
    pub fn device_mut(&mut self, gpu: &Gpu) -> Result<&[wgpu::Buffer]> {
        self.device(gpu)?;
        self.fresh = Fresh::Device;
        self.coming = None;
        Ok(&self.pages)
    }

    /// The one buffer of an array that kernels index as a whole.
    pub fn buffer(&mut self, gpu: &Gpu) -> Result<wgpu::Buffer> {
        gpu.check_binding(self.label, size_of_val(&self.host[..]) as u64)?;
        Ok(self.device(gpu)?[0].clone())
    }

    /// The same, for a kernel that writes it.
    pub fn buffer_mut(&mut self, gpu: &Gpu) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(gpu)?;
        self.fresh = Fresh::Device;
        self.coming = None;
        Ok(buffer)
    }

    fn grow_pages(&mut self, gpu: &Gpu) {
        use wgpu::BufferUsages as Usage;
        let page_len = Self::page_len(gpu);
        let len = self.host.len().max(SMALLEST_BUFFER.div_ceil(size_of::<T>()));
        for page in 0..len.div_ceil(page_len) {
            let needed = (len - page * page_len).min(page_len);
            let held = self.pages.get(page).map_or(0, |buffer| buffer.size() as usize / size_of::<T>());
            if needed <= held {
                continue;
            }
            let size = needed.max(held + held / 2).min(page_len) * size_of::<T>();
            let larger = gpu.buffer(self.label, size as u64, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST);
            if let Some(smaller) = self.pages.get_mut(page) {
                let mut encoder = gpu.encoder();
                encoder.copy_buffer_to_buffer(smaller, 0, &larger, 0, smaller.size());
                gpu.queue().submit([encoder.finish()]);
                *smaller = larger;
            } else {
                self.pages.push(larger);
            }
        }
    }

    /// Cuts `range` at the ends of pages and of transfers: the page, the byte offset in it, and the items.
    fn pieces(gpu: &Gpu, mut range: Range<usize>) -> impl Iterator<Item = (usize, u64, Range<usize>)> + use<T> {
        let page_len = Self::page_len(gpu);
        std::iter::from_fn(move || {
            let (start, page) = (range.start, range.start / page_len);
            range.start = range.end.min((page + 1) * page_len).min(start + TRANSFER_BYTES / size_of::<T>());
            (start < range.end).then(|| (page, (start % page_len * size_of::<T>()) as u64, start..range.start))
        })
    }
}

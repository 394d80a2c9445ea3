//! A typed, strided view of a storage. This file moves data to and from it; `compute` adds the arithmetic.

use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, slice};

use super::{Buffer, DType, Element, Layout, Order, Scalar, Storage};
use crate::device::{Address, regions};
use crate::ensure;
use crate::error::{Error, Result};
use crate::queue::{self, Access, AddressRange, Mode, Queue, dry_run, watch};

/// Every element of a tensor lies inside its storage: all ways to make one check that.
#[derive(Clone)]
pub struct Tensor {
    storage: Arc<Storage>,
    /// Of the first element, in bytes from the start of the storage.
    offset: usize,
    /// The bytes from the start of the lowest element to the end of the highest. An op asks a dozen times.
    extent: usize,
    layout: Layout,
}

impl Deref for Tensor {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.layout.fmt(formatter)
    }
}

impl Tensor {
    /// Uninitialised, in c order.
    pub fn empty(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::allocate(Layout::new(dtype, shape))
    }

    /// Uninitialised. The layout must be dense.
    pub fn allocate(layout: Layout) -> Result<Self> {
        Self::checked(Storage::allocate(layout.checked_bytes()?)?, 0, layout)
    }

    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let zeros = Self::empty(dtype, shape)?;
        zeros.overwrite_with(|queue, range| queue.fill(range, 0))?;
        Ok(zeros)
    }

    /// Uploads values that are in c order, converting them to `dtype`.
    pub fn from_values<T: Copy + Into<Scalar>>(dtype: DType, shape: &[usize], values: &[T]) -> Result<Self> {
        Self::from_bytes(Layout::new(dtype, shape), &Scalar::encode_all(values.iter().copied(), dtype))
    }

    pub fn vector<T: Element>(values: &[T]) -> Result<Self> {
        Self::from_values(T::DTYPE, &[values.len()], values)
    }

    pub fn scalar(dtype: DType, value: impl Into<Scalar>) -> Result<Self> {
        Self::from_values(dtype, &[], &[value.into()])
    }

    /// Uploads the memory of a dense layout.
    pub fn from_bytes(layout: Layout, bytes: &[u8]) -> Result<Self> {
        let memory = Self::empty(DType::U8, &[bytes.len()])?;
        memory.upload(bytes)?;
        Self::checked(memory.storage, 0, layout)
    }

    /// Replaces the memory of a dense tensor.
    pub fn upload(&self, bytes: &[u8]) -> Result<()> {
        ensure!(bytes.len() == self.span().1, "{} bytes are not the memory of {self}", bytes.len());
        self.overwrite_with(|queue, range| queue.upload(range, bytes))
    }

    /// Lends `write` the memory of a dense tensor, all of which it must write.
    pub fn overwrite_with(&self, write: impl FnOnce(&Queue, AddressRange) -> Result<()>) -> Result<()> {
        ensure!(self.is_dense(), "{self} has gaps");
        queue::scope(self.storage.device(), |queue| write(queue, self.access(queue, Mode::Overwrite)?.range))
    }

    /// A view whose first element is `offset` bytes into a storage.
    pub fn over(storage: Arc<Storage>, offset: usize, layout: Layout) -> Result<Self> {
        Self::checked(storage, offset as isize, layout)
    }

    /// An operand as Java passes it. An empty array may have no buffer.
    pub fn from_buffer(buffer: Option<&Buffer>, layout: Layout) -> Result<Self> {
        match buffer {
            _ if layout.is_empty() => {
                // SAFETY: there is no memory to outlive.
                Ok(Self { storage: unsafe { Storage::borrow(0, 0, 0)? }, offset: 0, extent: 0, layout })
            }
            Some(buffer) if buffer.storage.is_host_constant() => {
                let (host, bytes) = (buffer.storage.host_address(), buffer.storage.bytes());
                // SAFETY: a constant's host side lives as long as its storage.
                let bytes = unsafe { slice::from_raw_parts(host as *const u8, bytes) };
                Self::from_bytes(layout, &bytes[buffer.offset..])
            }
            Some(buffer) => Self::checked(buffer.storage.clone(), buffer.offset as isize, layout),
            None => Err(Error::Invalid(format!("an operand {layout} has no data buffer"))),
        }
    }

    /// An operand whose shape alone is needed. One over a buffer of no bytes is a meta tensor, which cannot be read.
    pub fn from_buffer_or_meta(buffer: Option<&Buffer>, layout: Layout) -> Result<Self> {
        match buffer {
            Some(buffer) if buffer.storage.bytes() == 0 && !layout.is_empty() => {
                dry_run::run(|| Self::allocate(layout))
            }
            _ => Self::from_buffer(buffer, layout)?.into_current_device(),
        }
    }

    /// An operand that Java passes as a bare address. One that is not on this thread's device is copied there.
    ///
    /// # Safety
    /// `address` must hold every element of `layout` for as long as the tensor is used.
    pub unsafe fn from_address(address: Address, layout: Layout) -> Result<Self> {
        if layout.is_empty() || address == 0 {
            return Self::from_buffer(None, layout);
        }
        let (low, high) = layout.reach();
        let size = layout.dtype.size() as isize;
        let start = address.wrapping_add_signed(low.saturating_mul(size) as i64);
        let storage = match regions::find(start) {
            // SAFETY: the rest of a region is device memory, and `checked` keeps the view inside it.
            Some(region) => unsafe { Storage::borrow((region.end - start) as usize, 0, start)? },
            // SAFETY: the elements are in host memory, by the caller's promise.
            None => unsafe { Storage::borrow(((high - low + 1) * size) as usize, start, 0)? },
        };
        Self::checked(storage, (address - start) as isize, layout)?.into_current_device()
    }

    #[inline]
    fn checked(storage: Arc<Storage>, offset: isize, layout: Layout) -> Result<Self> {
        let bytes = layout.byte_reach().and_then(|(low, high)| offset.checked_add(low).zip(offset.checked_add(high)));
        match bytes.filter(|&(start, end)| start >= 0 && end as usize <= storage.bytes()) {
            Some((start, end)) => Ok(Self { storage, offset: offset as usize, extent: (end - start) as usize, layout }),
            None => Self::empty_or_refused(storage, offset, layout),
        }
    }

    #[cold]
    fn empty_or_refused(storage: Arc<Storage>, offset: isize, layout: Layout) -> Result<Self> {
        layout.checked_bytes()?;
        let ((low, high), size) = (layout.reach(), layout.dtype.size() as i128);
        let (start, end) = (offset as i128 + low as i128 * size, offset as i128 + (high as i128 + 1) * size);
        ensure!(
            layout.is_empty(),
            "a view {layout} with strides {:?} reaches bytes {start} to {end} of a buffer of {} bytes",
            layout.strides,
            storage.bytes()
        );
        Ok(Self { storage, offset: 0, extent: 0, layout })
    }

    /// The same as the layout's answer.
    pub fn is_empty(&self) -> bool {
        self.extent == 0
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    /// Another view of the same memory, which starts `shift` elements after this one.
    pub fn view(&self, shift: isize, layout: Layout) -> Result<Self> {
        let shift = shift.saturating_mul(self.dtype.size() as isize);
        Self::checked(self.storage.clone(), shift.saturating_add(self.offset as isize), layout)
    }

    /// A view that is known to reach the same elements as this one.
    pub(super) fn relabel(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), offset: self.offset, extent: self.extent, layout }
    }

    /// The start and the length in bytes of the memory that the elements span, counted from the storage's start.
    pub fn span(&self) -> (usize, usize) {
        if self.extent == 0 {
            return (0, 0);
        }
        if self.dtype == DType::Utf8 {
            return (0, self.storage.bytes());
        }
        let low = if self.strides.iter().any(|&stride| stride < 0) { self.reach().0 } else { 0 };
        (self.offset.wrapping_add_signed(low * self.dtype.size() as isize), self.extent)
    }

    /// How much of its span lies before the first element, which takes a negative stride.
    pub fn bytes_before_first(&self) -> usize {
        self.offset - self.span().0
    }

    /// Whether the two have their first elements at one place of one storage.
    pub fn starts_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.offset == other.offset
    }

    /// The same layout over a storage that holds just what the elements span.
    pub(super) fn over_span(&self, storage: Arc<Storage>) -> Result<Self> {
        Self::checked(storage, self.bytes_before_first() as isize, self.layout.clone())
    }

    /// Whether the tensor is contiguous along `axis`, with every such run starting on a multiple of `bytes`.
    pub fn has_aligned_runs(&self, axis: usize, bytes: usize) -> bool {
        let is_aligned = |other: usize| (self.strides[other].unsigned_abs() * self.dtype.size()).is_multiple_of(bytes);
        self.strides[axis] == 1
            && self.starts_aligned(bytes)
            && (0..self.rank()).all(|other| other == axis || self.shape[other] == 1 || is_aligned(other))
    }

    /// Whether the first element's device address is a multiple of `bytes`.
    pub fn starts_aligned(&self, bytes: usize) -> bool {
        (self.storage.device_address() as usize + self.offset).is_multiple_of(bytes)
    }

    /// Whether the two may share memory. Workspace arrays can, even with different storages.
    pub fn overlaps(&self, other: &Self) -> bool {
        let Some(bases) = self.comparable_bases(other) else { return false };
        let range = |tensor: &Self, base: Address| {
            let (start, bytes) = tensor.span();
            let start = base + start as u64;
            (!tensor.is_empty() && !tensor.storage.is_meta()).then_some(start..start + bytes as u64)
        };
        let ranges = range(self, bases[0]).zip(range(other, bases[1]));
        ranges.is_some_and(|(one, two)| one.start < two.end && two.start < one.end)
    }

    /// Where the two storages start. `None` if one has no memory for now, and so shares none with another.
    fn comparable_bases(&self, other: &Self) -> Option<[Address; 2]> {
        if Arc::ptr_eq(&self.storage, &other.storage) {
            return Some([0; 2]);
        }
        Some([self, other].map(|tensor| tensor.storage.device_address())).filter(|bases| !bases.contains(&0))
    }

    /// Whether each index names the same memory in both.
    pub fn is_same_view(&self, other: &Self) -> bool {
        self.comparable_bases(other).is_some_and(|[one, two]| one + self.offset as u64 == two + other.offset as u64)
            && self.dtype.size() == other.dtype.size()
            && self.shape == other.shape
            && self.long_axes().eq(other.long_axes())
    }

    /// Gets the tensor ready for a command, and says what that command will do to memory. A write with gaps is an
    /// update. The range is empty if the tensor is, and in a dry run.
    pub fn access(&self, queue: &Queue, mode: Mode) -> Result<Access> {
        if self.is_empty() || dry_run::is_active() {
            return Ok(Access { range: AddressRange::default(), mode });
        }
        let (home, here) = (self.storage.device().id, queue.device.id);
        ensure!(home == here, "an operand {self} is on device {home}, but this thread uses device {here}");
        let (start, bytes) = self.span();
        let range = self.storage.access(queue, start..start + bytes, mode)?;
        Ok(Access { range, mode: if mode == Mode::Overwrite && !self.is_dense() { Mode::Update } else { mode } })
    }

    /// Where the first element is, given the range of an access.
    pub fn first_address(&self, range: AddressRange) -> Address {
        if range.is_empty() { 0 } else { range.start() + self.bytes_before_first() as u64 }
    }

    /// The memory that the elements span.
    fn device_range(&self) -> Result<AddressRange> {
        let (start, bytes) = self.span();
        let range = self.storage.device_range()?.part(start, bytes);
        ensure!(range.len() == bytes, "the buffer under {self} has shrunk");
        Ok(range)
    }

    /// The same, unless the storage has no memory now.
    pub fn stored_range(&self) -> Option<AddressRange> {
        (self.storage.device_address() != 0).then(|| self.device_range().ok()).flatten()
    }

    /// The memory that the elements span. Waits for the GPU, unless the host has the values.
    fn download_span(&self) -> Result<Vec<u8>> {
        if self.storage.is_meta() {
            return Err(Error::NeedsValues);
        }
        self.storage.note_value_used();
        let mut memory = vec![0; self.span().1];
        if !self.peek(&mut memory)? {
            let downloaded = queue::download(self.storage.device(), self.device_range()?, &mut memory);
            downloaded.and(self.storage.check_watch())?;
        }
        Ok(memory)
    }

    /// Fills `target` with the memory that the elements span, and returns true, if the host has that.
    fn peek(&self, target: &mut [u8]) -> Result<bool> {
        watch::note_host_read();
        queue::scope(self.storage.device(), |queue| {
            let range = self.device_range()?;
            if !self.storage.is_host_fresh() {
                return Ok(queue.peek(range, target));
            }
            self.storage.refresh_exposed_host_side()?;
            let host = (self.storage.host_address() + self.span().0 as u64) as *const u8;
            // SAFETY: a fresh host side holds the whole storage, and `close` needs the queue to free it.
            target.copy_from_slice(unsafe { slice::from_raw_parts(host, range.len()) });
            Ok(true)
        })
    }

    /// The elements in c order, converted to `T`. Waits for the GPU, unless the host has the values.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.to_values(Scalar::to)
    }

    pub fn to_scalars(&self) -> Result<Vec<Scalar>> {
        self.to_values(|value| value)
    }

    fn to_values<T>(&self, convert: impl Fn(Scalar) -> T) -> Result<Vec<T>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        // A failed allocation would abort the JVM, and a value is up to 16 times as large as an element.
        let mut values = Vec::new();
        let refused = |_| Error::OutOfMemory(format!("the host has no room for the elements of {self}"));
        values.try_reserve_exact(self.len()).map_err(refused)?;
        let (memory, dtype) = (self.download_span()?, self.dtype);
        if self.is_contiguous(Order::C) {
            let elements = memory.chunks_exact(dtype.size()).take(self.len());
            values.extend(elements.map(|bytes| convert(Scalar::decode(dtype, bytes))));
        } else {
            values.extend(self.decode_span(&memory).map(convert));
        }
        Ok(values)
    }

    fn decode_span(&self, memory: &[u8]) -> impl Iterator<Item = Scalar> {
        let (low, size) = (self.reach().0, self.dtype.size());
        self.offsets().map(move |offset| Scalar::decode(self.dtype, &memory[(offset - low) as usize * size..]))
    }

    /// The elements in c order, if they are few and the host has them. Indices can then be checked at once.
    pub fn known_values(&self) -> Option<Vec<Scalar>> {
        const MAX_BYTES: usize = 1 << 16;
        let bytes = self.span().1;
        if self.is_empty()
            || bytes.max(self.len()) > MAX_BYTES
            || self.storage.is_meta()
            || !self.storage.may_be_baked_in()
        {
            return None;
        }
        let mut memory = vec![0; bytes];
        self.peek(&mut memory).unwrap_or(false).then(|| self.decode_span(&memory).collect())
    }

    /// The one element.
    pub fn item<T: Element>(&self) -> Result<T> {
        ensure!(self.len() == 1, "expected a single value, but got {self}");
        Ok(Scalar::decode(self.dtype, &self.download_span()?).to())
    }

    /// The value, if there is just one and the host has it. Kernels can then take it as an argument.
    pub fn known_value(&self) -> Option<Scalar> {
        let bytes = &mut [0; 8][..self.dtype.size()];
        let is_number = self.len() == 1 && self.dtype != DType::Utf8 && !self.storage.is_meta();
        let known = is_number && self.storage.may_be_baked_in() && self.peek(bytes).unwrap_or(false);
        known.then(|| Scalar::decode(self.dtype, bytes))
    }
}

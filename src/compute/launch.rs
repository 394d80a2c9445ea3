//! What the primitives share when they launch: choosing a kernel by type, and passing tensors to it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::Hash;
use std::sync::Arc;

use smallvec::SmallVec;

use super::precision;
use crate::abi::common::{Array, AssertSlot, Type};
use crate::array::{DType, Layout, Scalar, Storage, Tensor};
use crate::device::counters::Counter;
use crate::device::{self, Address, Arguments, Grid, Kernel};
use crate::ensure;
use crate::error::Result;
use crate::queue::{self, Access, Mode, Queue};

/// Kernels, ours and those of NVIDIA's libraries, are chosen by how their operands are aligned, up to so many bytes.
pub const ALIGNMENT: u64 = 16;

/// One thing for each compute type: FLOAT, DOUBLE, INT64, UINT64.
pub struct PerType<T>(pub [T; 4]);

impl<T> PerType<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[match dtype.widened() {
            DType::F32 => 0,
            DType::F64 => 1,
            DType::U64 => 3,
            _ => 2,
        }]
    }
}

/// One thing for FLOAT and one for DOUBLE.
pub struct PerReal<T>(pub [T; 2]);

impl<T> PerReal<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[usize::from(real_type(dtype) == DType::F64)]
    }
}

/// One thing for each size of element: 1, 2, 4 and 8 bytes.
pub struct PerSize<T>(pub [T; 4]);

impl<T> PerSize<T> {
    pub fn get(&self, dtype: DType) -> &T {
        &self.0[dtype.size().ilog2() as usize]
    }
}

/// Declares the kernels `name_f32` and `name_f64`, or the four of a `PerType` or a `PerSize`.
#[macro_export]
macro_rules! kernels {
    ($module:literal, $name:literal, PerReal) => { $crate::kernels!($module, $name, PerReal: "_f32" "_f64") };
    ($module:literal, $name:literal, PerType) => {
        $crate::kernels!($module, $name, PerType: "_f32" "_f64" "_i64" "_u64")
    };
    ($module:literal, $name:literal, PerSize) => { $crate::kernels!($module, $name, PerSize: "_1" "_2" "_4" "_8") };
    ($module:literal, $name:literal, $set:ident: $($suffix:literal)+) => {
        $crate::compute::launch::$set([$($crate::device::Kernel::new($module, concat!($name, $suffix))),+])
    };
}

/// The floating-point type in which to compute on `dtype`. Integers take DOUBLE, which holds more of them.
pub fn real_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype.widened() } else { DType::F64 }
}

/// The compute type that holds the values of both.
pub fn common_type(one: DType, other: DType) -> DType {
    let (one, other) = (one.widened(), other.widened());
    [DType::F64, DType::F32, DType::U64].into_iter().find(|&wide| one == wide || other == wide).unwrap_or(DType::I64)
}

/// Collects what a kernel reads and writes, while its arguments are put together.
///
/// ```text
/// let launch = Launch::new()?;
/// let args = GatherArgs { source: launch.read(&source)?, target: launch.overwrite(&output)?, .. };
/// launch.submit(&GATHER, grid, &args)
/// ```
///
/// An address is good only for the launch that gave it, which keeps the tensor alive. One launch may be submitted
/// several times, for work that comes in parts or in passes. The emulator fails a kernel that writes anywhere else.
pub struct Launch {
    pub queue: Queue,
    accesses: RefCell<SmallVec<[Access; 8]>>,
    storages: RefCell<SmallVec<[Arc<Storage>; 8]>>,
}

impl Launch {
    pub fn new() -> Result<Self> {
        Ok(Self { queue: queue::current()?, accesses: RefCell::default(), storages: RefCell::default() })
    }

    /// The address of the first element, for a kernel that reads the tensor.
    pub fn read(&self, tensor: &Tensor) -> Result<Address> {
        self.access(tensor, Mode::Read)
    }

    /// For a kernel that writes every element, and reads none that it has not written.
    pub fn overwrite(&self, tensor: &Tensor) -> Result<Address> {
        self.access(tensor, Mode::Overwrite)
    }

    /// For a kernel that may read and write any element.
    pub fn update(&self, tensor: &Tensor) -> Result<Address> {
        self.access(tensor, Mode::Update)
    }

    fn access(&self, tensor: &Tensor, mode: Mode) -> Result<Address> {
        let access = tensor.access(&self.queue, mode)?;
        if !access.range.is_empty() {
            self.accesses.borrow_mut().push(access);
            self.storages.borrow_mut().push(tensor.storage().clone());
        }
        Ok(tensor.first_address(access.range))
    }

    /// An empty grid launches nothing.
    pub fn submit<Args: Arguments>(&self, kernel: &Kernel<Args>, grid: Grid, arguments: &Args) -> Result<()> {
        if grid.is_empty() {
            return Ok(());
        }
        // SAFETY: our kernels stay inside the checked tensors whose addresses this launch gave.
        self.record(|accesses| unsafe { self.queue.launch(kernel, grid, arguments, accesses) })
    }

    /// Lends what has been declared to one of the queue's own calls.
    pub fn record(&self, record: impl FnOnce(&[Access]) -> Result<()>) -> Result<()> {
        let accesses = &mut *self.accesses.borrow_mut();
        record(accesses)?;
        // The next part must keep what this one wrote.
        for access in accesses.iter_mut().filter(|access| access.mode == Mode::Overwrite) {
            access.mode = Mode::Update;
        }
        Ok(())
    }
}

/// Records the work of `body`, a matrix product or a convolution, as one result that can be recognised or dropped.
///
/// `description` is all that decides the result, apart from the tensors and the precision. DL4J repeats each layer's
/// product in the backward pass, and computes a gradient for the network's input. Both are in a workspace, and often
/// die unread.
pub fn product(
    description: impl Hash,
    inputs: &[&Tensor],
    (output, mode): (&Tensor, Mode),
    body: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let queue = queue::current()?;
    if mode != Mode::Overwrite {
        // A sum onto the output, as in each step of a recurrent layer, is not worth recognising or putting off.
        return queue.product((), &[], output.access(&queue, mode)?, false, body);
    }
    let range = |input: &&Tensor| input.access(&queue, Mode::Read).map(|access| access.range);
    let ranges = inputs.iter().map(range).collect::<Result<SmallVec<[_; 3]>>>()?;
    let written = output.access(&queue, mode)?;
    let placed = inputs.iter().zip(&ranges).chain([(&output, &written.range)]);
    let layouts: SmallVec<[_; 4]> =
        placed.map(|(tensor, range)| (tensor.layout(), range.start() % ALIGNMENT)).collect();
    let identity = (description, layouts, precision::current()?);
    queue.product(identity, &ranges, written, output.storage().is_borrowed(), body)
}

/// Counts so many multiplications for each element of an array.
pub fn count_multiplications(array: &Tensor, each: usize) {
    if !queue::dry_run::is_active() {
        let count = array.len().saturating_mul(each) as u64;
        Counter::Multiplications.add_many(count);
        queue::watch::note_multiplications(count);
    }
}

impl Array {
    pub fn reading(tensor: &Tensor, launch: &Launch) -> Result<Self> {
        Self::at(launch.read(tensor)?, tensor.dtype)
    }

    /// For a kernel that writes every element.
    pub fn writing(tensor: &Tensor, launch: &Launch) -> Result<Self> {
        Self::at(launch.overwrite(tensor)?, tensor.dtype)
    }

    pub fn updating(tensor: &Tensor, launch: &Launch) -> Result<Self> {
        Self::at(launch.update(tensor)?, tensor.dtype)
    }

    /// One value for every element, in the kernel's compute type.
    pub fn constant(value: Scalar, compute_type: DType) -> Self {
        Self { value: value.bits(compute_type), ..Self::default() }
    }

    fn at(address: Address, dtype: DType) -> Result<Self> {
        Ok(Self { address, value: 0, dtype: Type::of(dtype)? })
    }
}

impl AssertSlot {
    /// Checks the next launch for a bad index, which `describe` words. Reading `output` then gives the error.
    pub fn attached_to(
        launch: &Launch,
        output: &Tensor,
        describe: impl Fn(i64) -> String + Send + Sync + 'static,
    ) -> Result<Self> {
        let assert = launch.queue.device_assert(describe)?;
        let assert_slot = Self { slot: assert.slot, id: assert.id };
        output.storage().attach(assert);
        Ok(assert_slot)
    }
}

/// Values as a kernel's parameters, padded with zeros.
pub fn parameters<const N: usize>(values: &[Scalar], compute_type: DType) -> Result<[u64; N]> {
    ensure!(values.len() <= N, "got {} extra arguments, but at most {N} can be used", values.len());
    Ok(std::array::from_fn(|index| values.get(index).map_or(0, |value| value.bits(compute_type))))
}

/// `input`, or a copy of it if writing `output` could change it.
pub fn copy_if_overlapping<'a>(input: &'a Tensor, output: &Tensor) -> Result<Cow<'a, Tensor>> {
    Ok(if input.overlaps(output) { Cow::Owned(input.duplicate()?) } else { Cow::Borrowed(input) })
}

/// Like [`copy_if_overlapping`], for a kernel in which a thread reads an element before it writes the same one.
pub fn copy_if_partially_overlapping<'a>(input: &'a Tensor, output: &Tensor) -> Result<Cow<'a, Tensor>> {
    if input.is_same_view(output) { Ok(Cow::Borrowed(input)) } else { copy_if_overlapping(input, output) }
}

/// Whether the kernels that index with 32 bits can take the array.
pub fn is_indexable(array: &Layout) -> bool {
    const MAX_ELEMENTS: usize = 1 << 30;
    array.len().max(array.reach().1.abs_diff(array.reach().0)) < MAX_ELEMENTS
}

/// The elements in one access of a kernel for 16-bit images.
pub const OCTET: usize = 8;

/// Whether the kernels that take eight channels at a time can run on all these images.
pub fn is_in_octets<'a>(images: impl IntoIterator<Item = &'a Tensor>, channels: usize) -> Result<bool> {
    let fits = |image: &Tensor| {
        matches!(image.dtype, DType::F16 | DType::BF16)
            && image.shape[channels].is_multiple_of(OCTET)
            && image.has_aligned_runs(channels, OCTET * image.dtype.size())
    };
    Ok(images.into_iter().all(fits) && device::current()?.has_tensor_cores())
}

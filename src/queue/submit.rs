//! Takes commands out of the list and gives them to the stream: when other work needs them, or the list grows long.

use std::slice;

use smallvec::SmallVec;

use super::command::{Command, Opaque, Work};
use super::fusion::{self, Computable, Launch, Request};
use super::list::{CommandList, Dependencies, Id, Set};
use super::paging::Pager;
use super::program::Fused;
use super::scope::{Product, Shared, State};
use super::staging::{self, MAX_BYTES_BY_KERNEL, MIN_PREFETCHED_BYTES};
use super::values::Constant;
use super::{Access, AddressRange, FusedReduction, Map, View, octets, profile};
use crate::abi::common::VEC_SIZE;
use crate::abi::fused::{FUSED_THREADS, FusedReduceArgs, MAX_STEPS, Program};
use crate::abi::reduce::ReduceArgs;
use crate::cuda::driver::CuStream;
use crate::device::counters::Counter;
use crate::device::{ArgumentBytes, Arguments, Grid, Kernel, KernelCall, Modules, argument_bytes};
use crate::error::Result;

/// In FLOAT and in DOUBLE.
static FUSED_MAP: [Kernel<Program>; 2] =
    [Kernel::new("fused/map_f32", "fused_map_f32"), Kernel::new("fused/map_f64", "fused_map_f64")];

/// Small maps are submitted once they would fill two launches. More would only lengthen each scan of the list.
const MAX_SMALL: usize = 2 * MAX_STEPS;
/// From this many bytes, staging an upload takes the host longer than several launches.
const MIN_LONG_UPLOAD: usize = 1 << 18;

pub(super) struct Submitter<'a> {
    shared: &'static Shared,
    pub state: &'a mut State,
}

impl<'a> Submitter<'a> {
    pub fn new(shared: &'static Shared, state: &'a mut State) -> Self {
        Self { shared, state }
    }

    pub fn prepare<Args: Arguments>(&mut self, kernel: &Kernel<Args>, grid: Grid) -> Result<KernelCall> {
        let shared = self.shared;
        self.state.with_room(shared, |state| state.modules.prepare(&shared.device.context, kernel, grid))
    }

    /// Loading can fail, and that is better known when a map is recorded.
    pub fn load_fused(&mut self, is_double: bool) -> Result<()> {
        let (shared, index) = (self.shared, usize::from(is_double));
        if !self.state.has_loaded_fused[index] {
            self.state.with_room(shared, |state| state.modules.function(&shared.device.context, &FUSED_MAP[index]))?;
            self.state.has_loaded_fused[index] = true;
        }
        Ok(())
    }

    /// Whether opaque work is now left in the list.
    pub fn may_wait(&self) -> bool {
        matches!(self.state.op.product, Some(Product::Starting | Product::Waiting))
    }

    /// For opaque work: writes the constants that it reads, and forgets what it writes.
    pub fn update_values(&mut self, accesses: &[Access]) -> Result<()> {
        for access in accesses.iter().filter(|access| access.reads()) {
            self.write_constants(access.range)?;
        }
        accesses.iter().filter(|access| access.writes()).for_each(|access| self.state.values.forget(access.range));
        Ok(())
    }

    pub fn write_constants(&mut self, read: AddressRange) -> Result<()> {
        while let Some((target, constant)) = self.state.values.unwritten(read) {
            match constant {
                Constant::Fill(byte) => self.fill(target, byte)?,
                Constant::Bytes(bytes) => self.upload(target, staging::from_slice(&bytes))?,
                Constant::Packed(packed) => {
                    self.load_fused(false)?;
                    packed.unpack(target).for_each(|copy| self.push_map(copy));
                }
            }
            self.state.values.mark_written(target);
        }
        Ok(())
    }

    /// A small fill is a map, since that shares a launch with its reader, and a memset would end a run of launches.
    fn fill(&mut self, target: AddressRange, byte: u8) -> Result<()> {
        let map = View::of_words(target).map(|words| Map::fill(u32::from_ne_bytes([byte; 4]), words));
        if let Some(map) = map.filter(|map| !map.is_large() && self.load_fused(false).is_ok()) {
            self.push_map(map);
            return Ok(());
        }
        let (access, driver) = ([Access::overwrite(target)], self.shared.device.context.driver);
        self.submit_before(&access)?;
        Counter::Launches.add();
        // SAFETY: the range is the device's.
        self.call(&access, |stream| unsafe { driver.cuMemsetD8Async(target.start(), byte, target.len(), stream) })
    }

    pub fn upload(&mut self, target: AddressRange, read: impl Fn(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        Counter::Uploads.add();
        if let Some((staged, copy)) = self.copy_from_ring(target) {
            // SAFETY: the ring has given these bytes of pinned memory to us alone.
            read(0, unsafe { slice::from_raw_parts_mut(staged.start() as *mut u8, staged.len()) })?;
            self.push_map(copy);
            return Ok(());
        }
        if target.len() >= MIN_LONG_UPLOAD {
            self.submit_large_updates();
        }
        let written = [target].into_iter().chain(self.state.uploads.segment_left_by(target.len()));
        let accesses: SmallVec<[_; 2]> = written.map(Access::overwrite).collect();
        self.submit_before(&accesses)?;
        let (State { uploads, op, .. }, Shared { device, settings, stream, .. }) = (&mut *self.state, self.shared);
        let prefetches =
            target.len() >= MIN_PREFETCHED_BYTES && settings.lazy && !stream.is_capturing() && stream.is_behind()?;
        call(self.shared, op.name, &accesses, |stream| uploads.upload(device, stream, target, prefetches, read))
    }

    /// A small upload is a map too, which reads pinned memory. Returns that memory, for the caller to fill.
    fn copy_from_ring(&mut self, target: AddressRange) -> Option<(AddressRange, Map)> {
        let words = View::of_words(target).filter(|_| target.len() <= MAX_BYTES_BY_KERNEL)?;
        self.load_fused(false).ok()?;
        let staged = self.state.uploads.take(target.len())?;
        Some((staged, Map::copy(words.moved_to(staged)?, words)))
    }

    /// Where a range's bytes are in the stream's order, if a waiting copy is all that they lack.
    pub fn original_of(&mut self, range: AddressRange) -> Result<Option<AddressRange>> {
        let Some(original) = self.state.list.original_of(range) else { return Ok(None) };
        self.state.pager(self.shared).map_pages(&[Access::read(original)]).map(|()| Some(original))
    }

    /// Gives the GPU the work that is least likely to be dropped, such as an updater's, while the host is busy.
    fn submit_large_updates(&mut self) {
        let list = &self.state.list;
        let candidates = (list.large() & list.current()) - list.inlined();
        let ids = list.nodes().iter().map(|node| node.id).filter(|&id| candidates.has(id));
        let updates: Set = ids.filter(|&id| list.command(id).as_map().is_some_and(Map::is_in_place)).collect();
        if !updates.is_empty() {
            self.submit(updates);
        }
    }

    pub fn push_opaque(&mut self, work: Opaque, accesses: &[Access]) {
        let starts_product = self.state.op.product.replace(Product::Waiting) == Some(Product::Starting);
        let mut command = Command::new(Work::Opaque(work, accesses.into()), self.state.op.name);
        command.starts_product = starts_product;
        self.push(command, accesses);
    }

    pub fn push_map(&mut self, map: Map) {
        let accesses = map.accesses();
        self.push(Command::new(Work::Map(map), self.state.op.name), &accesses);
    }

    fn push(&mut self, command: Command, accesses: &[Access]) {
        let list = &mut self.state.list;
        list.push(command, accesses);
        let small = |list: &CommandList| list.pending() - list.large();
        if !self.shared.settings.lazy {
            self.submit_all();
        } else if small(list).len() >= MAX_SMALL {
            let small = small(list);
            self.submit(small);
        } else if list.pending().len() == Set::CAPACITY {
            let cheapest = list.cheapest_to_submit();
            self.submit(cheapest);
        }
    }

    pub fn submit_all(&mut self) {
        self.submit(self.state.list.pending());
    }

    /// Makes these commands leave the list.
    pub fn submit(&mut self, commands: Set) {
        self.run_plan(Dependencies { producers: Set::default(), conflicts: commands }, None);
    }

    /// Submits what must come before work that the caller is about to give the stream, and maps that work's pages.
    pub fn submit_before(&mut self, accesses: &[Access]) -> Result<()> {
        let needs = self.state.list.follow_with(accesses);
        if !needs.all().is_empty() {
            self.run_plan(needs, None);
        }
        self.state.op.failure.clone().map_or(Ok(()), Err)?;
        self.state.pager(self.shared).map_pages(accesses)
    }

    /// See [`Pager::admits`].
    fn admits(&mut self, accesses: &[Access]) -> bool {
        let State { list, memory, values, op, .. } = &mut *self.state;
        Pager { shared: self.shared, list, memory, values }.admits(accesses, &mut op.failure)
    }

    /// `calls` are of the kernel that reads the input, and of the one that computes it.
    ///
    /// # Safety
    /// Either must keep to the accesses, of which the first is the input's.
    pub unsafe fn reduce(
        &mut self,
        calls: [KernelCall; 2],
        how: &FusedReduction,
        reduce: &ReduceArgs,
        accesses: &[Access],
    ) {
        let [plain, mut fused] = calls;
        let needs = self.state.list.follow_with(accesses);
        let input = Computable { view: &how.input, is_kept: how.keeps_input };
        let Some(ops) = self.run_plan(needs, Some(input)) else {
            if self.admits(accesses) {
                // SAFETY: passed on to the caller.
                unsafe { self.launch(plain, argument_bytes(reduce), accesses) };
            }
            return;
        };
        let prologue = &self.state.fused;
        fused.shared_bytes = prologue.shared_bytes(Grid::THREADS);
        let arguments = FusedReduceArgs { reduce: *reduce, program: prologue.program };
        let accesses: SmallVec<[_; 16]> = prologue.accesses.iter().chain(&accesses[1..]).copied().collect();
        let ops = ops.into_iter().chain([self.state.op.name]);
        if self.admits(&accesses) {
            // SAFETY: the program keeps to its own accesses, and the caller vouches for the rest.
            unsafe { launch(self.shared, ops, fused, argument_bytes(&arguments), &accesses) }
        }
    }

    /// If the following work must run some maps itself, returns the ops that recorded them. The state has the program.
    fn run_plan(&mut self, needs: Dependencies, computable: Option<Computable>) -> Option<SmallVec<[&'static str; 8]>> {
        let (shared, State { list, modules, memory, values, fused, op, .. }) = (self.shared, &mut *self.state);
        list.drop_dead(needs.producers);
        // A launch with a lost input loses all its results, so unrelated maps must not share one with it.
        let fuses = !shared.stream.has_lost_values();
        let request = Request { needs, computable, fuses };
        let mut pager = Pager { shared, list, memory, values };
        let outcome = fusion::plan(list, &request, fused, |step| match step {
            _ if !pager.admits(accesses_of(list, &step), &mut op.failure) => {}
            Launch::Opaque(id) => run_opaque(shared, list.command(id)),
            Launch::Maps(members, fused) => run_fused(shared, modules, ops_of(list, members), fused),
        });
        let prologue = outcome.prologue.map(|members| ops_of(list, &members).collect());
        list.mark_inlined(outcome.inlined);
        list.remove(outcome.finished);
        prologue
    }

    /// # Safety
    /// The arguments must be the kernel's, and it must keep to the accesses.
    pub unsafe fn launch(&self, kernel: KernelCall, arguments: &ArgumentBytes, accesses: &[Access]) {
        // SAFETY: passed on to the caller.
        unsafe { launch(self.shared, [self.state.op.name], kernel, arguments, accesses) }
    }

    pub fn call(&self, accesses: &[Access], body: impl FnOnce(CuStream) -> Result<()>) -> Result<()> {
        call(self.shared, self.state.op.name, accesses, body)
    }
}

fn ops_of(list: &CommandList, members: &[Id]) -> impl Iterator<Item = &'static str> {
    members.iter().map(|&id| list.command(id).op)
}

fn accesses_of<'a>(list: &'a CommandList, step: &Launch<'a>) -> &'a [Access] {
    match *step {
        Launch::Maps(_, fused) => &fused.accesses,
        Launch::Opaque(id) => match &list.command(id).work {
            Work::Opaque(_, accesses) => accesses,
            Work::Map(_) => unreachable!("maps are launched in groups"),
        },
    }
}

fn run_opaque(shared: &'static Shared, command: &Command) {
    let Command { work, op, starts_product, .. } = command;
    if *starts_product {
        Counter::Products.add();
    }
    match work {
        // SAFETY: whoever recorded it vouched for it.
        Work::Opaque(Opaque::Kernel(kernel, arguments), accesses) => unsafe {
            launch(shared, command.ops(), *kernel, arguments, accesses);
        },
        Work::Opaque(Opaque::Library(body), accesses) => {
            if let Err(error) = call(shared, op, accesses, body) {
                shared.stream.lose(accesses, error);
            }
        }
        Work::Map(_) => unreachable!("maps are launched in groups"),
    }
}

fn run_fused(shared: &'static Shared, modules: &mut Modules, ops: impl Iterator<Item = &'static str>, fused: &Fused) {
    let blocks = (fused.program.length as usize).div_ceil(VEC_SIZE * FUSED_THREADS as usize);
    let grid = Grid { blocks: [blocks, 1, 1], threads: FUSED_THREADS };
    let has_octets = !fused.is_double && shared.device.has_tensor_cores();
    let in_octets = has_octets.then(|| octets::kernel_for(&fused.program)).flatten();
    let (kernel, grid) = in_octets.unwrap_or((&FUSED_MAP[usize::from(fused.is_double)], grid));
    match modules.prepare(&shared.device.context, kernel, grid) {
        Ok(mut kernel) => {
            kernel.shared_bytes = fused.shared_bytes(FUSED_THREADS);
            // SAFETY: a program keeps to its views, which lie in their ranges.
            unsafe { launch(shared, ops, kernel, argument_bytes(&fused.program), &fused.accesses) }
        }
        Err(error) => shared.stream.lose(&fused.accesses, error),
    }
}

/// # Safety
/// The arguments must be the kernel's, and it must keep to the accesses.
unsafe fn launch(
    shared: &'static Shared,
    ops: impl IntoIterator<Item = &'static str>,
    kernel: KernelCall,
    arguments: &ArgumentBytes,
    accesses: &[Access],
) {
    Counter::Launches.add();
    Counter::KernelBytes.add_many(accesses.iter().map(|access| access.range.len() as u64).sum());
    // SAFETY: passed on to the caller.
    profile::launch(shared, ops, || unsafe { shared.stream.launch(kernel, arguments, accesses) })
}

fn call(
    shared: &'static Shared,
    op: &'static str,
    accesses: &[Access],
    body: impl FnOnce(CuStream) -> Result<()>,
) -> Result<()> {
    profile::launch(shared, [op], || shared.stream.call(accesses, body))
}

//! What primitives can record. Each call brings the known values up to date, and then submits or leaves a command.

use std::hash::Hash;

use smallvec::SmallVec;

use super::command::Opaque;
use super::epilogue::{Epilogue, Joiner, Offer};
use super::replay::{entries, tape};
use super::scope::Product;
use super::submit::Submitter;
use super::values::{Constant, Contents, MAX_CONSTANT_BYTES, NO_PRODUCT, Number, Part, Values};
use super::{Access, AddressRange, Input, Map, Mode, Queue, View, dry_run, staging, watch};
use crate::abi::fused::{COPY, FusedReduceArgs};
use crate::abi::reduce::ReduceArgs;
use crate::cuda::driver::CuStream;
use crate::device::counters::Counter;
use crate::device::{Address, Arguments, Grid, Kernel, argument_bytes};
use crate::error::{Error, Result};

/// Numbering a small map costs the host more than reuse saves, unless it lets a product be dropped. That takes the
/// product's bias and its activation.
const MAX_NUMBERED_DEPTH: u8 = 2;

/// How a reduction can compute its own input, in place of reading it.
pub struct FusedReduction {
    pub input: View,
    /// Whether the input is stored, however large it is.
    pub keeps_input: bool,
    pub kernel: &'static Kernel<FusedReduceArgs>,
}

impl Queue {
    /// A dry run records nothing.
    fn record(&self, body: impl FnOnce(&mut Submitter) -> Result<()>) -> Result<()> {
        if dry_run::is_active() {
            return Ok(());
        }
        watch::note_record();
        let state = &mut *self.state();
        state.op.has_recorded = true;
        body(&mut Submitter::new(self.shared, state))
    }

    /// # Safety
    /// The kernel must keep to the accesses.
    pub unsafe fn launch<Args: Arguments>(
        &self,
        kernel: &Kernel<Args>,
        grid: Grid,
        arguments: &Args,
        accesses: &[Access],
    ) -> Result<()> {
        let (_taped, own) = (entries::launch(kernel, grid, arguments, accesses), *kernel);
        // SAFETY: a repeat moves the addresses with the accesses.
        watch::note_launch(self, arguments, accesses, move |queue, arguments, accesses| unsafe {
            queue.launch(&own, grid, arguments, accesses)
        });
        self.record(|submitter| {
            let call = submitter.prepare(kernel, grid)?;
            submitter.update_values(accesses)?;
            if submitter.may_wait() {
                submitter.push_opaque(Opaque::Kernel(call, argument_bytes(arguments).into()), accesses);
            } else {
                submitter.submit_before(accesses)?;
                // SAFETY: the arguments are the kernel's by their type, and the caller vouches for the rest.
                unsafe { submitter.launch(call, argument_bytes(arguments), accesses) };
            }
            Ok(())
        })
    }

    /// Says that the kernel just launched can take on the maps that follow it. It must write one range of FLOAT results,
    /// and compute nothing from what that held.
    ///
    /// # Safety
    /// These must be the arguments of that launch.
    pub unsafe fn offer_epilogue<Args: Epilogue>(&self, _arguments: &Args) {
        // SAFETY: passed on to the caller.
        unsafe { self.offer(Offer::of::<Args>()) }
    }

    /// # Safety
    /// The offer must be for the arguments of the last launch.
    pub(super) unsafe fn offer(&self, offer: Offer) {
        entries::offer(offer);
        watch::note_offer(offer);
        let state = &mut *self.state();
        if state.op.product == Some(Product::Waiting)
            && let Some(command) = state.list.last_mut()
        {
            command.offer = Some(offer);
        }
    }

    /// Like [`Queue::launch`], but maps that are waiting to make the input run as part of the reduction.
    ///
    /// # Safety
    /// As for [`Queue::launch`], with either kernel. The first access must be that of the input.
    pub unsafe fn reduce(
        &self,
        kernel: &Kernel<ReduceArgs>,
        fused: &FusedReduction,
        grid: Grid,
        arguments: &ReduceArgs,
        accesses: &[Access],
    ) -> Result<()> {
        let _taped = entries::reduce(kernel, fused, grid, arguments, accesses);
        let (own, how) = (*kernel, FusedReduction { ..*fused });
        watch::note_launch(self, arguments, accesses, move |queue, arguments, accesses| {
            let misfit = || Error::Internal("a reduction's input changed its length".into());
            let fused = FusedReduction { input: how.input.moved_to(accesses[0].range).ok_or_else(misfit)?, ..how };
            // SAFETY: as for a launch.
            unsafe { queue.reduce(&own, &fused, grid, arguments, accesses) }
        });
        let is_computed = !self.state().list.touching(fused.input.range()).is_empty();
        if !is_computed || self.state().op.product.is_some() {
            // SAFETY: passed on to the caller.
            return unsafe { self.launch(kernel, grid, arguments, accesses) };
        }
        self.record(|submitter| {
            let calls = [submitter.prepare(kernel, grid)?, submitter.prepare(fused.kernel, grid)?];
            submitter.update_values(accesses)?;
            // SAFETY: passed on to the caller.
            unsafe { submitter.reduce(calls, fused, arguments, accesses) };
            Ok(())
        })
    }

    /// Has one of NVIDIA's libraries put work on the stream, perhaps later. A failure then shows when a result is read.
    ///
    /// # Safety
    /// The work must keep to the accesses, and reach them only through the addresses that it is given: a replay gives
    /// it others.
    pub unsafe fn call<const N: usize>(
        &self,
        accesses: &[Access],
        addresses: [Address; N],
        call: impl Fn([Address; N]) -> Result<()> + Clone + Send + 'static,
    ) -> Result<()> {
        let _taped = entries::call(accesses, addresses, &call);
        let call = move |_| call(addresses);
        if !Submitter::new(self.shared, &mut self.state()).may_wait() {
            // SAFETY: passed on to the caller.
            return unsafe { self.call_now(accesses, call) };
        }
        self.record(|submitter| {
            submitter.update_values(accesses)?;
            submitter.push_opaque(Opaque::Library(Box::new(call)), accesses);
            Ok(())
        })
    }

    /// Like [`Queue::call`], but at once. `call` must not use the queue.
    ///
    /// # Safety
    /// The work must keep to the accesses.
    pub unsafe fn call_now(&self, accesses: &[Access], call: impl FnOnce(CuStream) -> Result<()>) -> Result<()> {
        tape::refuse("calls one of NVIDIA's libraries in a way that cannot be repeated");
        self.record(|submitter| {
            submitter.update_values(accesses)?;
            submitter.submit_before(accesses)?;
            submitter.call(accesses, call)
        })
    }

    /// Whether a map may be kept from the queue for now, as an expression.
    pub fn may_defer(&self) -> bool {
        self.shared.settings.lazy && !dry_run::is_active() && !tape::is_running()
    }

    pub fn op_name(&self) -> &'static str {
        self.state().op.name
    }

    /// Records work in the name of an earlier op.
    pub fn as_op<T>(&self, name: &'static str, body: impl FnOnce() -> T) -> T {
        let running = std::mem::replace(&mut self.state().op.name, name);
        let result = body();
        self.state().op.name = running;
        result
    }

    /// With `is_sought`, [`Queue::find`] can find the result later.
    pub fn map(&self, map: Map, is_sought: bool) -> Result<()> {
        self.record_map(map, is_sought, None)
    }

    /// For a map that is a ReLU of its first input. It is sought.
    pub fn relu(&self, map: Map) -> Result<()> {
        self.record_map(map, true, Some(Joiner::Relu))
    }

    /// For a map that adds its first two inputs.
    pub fn add(&self, map: Map) -> Result<()> {
        self.record_map(map, false, Some(Joiner::Add))
    }

    pub(super) fn record_map(&self, mut map: Map, is_sought: bool, joiner: Option<Joiner>) -> Result<()> {
        let _taped = entries::map(&map, joiner);
        self.record(|submitter| {
            submitter.load_fused(map.is_double)?;
            let mut depth = NO_PRODUCT;
            for input in &mut map.inputs {
                let Input::Memory(view) = input else { continue };
                match submitter.state.values.contents(view.range()) {
                    Contents::Zeros => *input = Input::Constant(0),
                    Contents::Unwritten => submitter.write_constants(view.range())?,
                    Contents::InMemory { depth: own } => depth = depth.min(own),
                }
            }
            let written = map.output.written();
            if written.mode == Mode::Update {
                submitter.write_constants(written.range)?;
            }
            let values = &mut submitter.state.values;
            let depth = depth.saturating_add(u8::from(map.formula != COPY));
            let is_numbered = depth <= MAX_NUMBERED_DEPTH || map.formula == COPY || map.is_large();
            if !map.plain_source().is_some_and(|source| values.set_copy_of_sought(source, written.range)) {
                match is_numbered.then(|| number_of(&map, |range| values.identify(range))).flatten() {
                    Some(number) => values.set_result(written.range, number, depth, is_sought),
                    None => values.forget(written.range),
                }
            }
            let tail = joiner.and_then(|joiner| joiner.tail(&map));
            if !tail.is_some_and(|tail| submitter.state.list.join(written.range, &tail, submitter.state.op.name)) {
                submitter.push_map(map);
            }
            Ok(())
        })
    }

    /// Where the result of this map is already, if it was sought and is still whole.
    pub fn find(&self, map: &Map) -> Option<AddressRange> {
        // What is found may be from before a tape began.
        let is_allowed = self.shared.settings.lazy && !tape::is_running();
        let values: &Values = &self.state().values;
        values.find(number_of(map, |range| values.part(range))?).filter(|_| is_allowed)
    }

    /// Records a matrix product or a convolution, which `body` does in as many steps as it likes.
    ///
    /// `description` is all that decides the result, apart from the inputs' values. With `may_die_unread`, the work
    /// waits in the list until the result is wanted. What makes its inputs is submitted, so the GPU is never more than
    /// one product behind.
    pub fn product(
        &self,
        description: impl Hash,
        inputs: &[AddressRange],
        output: Access,
        may_die_unread: bool,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.numbered_product(Number::of(description), inputs, output, may_die_unread, body)
    }

    pub(super) fn numbered_product(
        &self,
        description: Number,
        inputs: &[AddressRange],
        output: Access,
        may_die_unread: bool,
        body: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if dry_run::is_active() || self.state().op.product.is_some() {
            return body();
        }
        watch::note_product(self, description, inputs, output);
        let reads: SmallVec<[_; 3]> = inputs.iter().copied().map(Access::read).collect();
        let mut number = None;
        self.record(|submitter| {
            submitter.update_values(&reads)?;
            submitter.submit_before(&reads)?;
            let parts: Option<SmallVec<[_; 3]>> =
                inputs.iter().map(|&range| submitter.state.values.identify(range)).collect();
            number = parts.map(|parts| Number::of((description, parts)));
            let may_wait = may_die_unread && self.shared.settings.lazy;
            submitter.state.op.product = Some(if may_wait { Product::Starting } else { Product::Submitted });
            Ok(())
        })?;
        let outcome = body();
        watch::note_product_end();
        let state = &mut *self.state();
        if state.op.product.take() != Some(Product::Waiting) {
            Counter::Products.add();
        }
        if let Some(number) = number.filter(|_| outcome.is_ok() && output.mode == Mode::Overwrite)
            && state.values.unwritten(output.range).is_none()
        {
            state.values.set_result(output.range, number, 0, false);
        }
        outcome
    }

    pub fn fill(&self, target: AddressRange, byte: u8) -> Result<()> {
        let _taped = entries::fill(target, byte);
        self.set_constant(target, Constant::Fill(byte))
    }

    /// `source` has the target's length.
    pub fn upload(&self, target: AddressRange, source: &[u8]) -> Result<()> {
        self.upload_with(target, staging::from_slice(source))
    }

    /// `read` writes the part of the source that starts at an offset.
    pub fn upload_with(&self, target: AddressRange, read: impl Fn(usize, &mut [u8]) -> Result<()>) -> Result<()> {
        let _taped = entries::upload(target, &read);
        if target.len() <= MAX_CONSTANT_BYTES {
            let mut bytes = SmallVec::from_elem(0, target.len());
            read(0, &mut bytes)?;
            return self.set_constant(target, Constant::Bytes(bytes));
        }
        self.record(|submitter| {
            submitter.state.values.forget(target);
            submitter.upload(target, read)
        })
    }

    fn set_constant(&self, target: AddressRange, constant: Constant) -> Result<()> {
        if target.is_empty() {
            return Ok(());
        }
        self.record(|submitter| {
            submitter.state.values.set_constant(target, constant);
            submitter.state.list.discard(target);
            if self.shared.settings.lazy { Ok(()) } else { submitter.write_constants(target) }
        })
    }

    /// Reads device memory without the GPU, if the host knows its content. `target` has the source's length.
    pub fn peek(&self, source: AddressRange, target: &mut [u8]) -> bool {
        self.state().values.read(source, target)
    }

    /// Submits everything that touches a range, for someone outside the queue to read or write it.
    pub(super) fn hand_over(&self, range: AddressRange) -> Result<()> {
        let access = [Access { range, mode: Mode::Update }];
        let state = &mut *self.state();
        let mut submitter = Submitter::new(self.shared, state);
        submitter.update_values(&access)?;
        submitter.submit_before(&access)?;
        self.shared.stream.with_journal(|journal| journal.note(&access));
        Ok(())
    }
}

/// `None` if the output has gaps, or an input holds parts of several values.
fn number_of(map: &Map, mut identify: impl FnMut(AddressRange) -> Option<Part>) -> Option<Number> {
    #[derive(Hash)]
    enum Operand<Layout> {
        Constant(u64),
        Memory(Part, Layout),
    }
    if map.output.written().mode != Mode::Overwrite {
        return None;
    }
    let mut operand = |index: usize| match &map.inputs[index] {
        Input::Constant(bits) => Some(Operand::Constant(*bits)),
        Input::Memory(view) => identify(view.range()).map(|part| Operand::Memory(part, view.layout())),
    };
    let operands = [operand(0)?, operand(1)?, operand(2)?];
    Some(Number::of((map.formula, map.is_double, operands, map.parameters, map.output.layout())))
}

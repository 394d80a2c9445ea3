//! Runs a launch on fibers: one for each thread of a block if the kernel is cooperative, else one for the whole grid.
//!
//! A plain kernel needs its fiber only so that a fault can abandon it halfway.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use corosensei::stack::{DefaultStack, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;

use crate::kernels::{Index, Invocation, Kernel};
use crate::memcheck;
use crate::status::{Fault, Status};

const WARP_SIZE: usize = 32;
const STACK_BYTES: usize = 512 << 10;

/// Why a fiber gave up its turn. The first two are `emulator::Scope` in C++.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    #[expect(dead_code, reason = "only kernels construct it")]
    Warp,
    Block,
    Finished,
    Faulted,
}

/// What the running fiber shares with the scheduler. A fiber takes it afresh each time that it is resumed.
struct Turn<'a> {
    kernel: &'a Kernel,
    invocation: Invocation,
}

type Yield = Yielder<*const Turn<'static>, Stop>;

// Only one launch runs at a time, under the machine's lock.
static RUNNING: AtomicPtr<Yield> = AtomicPtr::new(null_mut());
static FAULT: Mutex<Option<Fault>> = Mutex::new(None);
/// Where each fiber's stack ends.
static STACKS: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// Mostly it is the running fiber's own, but one lane does a whole warp's product.
#[inline]
pub fn is_on_a_stack(address: u64) -> bool {
    // The yielder lies at the base of its fiber's stack.
    let holds = |base: u64| base.wrapping_sub(address) < STACK_BYTES as u64;
    holds(RUNNING.load(Relaxed) as u64) || STACKS.lock().range(address..).next().is_some_and(|&base| holds(base))
}

/// Fibers outlive launches: between two threads, each waits in its loop for the next.
#[derive(Default)]
pub struct Fibers(Vec<Fiber>);

// SAFETY: between launches a fiber's stack holds only the loop in `Fiber::new`, which is tied to no thread.
unsafe impl Send for Fibers {}

impl Fibers {
    /// # Safety
    /// `args` must be the kernel's argument struct, aligned, and what the kernel touches must be live.
    pub unsafe fn run(
        &mut self,
        kernel: &'static Kernel,
        grid: Index,
        block: Index,
        args: *const u8,
        is_reversed: bool,
    ) -> Result<(), Fault> {
        let invocation = Invocation { args, grid, block, block_index: [0; 3], thread_index: [0; 3], is_reversed };
        let turn = Turn { kernel, invocation };
        let result = if kernel.cooperative { self.run_cooperative(turn) } else { self.run_plain(&turn) };
        memcheck::end_block();
        if result.is_err() {
            self.0.clear();
        }
        result
    }

    fn first(&mut self, count: usize) -> &mut [Fiber] {
        self.0.extend((self.0.len()..count).map(Fiber::new));
        &mut self.0[..count]
    }

    fn run_plain(&mut self, turn: &Turn<'static>) -> Result<(), Fault> {
        match self.first(1)[0].resume(turn)? {
            Stop::Finished => Ok(()),
            _ => Err(failure("a barrier, shuffle or reduction needs a COOPERATIVE_KERNEL")),
        }
    }

    fn run_cooperative(&mut self, mut turn: Turn<'static>) -> Result<(), Fault> {
        let Invocation { grid, block, is_reversed, .. } = turn.invocation;
        let fibers = self.first(block.iter().product::<u32>() as usize);
        fibers.iter_mut().zip(indices(block)).for_each(|(fiber, index)| fiber.thread_index = index);
        let mut warps: Vec<_> = fibers.chunks_mut(WARP_SIZE).collect();
        let mut blocks: Vec<_> = indices(grid).collect();
        if is_reversed {
            warps.iter_mut().for_each(|lanes| lanes.reverse());
            warps.reverse();
            blocks.reverse();
        }
        for block_index in blocks {
            turn.invocation.block_index = block_index;
            warps.iter_mut().flat_map(|lanes| lanes.iter_mut()).for_each(|fiber| fiber.finished = false);
            // Each warp runs as far ahead of the next as it may, so that a missing barrier shows.
            let mut at_barrier = true;
            while std::mem::take(&mut at_barrier) {
                for warp in &mut warps {
                    at_barrier |= run_warp(warp, &mut turn)? == Stop::Block;
                }
            }
            memcheck::end_block();
        }
        Ok(())
    }
}

/// Runs a warp until it finishes or reaches a block barrier.
fn run_warp(lanes: &mut [Fiber], turn: &mut Turn<'static>) -> Result<Stop, Fault> {
    loop {
        let mut common = Stop::Finished;
        for index in 0..lanes.len() {
            if let Some(later) = lanes.get(index + 2) {
                later.prefetch();
            }
            let lane = &mut lanes[index];
            if lane.finished {
                continue;
            }
            turn.invocation.thread_index = lane.thread_index;
            match lane.resume(turn)? {
                Stop::Finished => lane.finished = true,
                stop if common == Stop::Finished || common == stop => common = stop,
                _ => return Err(failure("some lanes of a warp wait for the warp, while others wait for the block")),
            }
        }
        if matches!(common, Stop::Finished | Stop::Block) {
            return Ok(common);
        }
    }
}

fn indices([width, height, depth]: Index) -> impl Iterator<Item = Index> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn failure(reason: &str) -> Fault {
    Fault { status: Status::LAUNCH_FAILED, reason: reason.into() }
}

struct Fiber {
    coroutine: Coroutine<*const Turn<'static>, Stop, (), StaggeredStack>,
    stack_base: usize,
    thread_index: Index,
    finished: bool,
}

impl Fiber {
    fn new(number: usize) -> Self {
        let stack = DefaultStack::new(STACK_BYTES).expect("there is address space for a fiber's stack");
        let stack = StaggeredStack { stack, offset: number % 64 * 64 };
        let stack_base = stack.base().get();
        STACKS.lock().insert(stack_base as u64);
        let coroutine = Coroutine::with_stack(stack, |yielder: &Yield, mut turn: *const Turn| {
            loop {
                RUNNING.store(std::ptr::from_ref(yielder).cast_mut(), Relaxed);
                // SAFETY: `resume` passes a live turn, and the caller of `Fibers::run` vouches for the arguments.
                unsafe {
                    // An instrumented kernel may read its own stack, but not the scheduler's.
                    let Turn { kernel, invocation } = *turn;
                    (kernel.run)(&invocation);
                }
                turn = yielder.suspend(Stop::Finished);
            }
        });
        Self { coroutine, stack_base, thread_index: [0; 3], finished: false }
    }

    /// A block's stacks outgrow the first-level cache and TLB. Fetching ahead nearly halves the cost of a barrier.
    fn prefetch(&self) {
        #[cfg(target_arch = "x86_64")]
        for line in 1..=6 {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch is only a hint, and every x86-64 has it.
            unsafe { _mm_prefetch::<_MM_HINT_T0>((self.stack_base - 64 * line) as *const i8) };
        }
    }

    #[inline]
    fn resume(&mut self, turn: &Turn<'static>) -> Result<Stop, Fault> {
        match self.coroutine.resume(turn) {
            CoroutineResult::Yield(Stop::Faulted) => Err(FAULT.lock().take().expect("`abandon` left a fault")),
            CoroutineResult::Yield(stop) => Ok(stop),
            CoroutineResult::Return(()) => unreachable!("a fiber loops for ever"),
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: nothing on a suspended fiber's stack needs to be dropped.
        unsafe { self.coroutine.force_reset() };
        STACKS.lock().remove(&(self.stack_base as u64));
    }
}

/// Stacks that all began at the same offset in a page would evict one another from the processor's cache.
struct StaggeredStack {
    stack: DefaultStack,
    offset: usize,
}

// SAFETY: the range is an aligned part of the inner stack's, with the same guard page below it.
unsafe impl Stack for StaggeredStack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.stack.base().get() - self.offset).expect("the offset is within the stack")
    }

    fn limit(&self) -> StackPointer {
        self.stack.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.stack.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.stack.update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}

#[unsafe(no_mangle)]
extern "C" fn emulator_wait(stop: Stop) {
    let yielder = RUNNING.load(Relaxed);
    // SAFETY: only kernels call this, on the fiber that last stored its yielder.
    unsafe { (*yielder).suspend(stop) };
    RUNNING.store(yielder, Relaxed);
}

pub fn abandon(fault: Fault) -> ! {
    *FAULT.lock() = Some(fault);
    emulator_wait(Stop::Faulted);
    unreachable!("a faulted fiber is never resumed")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn emulator_fault(reason: *const c_char) -> ! {
    // SAFETY: kernels pass a string literal.
    let fault = failure(&unsafe { CStr::from_ptr(reason) }.to_string_lossy());
    abandon(fault)
}

/// The start of the record that the compiler's sanitizer keeps for each check.
#[repr(C)]
struct SourceLocation {
    file: *const c_char,
    line: u32,
}

/// What `-fsanitize=alignment` calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn __ubsan_handle_type_mismatch_v1_abort(place: &SourceLocation, address: usize) -> ! {
    // SAFETY: the compiler passes a string literal.
    let file = unsafe { CStr::from_ptr(place.file) };
    let reason = format!("misaligned access to {address:#x} at {}:{}", file.to_string_lossy(), place.line);
    abandon(Fault { status: Status::MISALIGNED_ADDRESS, reason })
}

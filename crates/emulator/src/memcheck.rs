//! Checks each load and store of an instrumented kernel: global memory must be declared, and the shared memory that a
//! block touched is poison for the next.
//!
//! The compiler's thread sanitizer puts a call before every access, and this file takes the place of its library. Shared
//! memory is the statics that start as zeros, so whatever must outlive a block is declared `PLATFORM_KEPT`.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::{mem, ptr};

use crate::declarations::{Access, Mode};
use crate::fibers::{abandon, is_on_a_stack};
use crate::memory::{AddressSpace, POISON, RegionKind};
use crate::status::{Fault, Status};

/// What the running kernel may touch.
pub struct Bounds<'a> {
    pub memory: &'a AddressSpace,
    pub accesses: &'a [Access],
    pub arguments: Range<u64>,
}

struct Checker {
    /// Null between launches.
    bounds: *const Bounds<'static>,
    /// A bit for each byte of the zeroed statics, set if the running block has touched it.
    touched: Vec<u64>,
    /// The words of those bits that are not zero.
    touched_words: Vec<usize>,
}

struct Shared(UnsafeCell<Checker>);

// SAFETY: only one launch runs at a time, under the machine's lock.
unsafe impl Sync for Shared {}

static CHECKER: Shared =
    Shared(UnsafeCell::new(Checker { bounds: ptr::null(), touched: Vec::new(), touched_words: Vec::new() }));

impl Bounds<'_> {
    pub fn enforce<T>(&self, launch: impl FnOnce() -> T) -> T {
        // SAFETY: no other launch is running, and the pointer is taken back before the bounds end.
        let set = |bounds: *const Self| unsafe { (*CHECKER.0.get()).bounds = bounds.cast() };
        set(self);
        let outcome = launch();
        set(ptr::null());
        outcome
    }

    fn allow(&self, start: u64, end: u64, writes: bool) -> bool {
        let holds = |access: &Access| access.start <= start && end <= access.end;
        // A launch does not declare the pinned memory in which it posts a bad index.
        let is_exempt = || match self.memory.classify(start, (end - start) as usize) {
            Ok(Some(RegionKind::Device(_))) => self.accesses.is_empty(),
            found => matches!(found, Ok(Some(_))),
        };
        self.accesses.iter().any(|access| holds(access) && !(writes && access.mode == Mode::Read))
            || !writes && self.arguments.start <= start && end <= self.arguments.end
            || is_on_a_stack(start)
            || is_exempt()
    }
}

/// Poisons the shared memory of the block that has ended.
pub fn end_block() {
    // SAFETY: no kernel is running.
    let Checker { touched, touched_words, .. } = unsafe { &mut *CHECKER.0.get() };
    for word in touched_words.drain(..) {
        let (bits, first) = (mem::take(&mut touched[word]), image()[1].start as usize + 64 * word);
        for byte in (0..64).filter(|byte| bits >> byte & 1 != 0) {
            // SAFETY: the byte is in one of the kernel's statics.
            unsafe { ((first + byte) as *mut u8).write(POISON) };
        }
    }
}

/// The emulator's own code and data, and the part of those that starts as zeros.
#[cfg(target_os = "linux")]
fn image() -> [Range<u64>; 2] {
    unsafe extern "C" {
        static __ehdr_start: u8;
        static __bss_start: u8;
        static _end: u8;
    }
    let [start, zeros, end] = [&raw const __ehdr_start, &raw const __bss_start, &raw const _end].map(|at| at as u64);
    [start..end, zeros..end]
}

#[cfg(not(target_os = "linux"))]
fn image() -> [Range<u64>; 2] {
    unreachable!("kernels are instrumented only on Linux")
}

#[inline(always)]
fn check(start: u64, size: usize, writes: bool) {
    // SAFETY: only the running kernel calls this, and a module's initialisers, while there are no bounds.
    let Checker { bounds, touched, touched_words } = unsafe { &mut *CHECKER.0.get() };
    // SAFETY: they live for as long as they are set.
    let Some(bounds) = (unsafe { bounds.as_ref() }).filter(|_| size > 0) else { return };
    let [image, zeros] = image();
    if zeros.contains(&start) {
        if touched.is_empty() {
            *touched = vec![0; (zeros.end - zeros.start).div_ceil(64) as usize];
        }
        let (mut at, end) = ((start - zeros.start) as usize, (start - zeros.start) as usize + size);
        while at < end {
            let (word, count) = (at / 64, (end - at).min(64 - at % 64));
            if touched[word] == 0 {
                touched_words.push(word);
            }
            touched[word] |= u64::MAX >> (64 - count) << (at % 64);
            at += count;
        }
    } else if !image.contains(&start) && !bounds.allow(start, start.saturating_add(size as u64), writes) {
        refuse(bounds, start, size, writes);
    }
}

#[cold]
fn refuse(bounds: &Bounds, start: u64, size: usize, writes: bool) -> ! {
    let distance = |access: &&Access| access.start.saturating_sub(start).max(start.saturating_sub(access.end));
    let place = match bounds.accesses.iter().min_by_key(distance) {
        Some(near) => {
            format!("offset {} of {} declared bytes", start as i64 - near.start as i64, near.end - near.start)
        }
        None => format!("{start:#x}"),
    };
    let reason = format!("it {} {size} bytes at {place}", if writes { "wrote" } else { "read" });
    abandon(Fault { status: Status::ILLEGAL_ADDRESS, reason })
}

macro_rules! callbacks {
    ($($size:literal: $read:ident $write:ident,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $read(address: u64) {
            check(address, $size, false);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $write(address: u64) {
            check(address, $size, true);
        }
    )*};
}

callbacks! {
    1: __tsan_read1 __tsan_write1,
    2: __tsan_read2 __tsan_write2,
    4: __tsan_read4 __tsan_write4,
    8: __tsan_read8 __tsan_write8,
    16: __tsan_read16 __tsan_write16,
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {}

#[unsafe(no_mangle)]
extern "C" fn __tsan_func_entry() {}

#[unsafe(no_mangle)]
extern "C" fn __tsan_func_exit() {}

#[unsafe(no_mangle)]
extern "C" fn __tsan_read_range(address: u64, size: usize) {
    check(address, size, false);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_write_range(address: u64, size: usize) {
    check(address, size, true);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tsan_memcpy(target: *mut u8, source: *const u8, size: usize) -> *mut u8 {
    check(source as u64, size, false);
    check(target as u64, size, true);
    // SAFETY: both ranges have just been checked.
    unsafe { target.copy_from(source, size) };
    target
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tsan_memset(target: *mut u8, value: i32, size: usize) -> *mut u8 {
    check(target as u64, size, true);
    // SAFETY: the range has just been checked.
    unsafe { target.write_bytes(value as u8, size) };
    target
}

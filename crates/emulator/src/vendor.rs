//! How a stand-in for one of NVIDIA's libraries queues work. Those crates include this file.
//!
//! A stream's handle points to a [`StreamHead`], so such a library needs no symbol of the emulator's.

use std::ffi::c_char;

pub const STREAM_MAGIC: u64 = u64::from_le_bytes(*b"emulator");

#[repr(C)]
pub struct StreamHead {
    pub magic: u64,
    /// Returns a driver status. The job and its arguments are copied.
    pub enqueue: unsafe extern "C" fn(stream: usize, job: &Job) -> i32,
}

#[repr(C)]
pub struct Job {
    /// The library call, as a static C string.
    pub name: *const c_char,
    pub run: unsafe extern "C" fn(args: *const u8),
    /// Plain data, aligned to at most 16 bytes.
    pub args: *const u8,
    pub args_size: usize,
    /// The memory that `run` touches. It runs only if all of that is in bounds.
    pub spans: [Span; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    pub start: u64,
    pub size: usize,
}

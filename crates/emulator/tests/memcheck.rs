//! In an instrumented kernel, every load and store is checked.
#![cfg(target_os = "linux")]

mod support;

use std::ffi::CStr;

use cuda_emulator::*;
use support::{Gpu, isolated};

const INSTRUMENTED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/instrumented.fatbin"));
const ILLEGAL_ADDRESS: i32 = 700;

/// Declares the first four of a hundred words, and returns them after the launch.
fn run(name: &CStr, blocks: u32, count: i64, mode: Mode) -> Result<Vec<u32>, i32> {
    let gpu = Gpu::open(0);
    let (kernel, start) = (gpu.function(gpu.load(INSTRUMENTED)?, name)?, gpu.upload(&Vec::from_iter(0..100u32)));
    let declared = [Access { start, end: start + 16, mode }];
    assert_eq!(gpu.launch_declaring(kernel, [blocks, 1], 1, [start, count as u64], &declared), 0);
    match gpu.wait() {
        0 => Ok(gpu.download(start, 4)),
        status => Err(status),
    }
}

#[test]
fn a_read_past_the_declared_range_is_a_fault_even_within_the_allocation() {
    isolated(&[], "it read 4 bytes at offset 16 of 16 declared bytes", || {
        assert_eq!(run(c"check_load", 1, 3, Mode::Update), Ok(vec![3, 1, 2, 3]));
        assert_eq!(run(c"check_load", 1, 4, Mode::Update), Err(ILLEGAL_ADDRESS));
    });
}

#[test]
fn so_is_an_asynchronous_copy_from_far_outside_any_allocation() {
    isolated(&[], "it read 4 bytes at offset -4294967296", || {
        assert_eq!(run(c"check_copy", 1, 2, Mode::Update), Ok(vec![2, 1, 2, 3]));
        assert_eq!(run(c"check_copy", 1, -(1 << 30), Mode::Update), Err(ILLEGAL_ADDRESS));
    });
}

#[test]
fn a_write_to_a_range_that_is_only_read_is_a_fault_even_if_it_changes_nothing() {
    isolated(&[], "it wrote 4 bytes at offset 0", || {
        assert_eq!(run(c"check_load", 1, 0, Mode::Read), Err(ILLEGAL_ADDRESS));
    });
}

#[test]
fn a_block_does_not_inherit_the_shared_memory_of_the_last() {
    isolated(&[], "", || assert_eq!(run(c"check_shared", 3, 1, Mode::Update), Ok(vec![7, u32::MAX, u32::MAX, 3])));
}

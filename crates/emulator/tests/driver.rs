//! The emulator is as strict as a GPU, and its kernels compute what a GPU's would.

mod support;

use std::ffi::CStr;
use std::thread;

use cuda_emulator::*;
use half::{bf16, f16};
use support::{Gpu, isolated, query};

const SM_50_AND_80: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sm_50_and_80.fatbin"));
const SM_86_AND_PTX_90: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sm_86_and_ptx_90.fatbin"));

const INVALID_VALUE: i32 = 1;
const OUT_OF_MEMORY: i32 = 2;
const ILLEGAL_ADDRESS: i32 = 700;
const LAUNCH_FAILED: i32 = 719;

impl Gpu {
    fn kernel(&self, name: &CStr) -> usize {
        self.function(self.load(SM_50_AND_80).unwrap(), name).unwrap()
    }

    fn queue(&self, name: &CStr, blocks: u32, threads: u32, args: [u64; 2]) {
        assert_eq!(self.launch(self.kernel(name), [blocks, 1], threads, args), 0);
    }

    fn record(&self) -> usize {
        let event = query(|event| cuEventCreate(event, 0)).unwrap();
        assert_eq!(cuEventRecord(event, self.stream), 0);
        event
    }
}

/// A word of pinned memory, which the host can look at without waiting.
struct Pinned(u64);

impl Pinned {
    fn new() -> Self {
        Self(query(|address| cuMemHostAlloc(address, 4, 3)).unwrap())
    }

    fn get(&self) -> u32 {
        // SAFETY: the word is never freed.
        unsafe { *(self.0 as *const u32) }
    }

    fn set(&self, value: u32) {
        // SAFETY: as above.
        unsafe { *(self.0 as *mut u32) = value };
    }
}

#[test]
fn work_runs_only_as_far_as_a_wait_needs() {
    isolated(&[], "", || {
        let (gpu, word) = (Gpu::open(0), Pinned::new());
        gpu.queue(c"check_iota", 1, 32, [word.0, 1]);
        let first = gpu.record();
        assert_eq!(cuMemsetD8Async(word.0, 1, 4, gpu.stream), 0);
        let second = gpu.record();
        assert_eq!(word.get(), u32::MAX);
        assert_eq!((cuEventSynchronize(first), word.get()), (0, 0));
        assert_eq!(query(|time| cuEventElapsedTime(time, first, second)), Err(600));
        assert_eq!(cuEventQuery(second), 600);
        while cuEventQuery(second) == 600 {}
        assert_eq!(word.get(), 0x0101_0101);
        assert!(query(|time| cuEventElapsedTime(time, first, second)).unwrap() >= 0.0);
        assert_eq!([cuEventDestroy_v2(first), cuEventDestroy_v2(first)], [0, 400]);
    });
}

#[test]
fn captured_work_runs_only_when_its_graph_is_launched() {
    isolated(&[], "a wait cannot be captured", || {
        let (gpu, word) = (Gpu::open(0), Pinned::new());
        assert_eq!([cuStreamBeginCapture_v2(gpu.stream, 2), cuMemsetD8Async(word.0, 1, 4, gpu.stream)], [0, 0]);
        let graph = query(|graph| cuStreamEndCapture(gpu.stream, graph)).unwrap();
        let executable = query(|executable| cuGraphInstantiateWithFlags(executable, graph, 0)).unwrap();
        assert_eq!((cuGraphDestroy(graph), gpu.wait(), word.get()), (0, 0, u32::MAX));
        assert_eq!([cuGraphLaunch(executable, gpu.stream), cuGraphExecDestroy(executable), gpu.wait()], [0; 3]);
        assert_eq!(word.get(), 0x0101_0101);

        assert_eq!([cuStreamBeginCapture_v2(gpu.stream, 2), gpu.wait()], [0, 900]);
        assert_eq!(query(|graph| cuStreamEndCapture(gpu.stream, graph)), Err(901));
    });
}

#[test]
fn a_write_outside_the_declared_ranges_is_a_fault() {
    isolated(&[], "which it did not declare", || {
        let gpu = Gpu::open(0);
        let start = query(|address| cuMemAlloc_v2(address, 400)).unwrap();
        let declared = [Access { start, end: start + 40, mode: Mode::Overwrite }];
        let write = |words| gpu.launch_declaring(gpu.kernel(c"check_iota"), [1, 1], 32, [start, words], &declared);
        assert_eq!([write(10), gpu.wait()], [0, 0]);
        assert_eq!([write(11), gpu.wait()], [0, ILLEGAL_ADDRESS]);
    });
}

#[test]
fn a_pinned_source_is_read_late_and_a_pageable_one_at_once() {
    isolated(&[], "", || {
        let (gpu, pinned) = (Gpu::open(0), Pinned::new());
        let mut pageable = [1u32, 1];
        let data = gpu.upload(&pageable);
        pinned.set(1);
        // SAFETY: both addresses are the emulator's.
        assert_eq!(unsafe { cuMemcpyAsync(data, pinned.0, 4, gpu.stream) }, 0);
        pinned.set(2);
        std::hint::black_box(&mut pageable).fill(2);
        assert_eq!(gpu.download::<u32>(data, 2), [2, 1]);
    });
}

#[test]
fn registered_memory_is_pinned_until_it_is_unregistered() {
    isolated(&[], "", || {
        let (gpu, host) = (Gpu::open(0), Box::into_raw(Box::new([0u8; 8])));
        let address = host as u64;
        // SAFETY: the memory is never freed.
        unsafe {
            assert_eq!([cuMemHostRegister_v2(address, 8, 3), cuMemHostRegister_v2(address + 4, 4, 3)], [0, 712]);
            assert_eq!(cuMemcpyAsync(address, gpu.upload(&[7u8; 8]), 8, gpu.stream), 0);
            assert_eq!(*host, [0; 8]);
            assert_eq!([cuMemHostUnregister(address), cuMemHostUnregister(address)], [0, 713]);
            assert_eq!(*host, [7; 8]);
        }
    });
}

#[test]
fn streams_are_ordered_only_by_events() {
    isolated(&[], "", || {
        let (writer, reader) = (Gpu::open(0), Gpu::open(0));
        let data = writer.upload(&[5]);
        assert_eq!(reader.download::<i32>(data, 1), [-1]);
        assert_eq!(cuStreamWaitEvent(reader.stream, writer.record(), 0), 0);
        assert_eq!(reader.download::<i32>(data, 1), [5]);
    });
}

#[test]
fn a_long_queue_runs_its_oldest_work() {
    let (gpu, word) = (Gpu::open(0), Pinned::new());
    (0..2000).for_each(|_| assert_eq!(cuMemsetD8Async(word.0, 0, 4, gpu.stream), 0));
    assert_eq!(word.get(), 0);
}

#[test]
fn fresh_memory_is_poisoned() {
    let gpu = Gpu::open(0);
    assert!(gpu.download::<f32>(gpu.allocate(64), 16).iter().all(|x| x.is_nan()));
    assert!(gpu.download::<f64>(gpu.allocate(64), 8).iter().all(|x| x.is_nan()));
}

#[test]
fn an_overrun_of_one_element_is_a_sticky_fault() {
    isolated(&[], "in check_increment: a write at offset 42 of an allocation of 40 bytes", || {
        let gpu = Gpu::open(0);
        let data = gpu.upload(&[0f32; 10]);
        gpu.queue(c"check_increment", 1, 32, [data, 10]);
        assert_eq!(gpu.wait(), 0);
        gpu.queue(c"check_increment", 1, 32, [data, 11]);
        assert_eq!(gpu.wait(), ILLEGAL_ADDRESS);
        assert_eq!(query(|address| cuMemAlloc_v2(address, 4)), Err(ILLEGAL_ADDRESS));
    });
}

#[test]
fn an_underrun_is_a_fault() {
    isolated(&[], "a write at offset -4", || {
        let gpu = Gpu::open(0);
        gpu.queue(c"check_iota", 1, 32, [gpu.allocate(16) - 4, 2]);
        assert_eq!(gpu.wait(), ILLEGAL_ADDRESS);
    });
}

#[test]
fn a_misaligned_vector_access_is_a_fault() {
    isolated(&[], "misaligned access", || {
        let gpu = Gpu::open(0);
        let data = gpu.allocate(64);
        gpu.queue(c"check_vector_store", 1, 1, [data + 16, 0]);
        assert_eq!(gpu.wait(), 0);
        gpu.queue(c"check_vector_store", 1, 1, [data + 4, 0]);
        assert_eq!(gpu.wait(), 716);
    });
}

#[test]
fn copies_fills_and_frees_are_checked() {
    let gpu = Gpu::open(0);
    let (small, large) = (gpu.allocate(8), gpu.allocate(16));
    // SAFETY: the addresses are the emulator's.
    unsafe {
        assert_eq!(cuMemcpyAsync(small, large, 9, gpu.stream), INVALID_VALUE);
        assert_eq!(cuMemcpyAsync(large, small + 8, 1, gpu.stream), INVALID_VALUE);
    }
    assert_eq!(cuMemsetD8Async(small + 1, 0, 8, gpu.stream), INVALID_VALUE);
    assert_eq!([cuMemFree_v2(small + 1), cuMemFreeHost(small), cuMemFree_v2(small)], [INVALID_VALUE, INVALID_VALUE, 0]);
}

#[test]
fn calls_need_a_current_context() {
    isolated(&[], "", || {
        let allocate = || query(|address| cuMemAlloc_v2(address, 4));
        assert_eq!(allocate(), Err(3));
        let gpu = Gpu::open(0);
        assert_eq!(thread::spawn(move || (allocate(), gpu.wait())).join().unwrap(), (Err(201), 201));
    });
}

#[test]
fn launch_limits_and_bounds_hold() {
    let gpu = Gpu::open(0);
    let iota = gpu.kernel(c"check_iota");
    for (grid, threads) in [([0, 1], 32), ([1 << 31, 1], 32), ([1, 65536], 32), ([1, 1], 0), ([1, 1], 257)] {
        assert_eq!(gpu.launch(iota, grid, threads, [0, 0]), INVALID_VALUE, "{grid:?} of {threads}");
    }
    assert_eq!([gpu.launch(iota, [1, 65535], 256, [0, 0]), gpu.wait()], [0, 0]);
}

#[test]
fn an_image_loads_only_where_it_fits() {
    isolated(&[("CAPABILITY", "5.2,6.0,8.0,8.9,12.0,8.7")], "", || {
        let failures = |image| (0..6).map(|device| Gpu::open(device).load(image).err()).collect::<Vec<_>>();
        assert_eq!(failures(SM_50_AND_80), [None, Some(209), None, None, Some(209), Some(209)]);
        assert_eq!(failures(SM_86_AND_PTX_90), [Some(209), Some(209), Some(209), None, None, Some(209)]);
        assert_eq!(Gpu::open(0).load(b"not a fatbin"), Err(200));
    });
}

#[test]
fn tensor_cores_trap_before_ampere() {
    isolated(&[("CAPABILITY", "5.0,8.6")], "tensor cores need compute capability 8.0", || {
        for (device, expected) in [(0, LAUNCH_FAILED), (1, 0)] {
            let gpu = Gpu::open(device);
            gpu.queue(c"check_tensor_cores", 1, 32, [0, 0]);
            assert_eq!(gpu.wait(), expected);
        }
    });
}

#[test]
fn an_old_driver_rejects_new_ptx() {
    isolated(&[("CAPABILITY", "9.0"), ("DRIVER_VERSION", "12040")], "", || {
        assert_eq!(query(|version| cuDriverGetVersion(version)), Ok(12040));
        assert_eq!(Gpu::open(0).load(SM_86_AND_PTX_90), Err(222));
    });
}

#[test]
fn symbols_resolve_by_name() {
    let gpu = Gpu::open(0);
    let module = gpu.load(SM_50_AND_80).unwrap();
    // SAFETY: the name is a C string.
    let global = query(|address| unsafe { cuModuleGetGlobal_v2(address, None, module, c"check_signature".as_ptr()) });
    assert_eq!(gpu.download::<u32>(global.unwrap(), 1), [0xC0FFEE]);
    assert_eq!(gpu.function(module, c"missing"), Err(500));
}

#[test]
fn the_chosen_call_fails_once() {
    isolated(&[("FAIL", "cuMemAlloc_v2:2:999")], "", || {
        Gpu::open(0);
        assert_eq!([(); 3].map(|()| query(|address| cuMemAlloc_v2(address, 4)).err()), [None, Some(999), None]);
    });
}

#[test]
fn memory_runs_out_and_comes_back() {
    isolated(&[("MEMORY", "1000")], "", || {
        let gpu = Gpu::open(0);
        let first = gpu.allocate(600);
        assert_eq!(query(|free| cuMemGetInfo_v2(free, Some(&mut 0))), Ok(400));
        assert_eq!(query(|address| cuMemAlloc_v2(address, 401)), Err(OUT_OF_MEMORY));
        assert_eq!(cuMemFree_v2(first), 0);
        gpu.allocate(1000);
    });
}

#[test]
fn there_may_be_no_device() {
    isolated(&[("DEVICES", "0")], "", || assert_eq!(cuInit(0), 100));
}

#[test]
fn a_bad_setting_is_named() {
    isolated(&[("CAPABILITY", "90")], "ND4J_RS_EMULATOR_CAPABILITY is `90`", || assert_eq!(cuInit(0), INVALID_VALUE));
}

#[test]
fn another_devices_memory_needs_peer_access() {
    isolated(&[("DEVICES", "3"), ("PEER_ACCESS", "1")], "peer access is not enabled", || {
        let owner = Gpu::open(0);
        let data = owner.allocate(4);
        let stranger = Gpu::open(1);
        stranger.queue(c"check_iota", 1, 1, [data, 1]);
        assert_eq!(stranger.wait(), ILLEGAL_ADDRESS);

        let peer = Gpu::open(2);
        assert_eq!([cuCtxEnablePeerAccess(owner.context, 0), cuCtxEnablePeerAccess(owner.context, 0)], [0, 704]);
        peer.queue(c"check_iota", 1, 1, [data, 1]);
        assert_eq!(peer.download::<u32>(data, 1), [0]);
    });
}

#[test]
fn barriers_shuffles_and_reductions_work_from_many_threads() {
    let check = || {
        let gpu = Gpu::open(0);
        let data = gpu.allocate(3 * 96 * 8 * 4);
        gpu.queue(c"check_collectives", 3, 96, [data, 0]);
        for (me, found) in (0u32..).zip(gpu.download::<[u32; 8]>(data, 3 * 96)) {
            let (lane, warp, block) = (me % 32, me / 32 * 32, me / 96 * 96);
            let expected = [
                2 * block + 95 - me,
                me ^ 1,
                if lane < 29 { me + 3 } else { me },
                if lane >= 3 { me - 3 } else { me } % 256,
                warp + 7,
                0xaaaa_aaaa,
                (warp..warp + 32).sum(),
                (block..block + 96).sum::<u32>() + 96,
            ];
            assert_eq!(found, expected, "thread {me}");
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(check))));
}

#[test]
fn blocks_and_threads_can_run_last_first() {
    isolated(&[("REVERSED", "1")], "", || {
        let gpu = Gpu::open(0);
        for kernel in [c"check_order", c"check_cooperative_order"] {
            let list = gpu.upload(&[0u32; 1 + 3 * 40]);
            gpu.queue(kernel, 3, 40, [list, 0]);
            assert_eq!(gpu.download::<u32>(list + 4, 3 * 40), (0..3 * 40).rev().collect::<Vec<_>>());
        }
    });
}

#[test]
fn a_copy_that_nobody_waited_for_can_be_unfinished() {
    isolated(&[("REVERSED", "1")], "", || {
        let gpu = Gpu::open(0);
        let data = gpu.upload(&[7u32; 16]);
        gpu.queue(c"check_async_copies", 1, 1, [data, 0]);
        assert_eq!(gpu.download::<[u32; 4]>(data + 32, 2), [[7, 0, 0, 0], [u32::MAX; 4]]);
    });
}

#[test]
fn a_barrier_in_a_plain_kernel_is_a_fault() {
    isolated(&[], "needs a COOPERATIVE_KERNEL", || expect_failure(c"check_stray_barrier", 32, 0));
}

#[test]
fn a_divergent_barrier_is_a_fault() {
    isolated(&[], "while others wait for the block", || expect_failure(c"check_divergence", 32, 16));
}

#[test]
fn a_reduction_over_part_of_a_warp_is_a_fault() {
    isolated(&[], "whole warps", || expect_failure(c"check_collectives", 40, 0));
}

fn expect_failure(kernel: &CStr, threads: u32, count: u64) {
    let gpu = Gpu::open(0);
    gpu.queue(kernel, 1, threads, [gpu.allocate(4096), count]);
    assert_eq!(gpu.wait(), LAUNCH_FAILED);
}

#[test]
fn atomics_combine() {
    let gpu = Gpu::open(0);
    let data = gpu.upload(&[0u8; 84]);
    gpu.queue(c"check_atomics", 1, 32, [data, 0]);
    assert_eq!(gpu.download::<i64>(data, 6), [32, -5, 26, -1, 7, 9]);
    assert_eq!(gpu.download::<u32>(data + 48, 6), [32, 0, 31, 31, 7, 9]);
    assert_eq!((gpu.download::<f64>(data + 72, 1)[0], gpu.download::<f32>(data + 80, 1)[0]), (16.0, 8.0));
}

#[test]
fn conversions_match_the_half_crate() {
    // Every exponent, with the low bits on and around the ties of both formats.
    let low_bits = [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x8000, 0xf000];
    let inputs: Vec<_> = (0..=0xffffu32).flat_map(|high| low_bits.map(|low| [high << 16 | low, 0, 0])).collect();
    let gpu = Gpu::open(0);
    let data = gpu.upload(&inputs);
    gpu.queue(c"check_conversions", inputs.len() as u32 / 256, 256, [data, inputs.len() as u64]);

    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for (&[bits, ..], [narrow, wide, counts]) in inputs.iter().zip(gpu.download::<[u32; 3]>(data, inputs.len())) {
        let x = f32::from_bits(bits);
        assert!(same(f16::from_bits(narrow as u16).into(), f16::from_f32(x).into()), "{bits:#x}");
        assert!(same(bf16::from_bits((narrow >> 16) as u16).into(), bf16::from_f32(x).into()), "{bits:#x}");
        assert!(same(f32::from_bits(wide), f16::from_bits((bits >> 16) as u16).into()), "{bits:#x}");
        assert_eq!(counts, bits.count_ones() | bits.leading_zeros() << 8 | bits >> 24 << 16);
    }
}

#[test]
fn maths_functions_match_pythons() {
    let gpu = Gpu::open(0);
    let data = gpu.upload(&[0.3f64, 0.0]);
    gpu.queue(c"check_maths", 1, 1, [data, 0]);
    let (totals, expected) = (gpu.download::<f64>(data, 2), 21.178226327668657);
    assert!((totals[0] - expected).abs() < 1e-4 && (totals[1] - expected).abs() < 1e-12, "{totals:?}");
}

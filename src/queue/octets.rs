//! Which programs can run in the fused kernels for 16-bit arrays, where a thread has eight elements.

use crate::abi::common::Type;
use crate::abi::fused::{CONTIGUOUS, COPY, FUSED_THREADS, Operand, Program};
use crate::device::{Grid, Kernel};

const OCTET: u32 = 8;
const ALIGNMENT: u64 = 16;
/// Those that `kernels/fused/map_octets.cu` has, besides a copy.
const FORMULAS: &[u16] = include!(concat!(env!("OUT_DIR"), "/octet_formulas.rs"));

static HALF: Kernel<Program> = Kernel::new("fused/map_octets", "fused_map_half");
static BFLOAT16: Kernel<Program> = Kernel::new("fused/map_octets", "fused_map_bfloat16");

/// For a program that computes in FLOAT. All its results must have one 16-bit type, and its inputs that or FLOAT.
pub fn kernel_for(program: &Program) -> Option<(&'static Kernel<Program>, Grid)> {
    let (loads, steps) = (&program.loads[..program.load_count as usize], &program.steps[..program.step_count as usize]);
    let outputs = &program.outputs[..steps.len()];
    let dtype = outputs.first()?.dtype;
    let kernel = match dtype {
        Type::F16 => &HALF,
        Type::BF16 => &BFLOAT16,
        _ => return None,
    };
    let has_formula = |code: u16| code == COPY || FORMULAS.contains(&code);
    let mut stores = outputs.iter().filter(|output| output.address != 0);
    let suits = program.length.is_multiple_of(OCTET)
        && steps.iter().all(|step| has_formula(step.formula))
        && outputs.iter().all(|output| output.dtype == dtype)
        && loads.iter().all(|load| [dtype, Type::F32].contains(&load.dtype) && is_in_octets(program, load))
        && stores.all(|output| is_in_octets(program, output));
    let blocks = program.length.div_ceil(OCTET * FUSED_THREADS) as usize;
    suits.then_some((kernel, Grid { blocks: [blocks, 1, 1], threads: FUSED_THREADS }))
}

fn is_in_octets(program: &Program, operand: &Operand) -> bool {
    let has_whole_runs = operand.indexer == CONTIGUOUS || {
        let indexer = &program.indexers[operand.indexer as usize];
        let mut outer = indexer.strides[1..indexer.rank as usize].iter();
        indexer.strides[0] == 1
            && indexer.sizes[0].divisor.is_multiple_of(OCTET)
            && outer.all(|stride| stride.unsigned_abs().is_multiple_of(OCTET))
    };
    has_whole_runs && operand.length == program.length && operand.address.is_multiple_of(ALIGNMENT)
}

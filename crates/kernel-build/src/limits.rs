//! Holds each kernel's machine code to the limits of the GPUs that will run it.
//!
//! Only one model of GPU is ever at hand, and a kernel that asks another for too much would fail at a user's first
//! launch. The figures are those of "Technical Specifications per Compute Capability" in the CUDA Programming Guide.

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

const WARP_SIZE: u64 = 32;
const MAX_THREADS: u64 = 1024;
const MAX_REGISTERS_PER_THREAD: u64 = 255;
/// A thread's registers are granted in groups of this many.
const REGISTER_GROUP: u64 = 8;
/// More can only be asked for at a launch.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
/// From Hopper on, a kernel's shared memory is listed with this much that is the driver's.
const RESERVED_SHARED_BYTES: u64 = 1 << 10;
/// More needs Volta, and a later driver than the oldest that we accept.
const MAX_PARAMETER_BYTES: u64 = 4 << 10;

/// Marks the symbol of a kernel.
const STO_CUDA_ENTRY: u8 = 0x10;
// The attributes that `cuobjdump -elf` prints under these names.
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_CBANK_PARAM_SIZE: u8 = 0x19;
const EIATTR_REGCOUNT: u8 = 0x2f;
/// The format of an attribute whose value follows its header. Any other value is in the header's second half.
const EIFMT_SVAL: u8 = 4;

/// What a kernel needs for a block of the largest size that it allows.
#[derive(Clone, Copy, Debug)]
struct Resources {
    threads: u64,
    registers_per_thread: u64,
    static_shared_bytes: u64,
    parameter_bytes: u64,
}

/// Fails if a kernel in the cubin could not be launched on a GPU of this compute capability.
pub fn check(cubin: &[u8], capability: u32) -> Result<()> {
    let cubin = ElfFile64::<LittleEndian>::parse(cubin)?;
    let mut kernels = cubin.symbols().filter(|symbol| symbol.elf_symbol().st_other.0 & STO_CUDA_ENTRY != 0);
    kernels.try_for_each(|kernel| {
        let name = kernel.name()?;
        let resources = Resources::read(&cubin, name, kernel.index().0 as u64);
        resources.and_then(|resources| resources.check(capability)).with_context(|| format!("the kernel {name}"))
    })
}

impl Resources {
    fn read(cubin: &ElfFile64<LittleEndian>, kernel: &str, symbol: u64) -> Result<Self> {
        let values = |section: &str, wanted: u8| {
            let data = cubin.section_by_name(section).and_then(|section| section.data().ok()).unwrap_or_default();
            attributes(data).filter(move |(attribute, _)| *attribute == wanted).map(|(_, value)| words(value))
        };
        let own = format!(".nv.info.{kernel}");
        let bounds = values(&own, EIATTR_MAX_THREADS).next().context("it has no launch bounds")?;
        let registers = values(".nv.info", EIATTR_REGCOUNT).find_map(|value| match value[..] {
            [owner, count] if owner == symbol => Some(count),
            _ => None,
        });
        let shared = cubin.section_by_name(&format!(".nv.shared.{kernel}"));
        Ok(Self {
            threads: bounds.iter().product(),
            registers_per_thread: registers.context("its registers are not listed")?,
            static_shared_bytes: shared.map_or(0, |section| section.size()),
            parameter_bytes: values(&own, EIATTR_CBANK_PARAM_SIZE).flatten().sum(),
        })
    }

    fn check(self, capability: u32) -> Result<()> {
        let Self { threads, registers_per_thread, static_shared_bytes, parameter_bytes } = self;
        let registers = threads.next_multiple_of(WARP_SIZE) * registers_per_thread.next_multiple_of(REGISTER_GROUP);
        // The first two Jetsons give a block half of what other GPUs do.
        let max_registers = if matches!(capability, 53 | 62) { 32 << 10 } else { 64 << 10 };
        let reserved = if capability >= 90 { RESERVED_SHARED_BYTES } else { 0 };
        let needs = [
            (threads, MAX_THREADS, "threads in a block"),
            (registers_per_thread, MAX_REGISTERS_PER_THREAD, "registers for a thread"),
            (registers, max_registers, "registers for a block"),
            (static_shared_bytes.saturating_sub(reserved), MAX_STATIC_SHARED_BYTES, "bytes of static shared memory"),
            (parameter_bytes, MAX_PARAMETER_BYTES, "bytes of parameters"),
        ];
        for (needed, limit, what) in needs {
            ensure!(needed <= limit, "it needs {needed} {what}, and the limit is {limit}");
        }
        Ok(())
    }
}

/// The attributes of an `.nv.info` section, with their values. Each has a header of a format, a number and a size.
fn attributes(mut section: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (header, rest) = section.split_first_chunk::<4>()?;
        let [format, attribute, size @ ..] = header;
        let value;
        (value, section) = match *format {
            EIFMT_SVAL => rest.split_at_checked(u16::from_le_bytes(*size).into())?,
            _ => (&size[..], rest),
        };
        Some((*attribute, value))
    })
}

/// A value as little-endian words of up to 32 bits.
fn words(value: &[u8]) -> Vec<u64> {
    value.chunks(4).map(|word| word.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: Resources =
        Resources { threads: 512, registers_per_thread: 128, static_shared_bytes: 48 << 10, parameter_bytes: 4096 };

    fn refusal(resources: Resources, capability: u32) -> String {
        resources.check(capability).unwrap_err().to_string()
    }

    #[test]
    fn each_limit_may_be_reached_but_not_passed() {
        FULL.check(50).unwrap();
        assert!(refusal(FULL, 62).contains("65536 registers for a block, and the limit is 32768"));
        assert!(refusal(Resources { registers_per_thread: 129, ..FULL }, 80).contains("69632 registers"));
        assert!(refusal(Resources { parameter_bytes: 4104, ..FULL }, 80).contains("parameters"));

        let with_reserve = Resources { static_shared_bytes: 49 << 10, ..FULL };
        with_reserve.check(90).unwrap();
        assert!(refusal(with_reserve, 86).contains("shared memory"));
    }

    #[test]
    fn values_are_in_the_header_or_follow_it() {
        let section = [3, 0x19, 104, 1, 4, 0x2f, 8, 0, 53, 0, 0, 0, 40, 0, 0, 0];
        let found: Vec<_> = attributes(&section).map(|(attribute, value)| (attribute, words(value))).collect();
        assert_eq!(found, [(EIATTR_CBANK_PARAM_SIZE, vec![360]), (EIATTR_REGCOUNT, vec![53, 40])]);
    }
}

//! `nd4jrs.buffer.Handle` and `nd4jrs.memory.Workspace`: the jar's own way to memory. That class describes each native.

use std::sync::Arc;

use crate::array::{Access, Buffer, DType};
use crate::device::{self, Address};
use crate::error::Result;
use crate::jni::address_lookup;
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::jni::marshal::{LongArray, PrimitiveArray};
use crate::ops::utilities::copy::assign_anywhere;
use crate::queue::replay::tape;
use crate::{ensure, invalid, queue};

natives! { HANDLE:
    Retry {
        fn allocate(length: i64, dtype: i32, is_zeroed: bool) -> i64 =
            hand_out(Buffer::allocate_deferrable(length, DType::from_code(dtype)?)?, is_zeroed);
    }
    Exception {
        fn borrow(length: i64, dtype: i32, address: i64, is_zeroed: bool) -> i64 = {
            // SAFETY: the memory is a workspace's, and the jar refuses to use it once the workspace has let it go.
            let buffer = unsafe { Buffer::borrow(length, DType::from_code(dtype)?, 0, address as Address) }?;
            buffer.storage.note_birth();
            hand_out(buffer, is_zeroed)
        };
        fn zero(handle: i64) = at(handle).with(zero);
        fn view(handle: i64, offset: i64) -> i64 = hand_out(at(handle).with(|buffer| buffer.view(offset))?, false);

        fn load(handle: i64, offset: i64, bytes: i32) -> i64 = at(handle).with(|buffer| load(buffer, offset, bytes));
        fn store(handle: i64, offset: i64, bytes: i32, bits: i64) =
            at(handle).with(|buffer| store(buffer, offset, bytes, bits));
        fn read(handle: i64, offset: i64, array: PrimitiveArray, length: i32, width: i32) = at(handle).with(|buffer| {
            let bytes = size(length)? * size(width)?;
            // SAFETY: the jar passes an array of primitives with their width.
            buffer.read(size(offset)?, bytes, Access::Bulk, |source| unsafe { array.set_start(size(width)?, source) })
        });
        fn write(handle: i64, offset: i64, array: PrimitiveArray, length: i32, width: i32) = at(handle).with(|buffer| {
            // SAFETY: the jar passes an array of primitives with their width.
            let fill = |start, target: &mut [u8]| unsafe { array.read(size(width)?, start, target) };
            buffer.write(size(offset)?, size(length)? * size(width)?, Access::Bulk, fill)
        });
        fn copy(target: i64, target_offset: i64, source: i64, source_offset: i64, bytes: i64) = {
            let (target, source) = (at(target).get(Buffer::clone)?, at(source).get(Buffer::clone)?);
            copy(&target.shifted_by(size(target_offset)?), &source.shifted_by(size(source_offset)?), size(bytes)?)
        };

        fn offerHostSide(handle: i64, address: i64) =
            // SAFETY: the address is 0, or in a workspace's block, or that of a pointer which the handle keeps alive.
            at(handle).with(|buffer| unsafe { buffer.storage.offer_host_side(address as Address) });
        fn exposeHostSide(handle: i64) -> i64 = Ok(at(handle).with(|buffer| buffer.storage.expose_host_side())? as i64);
        fn exposeDeviceSide(handle: i64, is_loan: bool) =
            at(handle).with(|buffer| buffer.storage.expose_device_side(is_loan));
        fn countWrites(handle: i64) -> i64 = at(handle).get(count_writes);
        fn countUsers(handle: i64) -> i32 = at(handle).get(count_users);
    }
    Log {
        fn withdrawHostView(handle: i64, token: i64) =
            at(handle).get(|buffer| buffer.storage.withdraw_host_view(token as u64));
        fn endLoan(handle: i64) = at(handle).get(|buffer| buffer.storage.end_loan());
        fn delete(handles: LongArray, count: i32) = handles.with_first(count, |handles| {
            handles.iter().map(|&handle| at(handle).delete()).fold(Ok(()), Result::and)
        });
    }
}

natives! { WORKSPACE:
    Exception {
        fn reserve(bytes: i64) -> i64 = Ok(queue::reserve(device::current()?, size(bytes)?)?.unwrap_or(0) as i64);
        fn pagingFailures() -> i64 = Ok(queue::paging_failures() as i64);
    }
    Log {
        fn discard(address: i64, bytes: i64) =
            // SAFETY: the jar passes what its workspace has handed out.
            unsafe { queue::discard(address as Address, size(bytes)?) };
    }
}

fn at(handle: i64) -> Handle<Buffer> {
    Handle::at(handle as u64)
}

fn size(value: impl Into<i64>) -> Result<usize> {
    let value = value.into();
    usize::try_from(value).map_err(|_| invalid!("expected a size or an offset, but got {value}"))
}

fn hand_out(buffer: Buffer, is_zeroed: bool) -> Result<i64> {
    if is_zeroed {
        zero(&buffer)?;
    }
    Ok(Handle::<Buffer>::new(buffer).key() as i64)
}

/// For a buffer that nothing has used yet.
fn zero(buffer: &Buffer) -> Result<()> {
    // SAFETY: the device side has this length.
    unsafe { queue::fill(buffer.device_address(), 0, buffer.storage.bytes()) }
}

fn element_size(bytes: i32) -> Result<usize> {
    ensure!(bytes <= 8, "no element has {bytes} bytes");
    size(bytes)
}

fn load(buffer: &Buffer, offset: i64, bytes: i32) -> Result<i64> {
    buffer.read(size(offset)?, element_size(bytes)?, Access::Element, |element| {
        let mut word = [0; 8];
        word[..element.len()].copy_from_slice(element);
        Ok(i64::from_le_bytes(word))
    })
}

fn store(buffer: &Buffer, offset: i64, bytes: i32, bits: i64) -> Result<()> {
    buffer.write(size(offset)?, element_size(bytes)?, Access::Element, |start, element| {
        element.copy_from_slice(&bits.to_le_bytes()[start..][..element.len()]);
        Ok(())
    })
}

fn copy(target: &Buffer, source: &Buffer, bytes: usize) -> Result<()> {
    ensure!(!target.storage.is_host_constant(), "a constant cannot be overwritten");
    // In their own type, the elements can be fused with the ops that use them.
    let is_alike = target.dtype == source.dtype && !matches!(source.dtype, DType::Utf8 | DType::Bool);
    let dtype = if is_alike { source.dtype } else { DType::U8 };
    let elements = |buffer: &Buffer| buffer.elements(0, dtype, bytes / dtype.size());
    assign_anywhere(&elements(target)?, &elements(source)?)
}

/// What Java keeps by this count, such as a result that is derived from weights, a replay would not derive again.
fn count_writes(buffer: &Buffer) -> i64 {
    if buffer.storage.is_escaped() || tape::is_running() { -1 } else { buffer.storage.writes() as i64 }
}

/// The number of handles and contexts that share the buffer's memory.
pub fn count_users(buffer: &Buffer) -> i32 {
    let Buffer { storage, .. } = buffer;
    (Arc::strong_count(storage) - address_lookup::count_pins(storage) - storage.count_expression_users()) as i32
}

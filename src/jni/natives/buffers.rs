//! Data buffers. Java calls these dozens of times per op.

use super::handles::count_users;
use crate::array::{Buffer, DType, Storage};
use crate::error::Result;
use crate::jni::address_lookup;
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::jni::pointer::Pointer;

type Data = Handle<Buffer>;

natives! { NATIVES:
    Retry {
        fn allocateDataBuffer(elements: i64, dtype: i32, with_host: bool) -> Data =
            allocate(elements, dtype, with_host);
        fn dbAllocateDataBuffer(elements: i64, dtype: i32, with_host: bool) -> Data =
            allocate(elements, dtype, with_host);
        fn dbCreateView(data: Data, _bytes: i64, offset: i64) -> Data =
            data.with(|data| data.view(offset)).map(Data::new);
        fn dbExpand(data: Data, elements: i64) = expand(data, elements);
        fn dbExpandBuffer(data: Data, elements: i64) = expand(data, elements);
    }
    Exception {
        fn dbCreateExternalDataBuffer(elements: i64, dtype: i32, host: Pointer, device: Pointer) -> Data =
            // SAFETY: ND4J keeps the memory alive for as long as it uses the buffer.
            unsafe { Buffer::borrow(elements, DType::from_code(dtype)?, host.address, device.address) }.map(Data::new);
        fn dbPrimaryBuffer(data: Data) -> Pointer = data.get(Buffer::host_address).map(Pointer::at);
        fn dbSpecialBuffer(data: Data) -> Pointer =
            data.with(|buffer| address_lookup::device_address(data, buffer)).map(Pointer::at);
        fn dbAllocatePrimaryBuffer(data: Data) = data.with(|data| data.storage.ensure_host_side());
        fn dbAllocateSpecialBuffer(data: Data) = data.get(|_always_has_one| ());
        fn dbSetPrimaryBuffer(data: Data, host: Pointer, elements: i64) = data.with(|data| {
            // SAFETY: ND4J keeps the memory alive for as long as it uses the buffer.
            unsafe { data.storage.borrow_host_side(host.address, data.bytes_of(elements)?) }
        });
        fn dbSetSpecialBuffer(data: Data, device: Pointer, elements: i64) =
            // SAFETY: ND4J keeps the memory alive for as long as it uses the buffer.
            data.with(|data| unsafe { data.storage.borrow_device_side(device.address, data.bytes_of(elements)?) });
        fn dbSyncToPrimary(data: Data) = data.with(|data| data.storage.sync_to_host());
        fn dbSyncToSpecial(data: Data) = data.with(|buffer| {
            address_lookup::pin(data, buffer);
            buffer.storage.sync_to_device()
        });
        fn dbTickHostRead(data: Data) = data.get(|data| data.storage.declare_host_fresh());
        fn dbTickHostWrite(data: Data) = data.get(|data| data.storage.note_host_write());
        // Another thread may have written on the host since Java's upload.
        fn dbTickDeviceRead(data: Data) = data.with(|data| data.storage.sync_to_device());
        fn dbTickDeviceWrite(data: Data) = data.with(|data| data.storage.note_device_write());
        fn dbLocality(data: Data) -> i32 = data.get(|data| locality(&data.storage));
        fn dbDeviceId(data: Data) -> i32 = data.get(|data| data.storage.device().id as i32);
        // The memory's address says which device it is on.
        fn dbSetDeviceId(data: Data, _device: i32) = data.get(|_| ());
        fn dbUseCount(data: Data) -> i32 = data.get(count_users);
    }
    Log {
        fn dbClose(data: Data) = data.with(|data| data.storage.close());
        fn deleteDataBuffer(data: Data) = data.delete();
    }
}

fn allocate(elements: i64, dtype: i32, with_host: bool) -> Result<Data> {
    let buffer = Buffer::allocate(elements, DType::from_code(dtype)?)?;
    if with_host {
        buffer.storage.ensure_host_side()?;
    }
    Ok(Data::new(buffer))
}

fn expand(data: Data, elements: i64) -> Result<()> {
    data.with(|data| data.storage.grow(data.bytes_of(elements)?))
}

fn locality(storage: &Storage) -> i32 {
    match (storage.is_host_fresh(), storage.is_device_fresh()) {
        (true, false) => -1,
        (true, true) => 0,
        (false, _) => 1,
    }
}

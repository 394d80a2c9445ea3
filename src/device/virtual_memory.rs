//! The driver's virtual memory calls, which reserve addresses apart from the memory behind them.

use std::ptr::null_mut;

use super::Address;
use crate::cuda::Driver;
use crate::cuda::driver::{
    CUdevice_attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED, CUmemAccess_flags, CUmemAccessDesc,
    CUmemAllocationGranularity_flags, CUmemAllocationHandleType, CUmemAllocationProp,
    CUmemAllocationProp_st__bindgen_ty_1, CUmemAllocationType, CUmemLocation, CUmemLocationType, query,
};
use crate::error::Result;

/// One device's. Every size is a whole number of pages, and every call needs the context to be current.
pub struct VirtualMemory {
    driver: &'static Driver,
    location: CUmemLocation,
    pub page_bytes: usize,
}

impl VirtualMemory {
    /// `None` if the device has none, as under some hypervisors.
    pub(super) fn of(driver: &'static Driver, device: i32) -> Option<Self> {
        let attribute = CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED;
        // SAFETY: the result is written to a live integer.
        query(|value| unsafe { driver.cuDeviceGetAttribute(value, attribute, device) }).ok().filter(|&has| has != 0)?;
        let location = CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: device };
        let smallest = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: the properties outlive the call, and the result is written to a live integer.
        let page =
            query(|bytes| unsafe { driver.cuMemGetAllocationGranularity(bytes, &properties(location), smallest) });
        Some(Self { driver, location, page_bytes: page.ok()? })
    }

    pub fn reserve(&self, bytes: usize) -> Result<Address> {
        // SAFETY: the result is written to a live integer.
        query(|start| unsafe { self.driver.cuMemAddressReserve(start, bytes, 0, 0, 0) })
    }

    /// # Safety
    /// The range must be a whole reservation, with nothing mapped.
    pub unsafe fn free(&self, start: Address, bytes: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.driver.cuMemAddressFree(start, bytes) }
    }

    /// Puts new memory behind a range.
    ///
    /// # Safety
    /// The range must be reserved, and not mapped.
    pub unsafe fn map(&self, start: Address, bytes: usize) -> Result<()> {
        let Self { driver, location, .. } = *self;
        let access = CUmemAccessDesc { location, flags: CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
        // SAFETY: the caller vouches for the range, and the structs outlive the calls.
        unsafe {
            let memory = query(|handle| driver.cuMemCreate(handle, bytes, &properties(location), 0))?;
            let mapped = driver.cuMemMap(start, bytes, 0, memory, 0);
            // From here on the memory lives for as long as it is mapped.
            let released = driver.cuMemRelease(memory);
            mapped?;
            let opened = released.and_then(|()| driver.cuMemSetAccess(start, bytes, &access, 1));
            opened.inspect_err(|_| _ = self.unmap(start, bytes))
        }
    }

    /// # Safety
    /// The range must be that of one call of [`VirtualMemory::map`], and all work on it must have finished.
    pub unsafe fn unmap(&self, start: Address, bytes: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.driver.cuMemUnmap(start, bytes) }
    }
}

fn properties(location: CUmemLocation) -> CUmemAllocationProp {
    CUmemAllocationProp {
        type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        requestedHandleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location,
        win32HandleMetaData: null_mut(),
        allocFlags: CUmemAllocationProp_st__bindgen_ty_1 {
            compressionType: 0,
            gpuDirectRDMACapable: 0,
            usage: 0,
            reserved: [0; 4],
        },
    }
}

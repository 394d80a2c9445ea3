//! `nd4jrs.Gpu`, `nd4jrs.Profiler` and `nd4jrs.DeviceAccess`. Those classes describe each native.

use super::devices::numbered;
use crate::array::{Buffer, DType};
use crate::compute::launch::Launch;
use crate::device::{self, Address};
use crate::ensure;
use crate::error::Result;
use crate::jni::declare::natives;
use crate::jni::handle::Handle;
use crate::ops::perform;
use crate::queue::replay::tape;
use crate::queue::{self, MemoryFigures, profile};

natives! { GPU:
    Exception {
        fn count() -> i32 = Ok(device::all()?.len() as i32);
        fn memory(id: i32) -> Vec<i64> = {
            let MemoryFigures { live, cached, peak, limit, available } = queue::memory_figures(numbered(id)?)?;
            Ok([live, cached, peak, limit, available].map(|bytes| bytes as i64).into())
        };
        fn counter(id: i32, name: String) -> i64 = Ok(numbered(id)?.context.counts.read(&name)? as i64);
        fn resetPeak(id: i32) = queue::reset_peak(numbered(id)?);
        fn synchronize(id: i32) = queue::synchronize(numbered(id)?);
    }
}

natives! { PROFILER:
    Exception {
        fn begin() -> i64 = Ok(profile::start()? as i64);
        fn end(id: i64) -> Vec<u8> = profile::stop(id as u64).map(results);
        fn beginRange(name: Vec<u8>) -> i64 = Ok(profile::begin_range(String::from_utf8_lossy(&name).into())? as i64);
        fn endRange(id: i64) = {
            profile::end_range(id as u64);
            Ok(())
        };
        fn finishWholeRun() = {
            profile::finish_whole_run(true);
            Ok(())
        };
    }
}

natives! { DEVICE_ACCESS:
    Exception {
        fn borrow(handle: i64) -> i64 = Ok(lend(&buffer(handle)?)? as i64);
        fn giveBack(handle: i64) = take_back(&buffer(handle)?);
        fn stream(id: i32) -> i64 = Ok(numbered(id)?.stream.address() as i64);
        fn enter(id: i32) -> i64 = {
            let device = numbered(id)?;
            device.enter().map(|()| device.context.handle.address() as i64)
        };
    }
}

/// The table as text, its rows with a tab between their cells, and the trace. A NUL ends each of the first two.
fn results(report: profile::Report) -> Vec<u8> {
    let mut rows = String::new();
    for (op, totals) in report.rows() {
        let [gpu, host, waiting] = [totals.gpu, totals.host, totals.waiting].map(|time| time.as_nanos());
        rows += &format!("{op}\t{}\t{}\t{}\t{gpu}\t{host}\t{waiting}\n", totals.calls, totals.launches, totals.waits);
    }
    [report.summary().into(), rows.into(), report.into_trace()].join(&0)
}

fn buffer(handle: i64) -> Result<Buffer> {
    Handle::<Buffer>::at(handle as u64).get(Buffer::clone)
}

/// Puts on the stream all that must come before a kernel which may read and write the whole buffer.
fn lend(buffer: &Buffer) -> Result<Address> {
    let storage = &buffer.storage;
    ensure!(!storage.is_host_constant(), "a constant has no device memory: use a dup() of it");
    tape::refuse("lends an array to other CUDA code");
    storage.expose_device_side(true)?;
    declare_update(buffer).inspect_err(|_| storage.end_loan())
}

/// Tells the queue that the whole buffer may change at this place in the stream.
fn declare_update(buffer: &Buffer) -> Result<Address> {
    let declare = || {
        let launch = Launch::new()?;
        let address = launch.update(&buffer.elements(0, DType::U8, buffer.storage.bytes() - buffer.offset)?)?;
        // SAFETY: the call does nothing.
        launch.record(|accesses| unsafe { launch.queue.call_now(accesses, |_| Ok(())) })?;
        Ok(address)
    };
    device::on(buffer.storage.device(), || perform("(external)", declare))
}

fn take_back(buffer: &Buffer) -> Result<()> {
    let storage = &buffer.storage;
    // A read must not overtake the program's kernels.
    let noted = storage.note_device_write().and_then(|()| declare_update(buffer)).map(drop);
    storage.end_loan();
    // Java reads such memory without asking.
    if storage.is_mapped { noted.and(queue::synchronize(storage.device())) } else { noted }
}

//! Streams and events.

use std::ffi::CStr;
use std::sync::Arc;

use super::{Out, call, put};
use crate::machine::Machine;
use crate::status::{Result, Status, require};
use crate::stream::{Args, Event, Stream, Ticket, Work};
use crate::vendor::{Job, STREAM_MAGIC, StreamHead};

const EVENT_DISABLE_TIMING: u32 = 2;

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<usize>, _flags: u32) -> i32 {
    call("cuStreamCreate", |machine| {
        let device = machine.current()?;
        let handle = Box::into_raw(Box::new(StreamHead { magic: STREAM_MAGIC, enqueue })) as usize;
        machine.streams.push(Stream::new(handle, device));
        put(stream, handle)
    })
}

/// A stream here runs only when something waits for it, so priorities change nothing.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreateWithPriority(stream: Out<usize>, flags: u32, _priority: i32) -> i32 {
    cuStreamCreate(stream, flags)
}

unsafe extern "C" fn enqueue(stream: usize, job: &Job) -> i32 {
    // SAFETY: a job has a static name, and arguments of the size that it states.
    let (name, args) = unsafe { (CStr::from_ptr(job.name), Args::copy(job.args, job.args_size)) };
    call(&name.to_string_lossy(), |machine| {
        let stream = machine.stream(stream)?;
        require(machine.streams[stream].device == machine.current()?, Status::INVALID_HANDLE)?;
        machine.enqueue(stream, Work::Vendor { name, run: job.run, spans: job.spans, args });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: usize) -> i32 {
    call("cuStreamSynchronize", |machine| {
        let stream = machine.stream(stream)?;
        machine.streams[stream].require_uncaptured("a wait")?;
        machine.wait(machine.ticket(stream))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) -> i32 {
    call("cuStreamWaitEvent", |machine| {
        let stream = machine.stream(stream)?;
        machine.streams[stream].require_uncaptured("a wait for an event from outside the capture")?;
        if let Some(ticket) = ticket_of(machine, event)? {
            machine.enqueue(stream, Work::Await(ticket));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<usize>, flags: u32) -> i32 {
    call("cuEventCreate", |machine| {
        let (device, handle) = (machine.current()?, machine.new_handle());
        put(event, handle)?;
        machine.events.insert(handle, Event { device, timed: flags & EVENT_DISABLE_TIMING == 0, record: None });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: usize, stream: usize) -> i32 {
    call("cuEventRecord", |machine| {
        let (stream, time) = (machine.stream(stream)?, Arc::default());
        require(find(machine, event)?.device == machine.streams[stream].device, Status::INVALID_HANDLE)?;
        // A driver takes this, but the event can then be neither waited for nor timed.
        machine.streams[stream].require_uncaptured("an event")?;
        machine.enqueue(stream, Work::Stamp(Arc::clone(&time)));
        let ticket = machine.ticket(stream);
        machine.events.entry(event).and_modify(|event| event.record = Some((ticket, time)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: usize) -> i32 {
    call("cuEventQuery", |machine| match ticket_of(machine, event)? {
        None => Ok(()),
        Some(ticket) if machine.has_reached(ticket) => machine.wait(ticket),
        Some(ticket) => {
            // The least progress that lets a polling loop end.
            machine.step(ticket.stream);
            Err(Status::NOT_READY)
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: usize) -> i32 {
    call("cuEventSynchronize", |machine| ticket_of(machine, event)?.map_or(Ok(()), |ticket| machine.wait(ticket)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<f32>, start: usize, end: usize) -> i32 {
    call("cuEventElapsedTime", |machine| {
        let time_of = |event| match find(machine, event)? {
            Event { timed: true, record: Some((_, time)), .. } => time.get().copied().ok_or(Status::NOT_READY),
            _ => Err(Status::INVALID_HANDLE),
        };
        put(milliseconds, time_of(end)?.duration_since(time_of(start)?).as_secs_f32() * 1e3)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: usize) -> i32 {
    call("cuEventDestroy", |machine| {
        machine.current()?;
        machine.events.remove(&event).map(drop).ok_or(Status::INVALID_HANDLE)
    })
}

fn find(machine: &Machine, event: usize) -> Result<&Event> {
    machine.current()?;
    machine.events.get(&event).ok_or(Status::INVALID_HANDLE)
}

/// `None` for an event that was never recorded, which counts as complete.
fn ticket_of(machine: &Machine, event: usize) -> Result<Option<Ticket>> {
    Ok(find(machine, event)?.record.as_ref().map(|&(ticket, _)| ticket))
}

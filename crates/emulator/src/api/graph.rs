//! Graphs: capturing a stream's work, and launching it again. A graph has the arguments and addresses of its capture,
//! which may branch.

use super::{Out, call, put};
use crate::machine::{Loaded, Machine};
use crate::status::{Result, Status, require};
use crate::stream::{Capture, Work};

const CAPTURE_MODE_RELAXED: u32 = 2;
const CAPTURE_ACTIVE: u32 = 1;
const CAPTURE_INVALIDATED: u32 = 2;
const SET_CAPTURE_DEPENDENCIES: u32 = 1;

/// The stricter modes, which also forbid calls that name no stream, are not emulated.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: usize, mode: u32) -> i32 {
    call("cuStreamBeginCapture", |machine| {
        require(stream != 0, Status::STREAM_CAPTURE_UNSUPPORTED)?;
        require(mode == CAPTURE_MODE_RELAXED, Status::INVALID_VALUE)?;
        let stream = machine.stream(stream)?;
        let capture = &mut machine.streams[stream].capture;
        require(capture.is_none(), Status::ILLEGAL_STATE)?;
        *capture = Some(Capture::default());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: usize, graph: Out<usize>) -> i32 {
    call("cuStreamEndCapture", |machine| {
        let (stream, handle) = (machine.stream(stream)?, machine.new_handle());
        let stream = &mut machine.streams[stream];
        let capture = stream.capture.take().ok_or(Status::ILLEGAL_STATE)?;
        require(!capture.is_invalid, Status::STREAM_CAPTURE_INVALIDATED)?;
        machine.graphs.insert(handle, Loaded { device: stream.device, item: capture.in_worst_order() });
        put(graph, handle)
    })
}

/// Adding to the dependencies is not emulated.
///
/// # Safety
/// There must be so many nodes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuStreamUpdateCaptureDependencies(
    stream: usize,
    nodes: *const usize,
    count: usize,
    flags: u32,
) -> i32 {
    call("cuStreamUpdateCaptureDependencies", |machine| {
        let stream = machine.stream(stream)?;
        let capture = machine.streams[stream].capture.as_mut().ok_or(Status::ILLEGAL_STATE)?;
        // SAFETY: passed on to the caller.
        let nodes: Vec<_> = (0..count).map(|index| unsafe { *nodes.add(index) }).collect();
        let are_known = nodes.iter().all(|node| (1..=capture.nodes.len()).contains(node));
        require(are_known && flags == SET_CAPTURE_DEPENDENCIES, Status::INVALID_VALUE)?;
        capture.ends = nodes;
        Ok(())
    })
}

/// Only for a stream that is capturing, and without the capture's number and graph.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamGetCaptureInfo_v2(
    stream: usize,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<usize>,
    nodes: Out<*const usize>,
    count: Out<usize>,
) -> i32 {
    call("cuStreamGetCaptureInfo", |machine| {
        require(id.is_none() && graph.is_none(), Status::INVALID_VALUE)?;
        let stream = machine.stream(stream)?;
        let capture = machine.streams[stream].capture.as_ref().ok_or(Status::ILLEGAL_STATE)?;
        put(status, if capture.is_invalid { CAPTURE_INVALIDATED } else { CAPTURE_ACTIVE })?;
        put(nodes, capture.ends.as_ptr())?;
        put(count, capture.ends.len())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(executable: Out<usize>, graph: usize, flags: u64) -> i32 {
    call("cuGraphInstantiate", |machine| {
        let (current, handle) = (machine.current()?, machine.new_handle());
        let Loaded { device, item } = machine.graphs.get(&graph).ok_or(Status::INVALID_VALUE)?;
        require(*device == current && flags == 0, Status::INVALID_VALUE)?;
        machine.executable_graphs.insert(handle, Loaded { device: current, item: item.clone() });
        put(executable, handle)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: usize, stream: usize) -> i32 {
    call("cuGraphLaunch", |machine| {
        let stream = machine.stream(stream)?;
        machine.streams[stream].require_uncaptured("a graph's launch")?;
        let Loaded { device, item } = machine.executable_graphs.get(&executable).ok_or(Status::INVALID_VALUE)?;
        require(*device == machine.streams[stream].device, Status::INVALID_VALUE)?;
        item.iter().try_for_each(|work| check_allocated(machine, work))?;
        item.clone().into_iter().for_each(|work| machine.enqueue(stream, work));
        Ok(())
    })
}

/// Kernels are checked when they run, but copies and fills only at their call, which was before the capture ended.
fn check_allocated(machine: &Machine, work: &Work) -> Result {
    let check = |start, size| match machine.memory.classify(start, size)? {
        Some(_) => Ok(()),
        None => Err(Status::ILLEGAL_ADDRESS.because(format!("a graph uses {start:#x}, which has been freed"))),
    };
    match *work {
        Work::Copy { target, source, size } => check(target, size).and(check(source, size)),
        Work::Fill { target, size, .. } => check(target, size),
        _ => Ok(()),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: usize) -> i32 {
    call("cuGraphDestroy", |machine| machine.graphs.remove(&graph).map(drop).ok_or(Status::INVALID_VALUE))
}

/// Launches that are queued still run.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(executable: usize) -> i32 {
    call("cuGraphExecDestroy", |machine| {
        machine.current()?;
        machine.executable_graphs.remove(&executable).map(drop).ok_or(Status::INVALID_VALUE)
    })
}

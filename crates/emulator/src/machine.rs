//! The state of the pretended machine, and the running of its queued work.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::declarations::Watch;
use crate::fibers::Fibers;
use crate::kernels::{self, Kernel};
use crate::memcheck::Bounds;
use crate::memory::{AddressSpace, Region, RegionKind};
use crate::pages::Pages;
use crate::settings::Settings;
use crate::status::{Fault, Result, Status, require};
use crate::stream::{Event, Stream, Ticket, Work};
use crate::vendor::Span;

thread_local! {
    /// The device whose context is current.
    pub static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Device {
    pub capability: u32,
    pub has_context: bool,
    pub bytes_used: usize,
    /// The devices whose memory this one's kernels may touch.
    pub peers: Vec<usize>,
    fault: Option<Status>,
}

/// A module, function or graph, which belongs to the context that loaded it.
pub struct Loaded<T> {
    pub device: usize,
    pub item: T,
}

pub struct Machine {
    pub settings: Settings,
    pub initialised: bool,
    pub devices: Vec<Device>,
    pub memory: AddressSpace,
    pub pages: Pages,
    /// Each device's default stream comes first, in the order of the devices.
    pub streams: Vec<Stream>,
    pub events: HashMap<usize, Event>,
    pub graphs: HashMap<usize, Loaded<Vec<Work>>>,
    pub executable_graphs: HashMap<usize, Loaded<Vec<Work>>>,
    pub modules: HashMap<usize, Loaded<String>>,
    pub functions: HashMap<usize, Loaded<&'static Kernel>>,
    /// The shared memory that a function has been allowed, where that was set.
    pub shared_limits: HashMap<usize, u32>,
    pub host_traffic: usize,
    last_handle: usize,
    fibers: Fibers,
}

impl Machine {
    pub fn new(settings: Settings) -> Self {
        Self {
            initialised: false,
            devices: settings
                .capabilities
                .iter()
                .map(|&capability| Device { capability, ..Device::default() })
                .collect(),
            memory: AddressSpace::default(),
            pages: Pages::default(),
            streams: (0..settings.capabilities.len()).map(|device| Stream::new(0, device)).collect(),
            events: HashMap::new(),
            graphs: HashMap::new(),
            executable_graphs: HashMap::new(),
            modules: HashMap::new(),
            functions: HashMap::new(),
            shared_limits: HashMap::new(),
            host_traffic: 0,
            last_handle: 0x1000,
            fibers: Fibers::default(),
            settings,
        }
    }

    /// Handles are never reused, so a stale one is always caught.
    pub fn new_handle(&mut self) -> usize {
        self.last_handle += 1;
        self.last_handle
    }

    /// Checks a device's ordinal.
    pub fn ordinal(&self, device: i32) -> Result<usize> {
        require(self.initialised, Status::NOT_INITIALIZED)?;
        usize::try_from(device).ok().filter(|&device| device < self.devices.len()).ok_or(Status::INVALID_DEVICE)
    }

    /// The device of the calling thread's context, if that is still usable.
    pub fn current(&self) -> Result<usize> {
        require(self.initialised, Status::NOT_INITIALIZED)?;
        let device = CURRENT.get().ok_or(Status::INVALID_CONTEXT)?;
        self.health(device).map(|()| device)
    }

    fn health(&self, device: usize) -> Result {
        self.devices[device].fault.map_or(Ok(()), Err)
    }

    pub fn free_memory(&self, device: usize) -> usize {
        self.settings.memory.saturating_sub(self.settings.held_by_others + self.devices[device].bytes_used)
    }

    /// Fails unless the device can give this much. A spill is only slow on a real machine, so it is announced.
    pub fn check_room(&self, device: usize, bytes: usize) -> Result {
        if bytes > self.free_memory(device) {
            require(self.settings.overcommits && bytes <= self.settings.memory, Status::OUT_OF_MEMORY)?;
            eprintln!("CUDA emulator: {bytes} bytes spilled into the host's memory");
        }
        Ok(())
    }

    /// Takes memory for code, for good.
    pub fn charge_for_code(&mut self) -> Result {
        let (device, bytes) = (self.current()?, self.settings.code_bytes);
        self.check_room(device, bytes)?;
        self.devices[device].bytes_used += bytes;
        Ok(())
    }

    /// The index of a stream. The null handle means the current device's default stream.
    pub fn stream(&self, handle: usize) -> Result<usize> {
        let device = self.current()?;
        if handle == 0 {
            return Ok(device);
        }
        self.streams.iter().position(|stream| stream.handle == handle).ok_or(Status::INVALID_HANDLE)
    }

    /// Without peer access, the driver takes a copy between devices through the host.
    pub fn count_copy(&mut self, ends: (Option<RegionKind>, Option<RegionKind>), bytes: usize) {
        let is_direct = matches!(ends, (Some(RegionKind::Device(to)), Some(RegionKind::Device(from)))
            if to == from || self.devices[from].peers.contains(&to));
        self.host_traffic += if is_direct { 0 } else { bytes };
    }

    pub fn enqueue(&mut self, stream: usize, work: Work) {
        self.streams[stream].push(work);
        while self.streams[stream].is_overfull() {
            self.step(stream);
        }
    }

    /// The moment at which everything now in the stream is done.
    pub fn ticket(&self, stream: usize) -> Ticket {
        Ticket { stream, count: self.streams[stream].queued() }
    }

    pub fn has_reached(&self, ticket: Ticket) -> bool {
        self.streams[ticket.stream].started() >= ticket.count
    }

    /// Runs the work before a ticket, and no more.
    pub fn wait(&mut self, ticket: Ticket) -> Result {
        while !self.has_reached(ticket) {
            self.step(ticket.stream);
        }
        self.health(self.streams[ticket.stream].device)
    }

    /// Frees or unpins a region. Like the driver, it first waits for all work, which may still use the region.
    pub fn release(&mut self, region: Region) -> Result {
        let device = self.current()?;
        for stream in 0..self.streams.len() {
            // Another device's fault is for that device's calls to report.
            _ = self.wait(self.ticket(stream));
        }
        if let Err(fault) = region.check_red_zones() {
            self.ruin(device, c"an earlier kernel", fault);
        }
        self.health(device)?;
        if let RegionKind::Device(owner) = region.kind {
            self.devices[owner].bytes_used -= region.size;
        }
        self.memory.release(region.start)
    }

    /// Runs a stream's oldest piece of work, or drops it if the device has faulted.
    pub fn step(&mut self, stream: usize) {
        let device = self.streams[stream].device;
        let Some(mut work) = self.streams[stream].pop().filter(|_| self.health(device).is_ok()) else { return };
        let is_reachable = |(start, size)| self.pages.check(start, size);
        if let Err(fault) = work.spans().into_iter().try_for_each(is_reachable).and(self.resolve_aliases(&mut work)) {
            return self.ruin(device, c"queued work", fault);
        }
        match work {
            Work::Launch { kernel, grid, block, args, accesses } => {
                kernels::CAPABILITY.store(self.devices[device].capability, Relaxed);
                // Only the allocations that the arguments point into are checked. The rest are when they are freed.
                // Padding in them can look like an address, so a declaration is believed first.
                let declared = accesses.iter().map(|access| access.start);
                let addresses = declared.chain(args.words().filter(|_| accesses.is_empty()));
                let regions: Vec<_> = addresses.filter_map(|address| self.memory.around(address)).collect();
                let outcome = regions
                    .iter()
                    .try_for_each(|region| self.check_reach(device, region.kind))
                    .and_then(|()| Watch::start(&self.memory, &accesses))
                    .and_then(|watch| {
                        let bounds = Bounds { memory: &self.memory, accesses: &accesses, arguments: args.range() };
                        // SAFETY: the arguments are the kernel's own. One that strays is what the checks are for.
                        bounds.enforce(|| unsafe {
                            self.fibers.run(kernel, grid, block, args.as_ptr(), self.settings.is_reversed)
                        })?;
                        regions.iter().try_for_each(Region::check_red_zones)?;
                        watch.check()
                    });
                outcome.unwrap_or_else(|fault| self.ruin(device, kernel.symbol.name(), fault));
            }
            Work::Vendor { name, run, spans, args } => {
                match spans.iter().try_for_each(|span| self.check_span(device, span)) {
                    // SAFETY: the arguments are the job's own, and all that it touches is in bounds.
                    Ok(()) => unsafe { run(args.as_ptr()) },
                    Err(fault) => self.ruin(device, name, fault),
                }
            }
            // SAFETY: the ranges were checked at the call, and no region is released while work is queued.
            Work::Copy { target, source, size } => unsafe { ptr::copy(source as *const u8, target as _, size) },
            // SAFETY: as for a copy.
            Work::Upload { target, bytes } => unsafe { ptr::copy(bytes.as_ptr(), target as _, bytes.len()) },
            // SAFETY: as for a copy.
            Work::Fill { target, value, size } => unsafe { ptr::write_bytes(target as *mut u8, value, size) },
            Work::Await(ticket) => _ = self.wait(ticket),
            Work::Stamp(time) => _ = time.set(Instant::now()),
        }
    }

    /// Where registered memory has an alias, a kernel must be given that. It then runs on the host's own addresses.
    fn resolve_aliases(&self, work: &mut Work) -> std::result::Result<(), Fault> {
        let (Work::Launch { args, accesses, .. }, true) = (work, self.settings.aliases_host_memory) else {
            return Ok(());
        };
        for access in accesses {
            if self.memory.around(access.start).is_some_and(|region| region.kind == RegionKind::Registered) {
                let reason = format!("{:#x} is the host's address of registered memory, not the GPU's", access.start);
                return Err(Fault { status: Status::ILLEGAL_ADDRESS, reason });
            }
            let start = self.memory.resolve(access.start);
            (access.start, access.end) = (start, start + (access.end - access.start));
        }
        args.replace_words(|word| self.memory.resolve(word));
        Ok(())
    }

    fn check_reach(&self, device: usize, kind: RegionKind) -> std::result::Result<(), Fault> {
        match kind {
            RegionKind::Device(owner) if owner != device && !self.devices[device].peers.contains(&owner) => {
                let reason = format!("an argument is in the memory of device {owner}, and peer access is not enabled");
                Err(Fault { status: Status::ILLEGAL_ADDRESS, reason })
            }
            _ => Ok(()),
        }
    }

    fn check_span(&self, device: usize, &Span { start, size }: &Span) -> std::result::Result<(), Fault> {
        if size == 0 {
            return Ok(());
        }
        let Ok(Some(kind)) = self.memory.classify(start, size) else {
            let reason = format!("the {size} bytes at {start:#x} are not within one allocation");
            return Err(Fault { status: Status::ILLEGAL_ADDRESS, reason });
        };
        self.check_reach(device, kind)
    }

    fn ruin(&mut self, device: usize, culprit: &CStr, Fault { status, reason }: Fault) {
        let report = || status.because(format!("fault on device {device} in {}: {reason}", culprit.to_string_lossy()));
        self.devices[device].fault.get_or_insert_with(report);
    }
}

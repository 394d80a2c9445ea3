//! Gives the driver a run of launches as one CUDA graph.
//!
//! On an H100 a launch costs the host 2.8 us, and a graph 1.4 us and under 1 us for each kernel. The GPU also goes from
//! one kernel to the next a microsecond sooner. A graph here is a plain chain whose nodes are set anew for each run, so
//! the work need not repeat: any kernels can use any chain of their number.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Access;
use crate::cuda::driver::{CuGraphExec, CuGraphNode, CuStream, query};
use crate::device::counters::Counter;
use crate::device::{ArgumentBytes, Context, KernelCall};
use crate::error::Result;

const LENGTHS: std::ops::RangeInclusive<usize> = 2..=32;
/// Chains of one length take turns, so that the one being set is seldom one that the GPU has yet to run.
const CHAINS_PER_LENGTH: usize = 4;

pub(super) type Link<'a> = (KernelCall, &'a ArgumentBytes, &'a [Access]);

/// It is never destroyed, and nor is the graph that its nodes belong to.
struct Chain {
    executable: CuGraphExec,
    nodes: Vec<CuGraphNode>,
}

pub(super) struct Chains {
    by_length: FxHashMap<usize, VecDeque<Chain>>,
    is_enabled: bool,
}

impl Chains {
    pub fn new(is_enabled: bool) -> Self {
        Self { by_length: FxHashMap::default(), is_enabled }
    }

    /// Returns whether it launched them. If not, none has run, and the caller launches them one by one, which also
    /// shows whose fault a failure was.
    ///
    /// # Safety
    /// As for [`KernelCall::launch`], for each.
    pub unsafe fn launch(&mut self, context: &Context, stream: CuStream, links: &[Link]) -> bool {
        if !self.is_enabled || !LENGTHS.contains(&links.len()) {
            return false;
        }
        // SAFETY: passed on to the caller.
        match unsafe { self.try_launch(context, stream, links) } {
            Ok(()) => Counter::Chains.add(),
            Err(error) => {
                tracing::debug!(%error, "launches no longer go as graphs");
                self.is_enabled = false;
            }
        }
        self.is_enabled
    }

    unsafe fn try_launch(&mut self, context: &Context, stream: CuStream, links: &[Link]) -> Result<()> {
        let chains = self.by_length.entry(links.len()).or_default();
        // SAFETY: the handles are never destroyed, and the caller vouches for the links.
        unsafe {
            if chains.len() < CHAINS_PER_LENGTH {
                chains.push_front(Chain::of(context, links)?);
            } else {
                chains[0].set(context, links)?;
            }
            let executable = chains[0].executable;
            chains.rotate_left(1);
            context.driver.cuGraphLaunch(executable, stream)
        }
    }
}

impl Chain {
    unsafe fn of(context: &Context, links: &[Link]) -> Result<Self> {
        let (driver, mut nodes) = (context.driver, Vec::<CuGraphNode>::new());
        // SAFETY: the results are written to live handles, and the driver copies the parameters.
        unsafe {
            let graph = query(|graph| driver.cuGraphCreate(graph, 0))?;
            for &(kernel, arguments, accesses) in links {
                let before = &nodes[nodes.len().saturating_sub(1)..];
                let node = kernel.as_node(arguments, accesses, |parameters| {
                    query(|node| driver.cuGraphAddKernelNode(node, graph, before.as_ptr(), before.len(), parameters))
                })?;
                nodes.push(node);
            }
            Ok(Self { executable: query(|executable| driver.cuGraphInstantiate(executable, graph, 0))?, nodes })
        }
    }

    /// Launches that are queued keep what they had.
    unsafe fn set(&self, context: &Context, links: &[Link]) -> Result<()> {
        self.nodes.iter().zip(links).try_for_each(|(&node, &(kernel, arguments, accesses))| {
            // SAFETY: the node is this chain's, and the driver copies the parameters.
            kernel.as_node(arguments, accesses, |parameters| unsafe {
                context.driver.cuGraphExecKernelNodeSetParams(self.executable, node, parameters)
            })
        })
    }
}

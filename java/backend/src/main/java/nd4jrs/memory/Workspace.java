package nd4jrs.memory;

import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.Scope;
import nd4jrs.buffer.ScopedHandles;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.jita.allocator.pointers.CudaPointer;
import org.nd4j.jita.workspace.CudaWorkspace;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.nd4j.linalg.api.memory.enums.MemoryKind;
import org.nd4j.linalg.api.memory.enums.ResetPolicy;
import org.nd4j.linalg.api.memory.enums.SpillPolicy;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ProfilingMode;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.profiler.OpProfiler;
import org.nd4j.linalg.profiler.ProfilerConfig;

/**
 * A workspace that tells the library when its values die, and that survives running out of memory.
 *
 * <p>When the scope of a {@code BLOCK_LEFT} workspace really closes, all that it handed out is dead. The library then
 * drops the work that only those values needed, so reading one of them throws. Cyclic workspaces are read after they
 * close, and so is any workspace of a program that has turned scope panic off. Those keep their values.
 *
 * <p>A large block that such a workspace has learnt to need is <em>paged</em>: the library reserves its addresses, and
 * maps memory only where work touches them. So values that it drops cost no memory.
 */
final class Workspace extends CudaWorkspace implements Scope {
    /** A smaller block is not worth the driver's calls. */
    private static final long MIN_PAGED_BYTES = 16 << 20;
    /** Until a scope has spilled this much, its spills come from the cache. */
    private static final long MAX_UNPAGED_SPILLS = 256 << 20;

    private final ScopedHandles handles = new ScopedHandles(this);
    private volatile long epoch;
    private long failuresOnEntry;
    /** Whether running out of memory may have cost it the cycle in which it was to learn its size. */
    private boolean mustRelearn;
    /** The smallest demand for which no block could be had. Such a demand is served by spilling. */
    private long refusedDemand = Long.MAX_VALUE;

    Workspace(WorkspaceConfiguration configuration, String id) {
        super(configuration, id);
    }

    Workspace(WorkspaceConfiguration configuration, String id, int device) {
        super(configuration, id, device);
    }

    /** The bytes are dead until they are written again. */
    private static native void discard(long address, long bytes);

    /** Returns the address of a paged block, or 0 if the device has none to give. */
    private static native long reserve(long bytes);

    /** Counts the times that work on a paged block found no memory. */
    private static native long pagingFailures();

    private static long failures() {
        return Buffers.allocationFailures() + pagingFailures();
    }

    /** The constructor calls this, before this class's fields are set. */
    @Override
    protected void init() {
        boolean mayPage = workspaceConfiguration.getPolicyReset() == ResetPolicy.BLOCK_LEFT
                && workspaceConfiguration.getPolicyLearning() != LearningPolicy.NONE
                && workspaceConfiguration.getPolicySpill() != SpillPolicy.FAIL
                && workspaceConfiguration.getInitialSize() == 0;
        if (mayPage && !(memoryManager instanceof PagingSource)) {
            memoryManager = new PagingSource();
        }
        super.init();
    }

    /** Whether the next allocation is the block, or one of many spills from which the block is about to be sized. */
    private boolean wantsPages() {
        if (currentSize.get() > 0 && workspace.getDevicePointer() == null) {
            return true;
        }
        boolean isAboutToLearn = currentSize.get() == 0
                ? workspaceConfiguration.getPolicyLearning() == LearningPolicy.FIRST_LOOP
                : workspaceConfiguration.getPolicySpill() == SpillPolicy.REALLOCATE;
        return isAboutToLearn && workspaceConfiguration.getMaxSize() == 0 && refusedDemand == Long.MAX_VALUE
                && spilledAllocationsSize.get() > MAX_UNPAGED_SPILLS;
    }

    @Override
    public long epoch() {
        return epoch;
    }

    @Override
    public ScopedHandles handles() {
        return handles;
    }

    @Override
    public MemoryWorkspace notifyScopeEntered() {
        if (!isOpen.get()) {
            failuresOnEntry = failures();
        }
        return super.notifyScopeEntered();
    }

    /** The stock method counts an allocation that fails towards the size that it learns. */
    @Override
    public PagedPointer alloc(long bytes, MemoryKind kind, DataType type, boolean isZeroed) {
        long allocated = cycleAllocations.get();
        try {
            return super.alloc(bytes, kind, type, isZeroed);
        } catch (RuntimeException e) {
            cycleAllocations.set(allocated);
            throw e;
        }
    }

    @Override
    public void close() {
        boolean isFinal = !isBorrowed.get() && tagScope.get() == 0;
        if (!isFinal || workspaceConfiguration.getPolicyReset() != ResetPolicy.BLOCK_LEFT) {
            if (isFinal) {
                handles.leaveToCollector();
            }
            super.close();
            return;
        }
        discardValues();
        if (failures() != failuresOnEntry) {
            // A step that did not fit says nothing of the next one.
            cycleAllocations.set(0);
            clearExternalAllocations();
            mustRelearn = true;
        }
        super.close();
        if (mustRelearn && maxCycle.get() > 0) {
            relearn();
        }
    }

    private void discardValues() {
        if (isScopePanicOn()) {
            endEpoch();
            Pointer block = workspace.getDevicePointer();
            if (block != null && deviceOffset.get() > 0) {
                discard(block.address(), deviceOffset.get());
            }
        } else {
            handles.leaveToCollector();
        }
    }

    private void endEpoch() {
        epoch++;
        handles.delete();
    }

    private void relearn() {
        mustRelearn = false;
        if (currentSize.get() == 0 && workspaceConfiguration.getPolicyLearning() != LearningPolicy.NONE) {
            initializeWorkspace();
        }
    }

    /** If the block does not fit, the stock method leaves the workspace with a size and no memory. */
    @Override
    public void initializeWorkspace() {
        long demand = maxCycle.get();
        if (demand >= refusedDemand) {
            forgetDemand();
            return;
        }
        try {
            super.initializeWorkspace();
        } catch (RuntimeException e) {
            super.destroyWorkspace(false);
            isInit.set(false);
            isOver.set(false);
            initialBlockSize.set(0);
            refusedDemand = demand;
            forgetDemand();
            if (workspaceConfiguration.getPolicySpill() == SpillPolicy.FAIL) {
                throw e;
            }
        }
    }

    private void forgetDemand() {
        maxCycle.set(0);
        mustRelearn = true;
    }

    @Override
    public synchronized void destroyWorkspace(boolean withSpills) {
        if (withSpills && isScopePanicOn()) {
            endEpoch();
        }
        super.destroyWorkspace(withSpills);
    }

    private static boolean isScopePanicOn() {
        ProfilerConfig config = OpProfiler.getInstance().getConfig();
        return config != null && config.isCheckWorkspaces() && profilingMode() != ProfilingMode.DISABLED;
    }

    @SuppressWarnings("deprecation") // Programs still turn scope panic off with this.
    private static ProfilingMode profilingMode() {
        return Nd4j.getExecutioner().getProfilingMode();
    }

    /** Where the stock workspace gets its block and its spills. */
    private final class PagingSource extends MemoryManager {
        @Override
        public Pointer allocate(long bytes, MemoryKind kind, boolean isZeroed) {
            boolean isPaged = kind == MemoryKind.DEVICE && bytes >= MIN_PAGED_BYTES && !isZeroed && wantsPages();
            long address = isPaged ? reserve(bytes) : 0;
            return address == 0 ? Nd4j.getMemoryManager().allocate(bytes, kind, isZeroed) : new CudaPointer(address);
        }
    }
}

package nd4jrs.memory;

import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.Scope;
import org.bytedeco.javacpp.Pointer;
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
 */
final class Workspace extends CudaWorkspace implements Scope {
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

    @Override
    public long epoch() {
        return epoch;
    }

    @Override
    public MemoryWorkspace notifyScopeEntered() {
        if (!isOpen.get()) {
            failuresOnEntry = Buffers.allocationFailures();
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
            super.close();
            return;
        }
        discardValues();
        if (Buffers.allocationFailures() != failuresOnEntry) {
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
            epoch++;
            Pointer block = workspace.getDevicePointer();
            if (block != null && deviceOffset.get() > 0) {
                discard(block.address(), deviceOffset.get());
            }
        }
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
            epoch++;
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
}

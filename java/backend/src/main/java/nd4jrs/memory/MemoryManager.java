package nd4jrs.memory;

import nd4jrs.Native;
import nd4jrs.buffer.Buffers;
import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.jita.memory.CudaMemoryManager;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.memory.enums.MemoryKind;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.compression.CompressedDataBuffer;
import org.nd4j.linalg.factory.Nd4j;

/** ND4J's CUDA memory manager, with copies by handle, a {@code memset} that writes, and true figures. */
public class MemoryManager extends CudaMemoryManager {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public MemoryManager() {}

    @Override
    public Pointer allocate(long bytes, MemoryKind kind, boolean isZeroed) {
        try {
            return super.allocate(bytes, kind, isZeroed);
        } catch (RuntimeException e) {
            Buffers.noteAllocationFailure();
            throw e;
        }
    }

    @Override
    public void memcpy(DataBuffer target, DataBuffer source) {
        boolean isTargetCompressed = target instanceof CompressedDataBuffer;
        boolean isSourceCompressed = source instanceof CompressedDataBuffer;
        if (!isTargetCompressed && !isSourceCompressed) {
            Buffers.copy(target, source);
        } else if (isTargetCompressed) {
            super.memcpy(target, source);
        } else {
            long bytes = source.length() * source.getElementSize();
            Buffers.fill(target, new BytePointer(source.addressPointer()).capacity(bytes).asByteBuffer());
        }
        Reachability.fence(target);
        Reachability.fence(source);
    }

    @Override
    public void memset(INDArray array) {
        if (!array.isEmpty()) {
            array.assign(0);
        }
    }

    @Override
    public synchronized void purgeCaches() {
        Nd4j.getShapeInfoProvider().purgeCache();
        Nd4j.getExecutioner().getTADManager().purgeBuffers();
        Native.emptyCache();
    }

    /** The stock figure counts workspaces alone. */
    @Override
    public long allocatedMemory(Integer device) {
        return Nd4j.getEnvironment().getDeviceCouner(device);
    }
}

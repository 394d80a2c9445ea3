package nd4jrs;

import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.jcublas.buffer.CudaByteDataBuffer;
import org.nd4j.linalg.jcublas.buffer.CudaFloatDataBuffer;
import org.nd4j.linalg.jcublas.buffer.factory.CudaDataBufferFactory;

/** The stock factory, with buffers that take Java's arrays faster, or more exactly: see {@link HalfBuffers}. */
public class BufferFactory extends CudaDataBufferFactory {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public BufferFactory() {}

    @Override
    public DataBuffer create(DataType type, long length, boolean initialize) {
        switch (type) {
            case FLOAT:
                return new Floats(length, initialize);
            case HALF:
                return new HalfBuffers.Half(length, initialize);
            case BFLOAT16:
                return new HalfBuffers.Bfloat16(length, initialize);
            case BYTE:
                return new Bytes(length, initialize);
            default:
                return super.create(type, length, initialize);
        }
    }

    @Override
    public DataBuffer create(DataType type, long length, boolean initialize, MemoryWorkspace workspace) {
        if (workspace == null) {
            return create(type, length, initialize);
        }
        switch (type) {
            case FLOAT:
                return new Floats(length, initialize, workspace);
            case HALF:
                return new HalfBuffers.Half(length, initialize, workspace);
            case BFLOAT16:
                return new HalfBuffers.Bfloat16(length, initialize, workspace);
            case BYTE:
                return new Bytes(length, initialize, workspace);
            default:
                return super.create(type, length, initialize, workspace);
        }
    }

    private static native void upload(long buffer, float[] values, int length);

    /** A stock one first copies all of a batch to fresh native memory, and leaves that to the garbage collector. */
    private static final class Floats extends CudaFloatDataBuffer {
        private static final long serialVersionUID = 1;

        Floats(long length, boolean initialize) {
            super(length, initialize);
        }

        Floats(long length, boolean initialize, MemoryWorkspace workspace) {
            super(length, initialize, workspace);
        }

        @Override
        public void setData(float[] data) {
            // With a host side, the stock code fills that too.
            if (data.length != length() || isConstant() || getAllocationPoint().getHostPointer() != null) {
                super.setData(data);
                return;
            }
            upload(getOpaqueDataBuffer().address(), data, data.length);
            Reachability.fence(this);
        }
    }

    /** A stock one waits for the GPU and then makes several native calls for each byte. Word2Vec fills many. */
    private static final class Bytes extends CudaByteDataBuffer {
        private static final long serialVersionUID = 1;

        Bytes(long length, boolean initialize) {
            super(length, initialize);
        }

        Bytes(long length, boolean initialize, MemoryWorkspace workspace) {
            super(length, initialize, workspace);
        }

        @Override
        public void setData(byte[] data) {
            if (data.length == 0 || data.length != length()) {
                super.setData(data);
                return;
            }
            // The library has staged the source by the time the copy returns.
            try (BytePointer source = new BytePointer(data)) {
                AtomicAllocator.getInstance().memcpyAsync(this, source, data.length, 0);
            }
        }
    }
}

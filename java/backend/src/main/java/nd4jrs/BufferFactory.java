package nd4jrs;

import org.bytedeco.javacpp.BytePointer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.jcublas.buffer.CudaByteDataBuffer;
import org.nd4j.linalg.jcublas.buffer.factory.CudaDataBufferFactory;

/**
 * The stock factory, with INT8 buffers that take a Java array in one copy. A stock one waits for the GPU and then makes
 * several native calls for each byte, and Word2Vec fills one with thousands of codes for every batch.
 * Its buffers of 16-bit floats are {@link HalfBuffers}.
 */
public class BufferFactory extends CudaDataBufferFactory {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public BufferFactory() {}

    @Override
    public DataBuffer create(DataType type, long length, boolean initialize) {
        if (type == DataType.FLOAT16) {
            return new HalfBuffers.Half(length, initialize);
        }
        if (type == DataType.BFLOAT16) {
            return new HalfBuffers.Bfloat16(length, initialize);
        }
        return type == DataType.INT8 ? new Bytes(length, initialize) : super.create(type, length, initialize);
    }

    @Override
    public DataBuffer create(DataType type, long length, boolean initialize, MemoryWorkspace workspace) {
        if (type == DataType.FLOAT16 && workspace != null) {
            return new HalfBuffers.Half(length, initialize, workspace);
        }
        if (type == DataType.BFLOAT16 && workspace != null) {
            return new HalfBuffers.Bfloat16(length, initialize, workspace);
        }
        boolean isOurs = type == DataType.INT8 && workspace != null;
        return isOurs ? new Bytes(length, initialize, workspace) : super.create(type, length, initialize, workspace);
    }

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

package nd4jrs;

import java.util.function.IntUnaryOperator;
import org.bytedeco.javacpp.ShortPointer;
import org.bytedeco.javacpp.indexer.Bfloat16Indexer;
import org.bytedeco.javacpp.indexer.HalfIndexer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.jcublas.buffer.CudaBfloat16DataBuffer;
import org.nd4j.linalg.jcublas.buffer.CudaHalfDataBuffer;

/** Buffers of 16-bit floats that convert Java's numbers, scalar operands included, as the CPU backend does. */
final class HalfBuffers {
    private HalfBuffers() {}

    private static void upload(DataBuffer target, int length, IntUnaryOperator bitsAt) {
        if (length == 0) {
            return;
        }
        short[] bits = new short[length];
        for (int i = 0; i < length; i++) {
            bits[i] = (short) bitsAt.applyAsInt(i);
        }
        // The library has staged the source by the time the copy returns.
        try (ShortPointer source = new ShortPointer(bits)) {
            AtomicAllocator.getInstance().memcpyAsync(target, source, (long) length * Short.BYTES, 0);
        }
    }

    /** The stock one turns values below 2^-15, such as batch normalisation's epsilon, into large ones. */
    static final class Half extends CudaHalfDataBuffer {
        private static final long serialVersionUID = 1;

        Half(long length, boolean initialize) {
            super(length, initialize);
        }

        Half(long length, boolean initialize, MemoryWorkspace workspace) {
            super(length, initialize, workspace);
        }

        @Override
        public void setData(float[] data) {
            upload(this, data.length, i -> HalfIndexer.fromFloat(data[i]));
        }

        @Override
        public void setData(double[] data) {
            upload(this, data.length, i -> HalfIndexer.fromFloat((float) data[i]));
        }
    }

    /** The stock one casts each value to {@code short} first, so 2.5 becomes 2. */
    static final class Bfloat16 extends CudaBfloat16DataBuffer {
        private static final long serialVersionUID = 1;

        Bfloat16(long length, boolean initialize) {
            super(length, initialize);
        }

        Bfloat16(long length, boolean initialize, MemoryWorkspace workspace) {
            super(length, initialize, workspace);
        }

        @Override
        public void setData(float[] data) {
            upload(this, data.length, i -> Bfloat16Indexer.fromFloat(data[i]));
        }

        @Override
        public void setData(double[] data) {
            upload(this, data.length, i -> Bfloat16Indexer.fromFloat((float) data[i]));
        }

        @Override
        public void setData(int[] data) {
            upload(this, data.length, i -> Bfloat16Indexer.fromFloat(data[i]));
        }

        @Override
        public void setData(long[] data) {
            upload(this, data.length, i -> Bfloat16Indexer.fromFloat(data[i]));
        }
    }
}

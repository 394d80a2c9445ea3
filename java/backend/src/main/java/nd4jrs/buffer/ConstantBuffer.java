package nd4jrs.buffer;

import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;

/**
 * A shape info or a table of offsets. These live on the host for good, so reading one needs no native call. The stock
 * buffer makes four for each element.
 */
public final class ConstantBuffer extends CudaLongDataBuffer {
    private static final long serialVersionUID = 1;

    private ConstantBuffer(Pointer memory, long length) {
        super(memory, memory, length);
    }

    /** The same constant as a stock buffer holds. */
    public static DataBuffer of(DataBuffer stock) {
        return new ConstantBuffer(stock.pointer(), stock.length());
    }

    @Override
    public long getLong(long index) {
        return getLongUnsynced(index);
    }

    @Override
    public int getInt(long index) {
        return getIntUnsynced(index);
    }

    @Override
    public long[] asLong() {
        long[] values = new long[Math.toIntExact(length)];
        for (int i = 0; i < values.length; i++) {
            values[i] = getLong(i);
        }
        return values;
    }

    @Override
    public void lazyAllocateHostPointer() {}
}

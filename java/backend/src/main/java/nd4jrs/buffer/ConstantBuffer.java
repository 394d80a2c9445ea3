package nd4jrs.buffer;

import java.nio.ByteBuffer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;

/**
 * A shape info or a table of offsets. These live on the host, so reading one needs no native call. The stock
 * buffer makes four for each element.
 */
public final class ConstantBuffer extends CudaLongDataBuffer {
    private static final long serialVersionUID = 1;

    /** Made on first use, by a native call. Threads only duplicate it. */
    private transient volatile ByteBuffer bytes;

    private ConstantBuffer(Pointer memory, long length) {
        super(memory, memory, length);
    }

    /** Takes over the constant that a stock buffer holds. It is freed once the result has been collected. */
    public static DataBuffer of(DataBuffer stock) {
        ConstantBuffer buffer = new ConstantBuffer(stock.pointer(), stock.length());
        // ND4J never deletes the handle of such a buffer, and the library keeps a table for as long as one has it.
        long[] handles = {Buffers.handleOf(stock), Buffers.handleOf(buffer)};
        Reclaimer.runAfter(buffer, () -> Handle.delete(handles, handles.length));
        return buffer;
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
    protected ByteBuffer wrappedBuffer() {
        if (bytes == null) {
            bytes = super.wrappedBuffer();
        }
        return bytes.duplicate().order(bytes.order());
    }

    @Override
    public void lazyAllocateHostPointer() {}
}

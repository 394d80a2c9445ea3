package nd4jrs.buffer;

import java.util.function.IntToLongFunction;
import java.util.function.LongSupplier;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/**
 * The few elements of a buffer that has no memory yet.
 *
 * <p>ND4J makes an array for the scalar and for the axes of every op that has them. The executioner passes those by
 * value, so most never need memory, a native handle or a place in the {@link Reclaimer}. Any other use gives the buffer
 * its memory for good.
 */
final class Literal {
    static final int MAX_LENGTH = 4;

    final DataType type;
    final int length;
    /** Null until they are set. They never change. */
    final long[] bits;
    private final int device;

    /** For this thread's device. */
    Literal(DataType type, int length) {
        this(type, length, null, library().getDevice());
    }

    private Literal(DataType type, int length, long[] bits, int device) {
        this.type = type;
        this.length = length;
        this.bits = bits;
        this.device = device;
    }

    Literal with(IntToLongFunction bitsAt) {
        long[] values = new long[length];
        for (int i = 0; i < length; i++) {
            values[i] = bitsAt.applyAsLong(i);
        }
        return new Literal(type, length, values, device);
    }

    /** Allocates where the buffer was made, whichever thread is the first to need it. */
    long onItsDevice(LongSupplier allocation) {
        int own = library().getDevice();
        if (own == device) {
            return allocation.getAsLong();
        }
        library().setDevice(device);
        try {
            return allocation.getAsLong();
        } finally {
            library().setDevice(own);
        }
    }

    void writeTo(Handle memory) {
        if (bits != null) {
            byte[] bytes = Chunks.encode(bits, type.width());
            memory.write(0, bytes, bytes.length, 1);
        }
    }

    private static NativeOps library() {
        return NativeOpsHolder.getInstance().getDeviceNativeOps();
    }
}

package nd4jrs.buffer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;

/** What the rest of the jar does with a buffer. It may be a stock one, as programs can construct those. */
public final class Buffers {
    private Buffers() {}

    /** The handle of the buffer's memory. The caller keeps the buffer reachable while it uses that. */
    public static long handleOf(DataBuffer buffer) {
        if (buffer instanceof HandleBuffer) {
            return ((HandleBuffer) buffer).handle().address();
        } else if (buffer instanceof BaseCudaDataBuffer) {
            return ((BaseCudaDataBuffer) buffer).getOpaqueDataBuffer().address();
        }
        throw new IllegalArgumentException("a buffer of type " + buffer.dataType() + " is not in device memory");
    }

    /** Whether it is one of the jar's buffers, is open, and passes ND4J's checks of its workspace. It may be null. */
    public static boolean isInUse(DataBuffer buffer) {
        return buffer instanceof HandleBuffer && ((HandleBuffer) buffer).isInUse();
    }

    /** How many bytes after its {@link #handleOf handle} the buffer starts. */
    public static long offsetOf(DataBuffer buffer) {
        return buffer instanceof HandleBuffer ? buffer.offset() * buffer.getElementSize() : 0;
    }

    /** The bits of each element, if the buffer is a {@link Literal}, and otherwise null. Do not change them. */
    public static long[] literalBits(DataBuffer buffer) {
        return buffer instanceof HandleBuffer ? ((HandleBuffer) buffer).literalBits() : null;
    }

    /** Copies the source's bytes to the start of the target, on whichever devices they are. */
    public static void copy(DataBuffer target, DataBuffer source) {
        long bytes = source.length() * source.getElementSize();
        if (bytes > target.length() * target.getElementSize()) {
            throw new IllegalArgumentException("cannot copy " + source.length() + " elements of " + source.dataType()
                    + " to " + target.length() + " of " + target.dataType());
        }
        Handle.copy(handleOf(target), offsetOf(target), handleOf(source), offsetOf(source), bytes);
        Reachability.fence(target);
        Reachability.fence(source);
    }

    /** Replaces all elements with bytes in the machine's order. */
    public static void fill(DataBuffer target, ByteBuffer source) {
        if (source.remaining() != target.length() * target.getElementSize()) {
            throw new IllegalArgumentException(source.remaining() + " bytes are not " + target.length()
                    + " elements of " + target.dataType());
        }
        DeviceBuffer staged = new DeviceBuffer(target.dataType(), target.length(), false, null);
        Chunks.read(staged, source::get, ByteOrder.nativeOrder());
        copy(target, staged);
        staged.close();
    }

    /** Brings the host side of a buffer of strings up to date. The stock class reads there without asking. */
    public static void refreshStrings(DataBuffer strings) {
        BaseCudaDataBuffer buffer = (BaseCudaDataBuffer) strings;
        buffer.lazyAllocateHostPointer();
        buffer.syncToPrimary();
    }

    /** A number that stays the same only while the values do. It is negative if that cannot be told. */
    public static long version(DataBuffer buffer) {
        if (buffer.wasClosed() || buffer instanceof HandleBuffer && ((HandleBuffer) buffer).isDiscarded()) {
            return -1;
        }
        long version = Handle.countWrites(handleOf(buffer));
        Reachability.fence(buffer);
        return version;
    }

    /** More than one if other buffers may share this one's memory. */
    public static int useCount(DataBuffer buffer) {
        if (buffer instanceof HandleBuffer && ((HandleBuffer) buffer).hasHadViews()) {
            return 2;
        }
        int count = Handle.countUsers(handleOf(buffer));
        Reachability.fence(buffer);
        return count;
    }

    /** Counts the allocations, on any thread, that found no memory. */
    public static long allocationFailures() {
        return Handle.FAILURES.get();
    }

    /** Adds one to {@link #allocationFailures}. */
    public static void noteAllocationFailure() {
        Handle.FAILURES.incrementAndGet();
    }
}

package nd4jrs.buffer;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToLongFunction;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueDataBuffer;

/**
 * The library's name for a block of memory. The memory lives for as long as this object is reachable, or until its
 * workspace's {@link ScopedHandles} end.
 *
 * <p>Offsets and lengths are in bytes. The natives are in {@code src/jni/natives/handles.rs}. Each takes the number in
 * {@link #address()}, so each call is followed by a fence.
 */
final class Handle extends OpaqueDataBuffer {
    /** Counts the allocations that found no memory. */
    static final AtomicLong FAILURES = new AtomicLong();

    /** Keeps the reference by which this handle is deleted while others of its age are alive. */
    Reclaimer.Cohort cohort;
    /** Whatever owns memory that the library has borrowed for this handle. */
    private Object lender;
    /** What stands in for the memory until that is needed. The address is 0 meanwhile. */
    private volatile Literal literal;
    /** Whether code that knows nothing of scopes may have it. */
    private volatile boolean isShared;

    private Handle(long handle) {
        super(null);
        address = handle;
    }

    /** Memory of its own, on this thread's device. */
    static Handle allocate(DataType type, long length, boolean isZeroed) {
        if (!isZeroed && length > 0 && length <= Literal.MAX_LENGTH) {
            Handle handle = new Handle(0);
            handle.literal = new Literal(type, (int) length);
            return handle;
        }
        return new Handle(allocateNow(type, length, isZeroed)).deleteWhenCollected();
    }

    /** Part of a workspace. The caller must see to its deletion. */
    static Handle borrow(DataType type, long length, long deviceAddress, boolean isZeroed) {
        return new Handle(borrow(length, type.toInt(), deviceAddress, isZeroed));
    }

    /** ND4J's own allocation collects the garbage several times before it gives up. */
    private static long allocateNow(DataType type, long length, boolean isZeroed) {
        long handle = allocate(length, type.toInt(), isZeroed);
        if (handle != 0) {
            return handle;
        }
        NativeOpsHolder.getInstance().getDeviceNativeOps().lastErrorMessage();
        try {
            handle = allocateDataBuffer(length, type, false).address();
        } catch (RuntimeException e) {
            FAILURES.incrementAndGet();
            throw e;
        }
        if (isZeroed) {
            zero(handle);
        }
        return handle;
    }

    Handle deleteWhenCollected() {
        Reclaimer.deleteAfter(this, address);
        return this;
    }

    /** Null once there is memory. */
    Literal literal() {
        return literal;
    }

    /** Sets all elements without giving them memory, and returns true, unless they have it already. */
    boolean setLiteral(int count, IntToLongFunction bitsAt) {
        if (literal == null) {
            return false;
        }
        synchronized (this) {
            boolean isWhole = literal != null && literal.length == count;
            if (isWhole) {
                literal = literal.with(bitsAt);
            }
            return isWhole;
        }
    }

    /** This handle, with memory behind it. */
    Handle real() {
        if (literal != null) {
            realise();
        }
        return this;
    }

    private synchronized void realise() {
        Literal values = literal;
        if (values == null) {
            return;
        }
        if (address == 0) {
            address = values.onItsDevice(() -> allocateNow(values.type, values.length, false));
            deleteWhenCollected();
        }
        values.writeTo(this);
        literal = null;
    }

    /** Frees the memory now. */
    synchronized void release() {
        if (address != 0) {
            closeBuffer();
        }
    }

    /** This handle, for stock code or a view, which may use it after its scope has ended. */
    Handle shared() {
        isShared = true;
        return this;
    }

    boolean isShared() {
        return isShared;
    }

    /** A handle that starts further on, for ND4J's own interface, which takes no offsets. */
    Handle view(long offset) {
        Handle view = new Handle(view(address, offset)).deleteWhenCollected();
        view.lender = this;
        return view;
    }

    /** Reads one element into the low bytes of the result. */
    long load(long offset, int bytes) {
        long bits = load(address, offset, bytes);
        Reachability.fence(this);
        return bits;
    }

    void store(long offset, int bytes, long bits) {
        store(address, offset, bytes, bits);
        Reachability.fence(this);
    }

    /** Fills the start of an array of primitives, each of which is {@code width} bytes long. */
    void read(long offset, Object array, int length, int width) {
        read(address, offset, array, length, width);
        Reachability.fence(this);
    }

    /** The reverse of {@link #read}. */
    void write(long offset, Object array, int length, int width) {
        write(address, offset, array, length, width);
        Reachability.fence(this);
    }

    /** Makes sure of a host side. If there is none yet, it is the memory at the address, or with 0 new memory. */
    void offerHostSide(long hostAddress, Object owner) {
        if (owner != null) {
            lender = owner;
        }
        offerHostSide(address, hostAddress);
        Reachability.fence(this);
    }

    /**
     * Makes the host side current, and tells the library that the program may write there at any time.
     *
     * @return a token for {@link #withdrawHostView}
     */
    long exposeHostSide() {
        long token = exposeHostSide(shared().address);
        Reachability.fence(this);
        return token;
    }

    /** Says that a view for which the host side was exposed is gone. */
    void withdrawHostView(long token) {
        withdrawHostView(address, token);
        Reachability.fence(this);
    }

    /** Makes the device side current, for code that is about to take its address. See {@link AddressLoans}. */
    void exposeDeviceSide(boolean isLoan) {
        exposeDeviceSide(address, isLoan);
        Reachability.fence(this);
    }

    void endLoan() {
        endLoan(address);
        Reachability.fence(this);
    }

    /** Returns 0, and leaves an error code, if there is no memory. */
    private static native long allocate(long length, int type, boolean isZeroed);

    private static native long borrow(long length, int type, long deviceAddress, boolean isZeroed);

    private static native void zero(long handle);

    private static native long view(long handle, long offset);

    private static native long load(long handle, long offset, int bytes);

    private static native void store(long handle, long offset, int bytes, long bits);

    private static native void read(long handle, long offset, Object array, int length, int width);

    private static native void write(long handle, long offset, Object array, int length, int width);

    private static native void offerHostSide(long handle, long hostAddress);

    private static native long exposeHostSide(long handle);

    private static native void withdrawHostView(long handle, long token);

    private static native void exposeDeviceSide(long handle, boolean isLoan);

    private static native void endLoan(long handle);

    static native void copy(long target, long targetOffset, long source, long sourceOffset, long bytes);

    /** A number that changes with every write to the memory, or -1 if writes can pass unseen. */
    static native long countWrites(long handle);

    /** The number of handles and native contexts that share the memory. */
    static native int countUsers(long handle);

    static native void delete(long[] handles, int count);
}

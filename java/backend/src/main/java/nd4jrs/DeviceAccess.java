package nd4jrs;

import java.util.IdentityHashMap;
import java.util.Map;
import nd4jrs.buffer.Buffers;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Lends arrays to CUDA code of the program's own.
 *
 * <pre>{@code
 * try (DeviceAccess access = DeviceAccess.to(x, y)) {
 *     launchMyKernel(access.address(x), access.address(y), x.length(), access.stream());
 * }
 * y.sum();
 * }</pre>
 *
 * <p>Work that is put on the {@link #stream} meanwhile may read and write the arrays. It runs after every op that was
 * called before, and before every op and read that comes after {@link #close}. Neither end waits for the GPU. The
 * addresses are good only for that work, and the arrays must not be closed before this is.
 */
public final class DeviceAccess implements AutoCloseable {
    private final Map<INDArray, Loan> loans = new IdentityHashMap<>();
    private final int device;
    private long context;
    private boolean isClosed;

    private DeviceAccess(int device) {
        this.device = device;
    }

    /**
     * Borrows arrays, and makes the CUDA context of their GPU current on this thread.
     *
     * @param arrays arrays of numbers on this thread's GPU. They may be views, and may be in a workspace.
     * @throws IllegalArgumentException if one holds strings, is compressed or is on another GPU
     * @throws IllegalStateException if one has been closed, or ND4J has fallen back to the CPU
     */
    public static DeviceAccess to(INDArray... arrays) {
        DeviceAccess access = new DeviceAccess(Gpu.current().getId());
        try {
            for (INDArray array : arrays) {
                access.loans.computeIfAbsent(array, access::lend);
            }
            access.context = enter(access.device);
            return access;
        } catch (RuntimeException e) {
            access.close();
            throw e;
        }
    }

    private Loan lend(INDArray array) {
        if (array.isEmpty()) {
            return new Loan(null, 0, 0);
        }
        DataBuffer buffer = array.data();
        if (buffer == null || buffer.wasClosed()) {
            throw new IllegalStateException("an array has been closed");
        }
        if (array.isS() || array.isCompressed()) {
            throw new IllegalArgumentException("an array of type " + buffer.dataType() + " cannot be lent to a kernel");
        }
        long handle = Buffers.handleOf(buffer);
        int home = Nd4j.getAffinityManager().getDeviceForArray(array);
        if (home != device) {
            throw new IllegalArgumentException("an array is on GPU " + home + ", but this thread uses GPU " + device);
        }
        return new Loan(buffer, handle, borrow(handle) + Buffers.offsetOf(buffer));
    }

    /**
     * The device address of an array's first element, or 0 if it is empty. The others lie at {@code array.stride()},
     * which counts elements.
     *
     * @throws IllegalArgumentException if the array was not passed to {@link #to}
     */
    public long address(INDArray array) {
        checkOpen();
        Loan loan = loans.get(array);
        if (loan == null) {
            throw new IllegalArgumentException("the array is not one of those that were passed to DeviceAccess.to");
        }
        return loan.address;
    }

    /** The {@code CUstream}, or {@code cudaStream_t}, on which all work for the GPU runs. */
    public long stream() {
        checkOpen();
        return stream(device);
    }

    /** The GPU's primary {@code CUcontext}, which the CUDA runtime uses too. */
    public long context() {
        checkOpen();
        return context;
    }

    /** Gives the arrays back. Whatever ND4J knew of their values is forgotten. */
    @Override
    public void close() {
        if (!isClosed) {
            isClosed = true;
            RuntimeException failure = null;
            for (Loan loan : loans.values()) {
                try {
                    loan.end();
                } catch (RuntimeException e) {
                    failure = failure == null ? e : failure;
                }
            }
            if (failure != null) {
                throw failure;
            }
        }
    }

    private void checkOpen() {
        if (isClosed) {
            throw new IllegalStateException("the arrays have been given back");
        }
    }

    private static final class Loan {
        /** Null for an empty array. */
        private final DataBuffer buffer;
        private final long handle;
        private final long address;

        Loan(DataBuffer buffer, long handle, long address) {
            this.buffer = buffer;
            this.handle = handle;
            this.address = address;
        }

        void end() {
            if (buffer != null) {
                giveBack(handle);
                Reachability.fence(buffer);
            }
        }
    }

    /** Returns the device address of the handle's memory. */
    private static native long borrow(long handle);

    private static native void giveBack(long handle);

    private static native long stream(int device);

    /** Makes the device's context current, and returns it. */
    private static native long enter(int device);
}

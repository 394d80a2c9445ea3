package nd4jrs.buffer;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.IntToLongFunction;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemcpyDirection;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ops.performance.PerformanceTracker;

/** A buffer of any numeric type. Each access to its values, of one or of many, is one call into the library. */
final class DeviceBuffer extends HandleBuffer {
    private static final long serialVersionUID = 1;

    DeviceBuffer(DataType type, long length, boolean isZeroed, MemoryWorkspace workspace) {
        super(type, length, isZeroed, workspace);
    }

    DeviceBuffer(DeviceBuffer parent, long offset, long length) {
        super(parent, offset, length);
    }

    // One element

    private long load(long index) {
        return hostHandle().load(byteOffset(index, 1), elementSize);
    }

    private void store(long index, long bits) {
        hostHandle().store(byteOffset(index, 1), elementSize, bits);
    }

    @Override
    public double getDouble(long index) {
        return Encoding.toDouble(type, load(index));
    }

    @Override
    public float getFloat(long index) {
        return (float) getDouble(index);
    }

    @Override
    public long getLong(long index) {
        return Encoding.toLong(type, load(index));
    }

    @Override
    public int getInt(long index) {
        return Encoding.toInt(type, load(index));
    }

    @Override
    public void put(long index, double value) {
        store(index, Encoding.fromDouble(type, value));
    }

    @Override
    public void put(long index, float value) {
        put(index, (double) value);
    }

    @Override
    public void put(long index, long value) {
        store(index, Encoding.fromLong(type, value));
    }

    @Override
    public void put(long index, int value) {
        put(index, (long) value);
    }

    @Override
    public void put(long index, boolean value) {
        put(index, value ? 1L : 0L);
    }

    // Many elements, to Java

    @Override
    public double[] asDouble() {
        double[] values = new double[arrayLength()];
        if (type == DataType.DOUBLE) {
            readInto(values);
        } else if (type == DataType.FLOAT) {
            FloatReads.widen(this, values);
        } else {
            Chunks.forEach(this, (index, bits) -> values[index] = Encoding.toDouble(type, bits));
        }
        return values;
    }

    @Override
    public float[] asFloat() {
        float[] values = new float[arrayLength()];
        if (type == DataType.FLOAT) {
            readInto(values);
        } else {
            Chunks.forEach(this, (index, bits) -> values[index] = (float) Encoding.toDouble(type, bits));
        }
        return values;
    }

    @Override
    public long[] asLong() {
        long[] values = new long[arrayLength()];
        if (Encoding.isInteger(type, Long.BYTES)) {
            readInto(values);
        } else {
            Chunks.forEach(this, (index, bits) -> values[index] = Encoding.toLong(type, bits));
        }
        return values;
    }

    @Override
    public int[] asInt() {
        int[] values = new int[arrayLength()];
        if (Encoding.isInteger(type, Integer.BYTES)) {
            readInto(values);
        } else {
            Chunks.forEach(this, (index, bits) -> values[index] = Encoding.toInt(type, bits));
        }
        return values;
    }

    /** In big-endian order, as the serialisers want them. */
    @Override
    public byte[] asBytes() {
        byte[] bytes = new byte[Math.multiplyExact(arrayLength(), elementSize)];
        hostHandle().read(byteOffset(0, length), bytes, bytes.length, 1);
        Chunks.convertOrder(bytes, bytes.length, elementSize, ByteOrder.BIG_ENDIAN);
        return bytes;
    }

    private void readInto(Object array) {
        hostHandle().read(byteOffset(0, length), array, (int) length, elementSize);
    }

    private int arrayLength() {
        if (length >= Integer.MAX_VALUE) {
            throw new IllegalArgumentException("a Java array cannot hold " + length + " elements");
        }
        return (int) length;
    }

    // Many elements, from Java

    @Override
    public void setData(double[] values) {
        setData(values, values.length, type == DataType.DOUBLE, i -> Encoding.fromDouble(type, values[i]));
    }

    @Override
    public void setData(float[] values) {
        setData(values, values.length, type == DataType.FLOAT, i -> Encoding.fromDouble(type, values[i]));
    }

    @Override
    public void setData(long[] values) {
        setData(values, values.length, Encoding.isInteger(type, Long.BYTES), i -> Encoding.fromLong(type, values[i]));
    }

    @Override
    public void setData(int[] values) {
        setData(values, values.length, Encoding.isInteger(type, Integer.BYTES),
                i -> Encoding.fromLong(type, values[i]));
    }

    @Override
    public void setData(short[] values) {
        setData(values, values.length, Encoding.isInteger(type, Short.BYTES), i -> Encoding.fromLong(type, values[i]));
    }

    @Override
    public void setData(byte[] values) {
        setData(values, values.length, Encoding.isInteger(type, Byte.BYTES), i -> Encoding.fromLong(type, values[i]));
    }

    @Override
    public void setData(boolean[] values) {
        setData(values, values.length, false, i -> Encoding.fromLong(type, values[i] ? 1 : 0));
    }

    private void setData(Object array, int count, boolean hasSameBits, IntToLongFunction bitsAt) {
        long start = PerformanceTracker.getInstance().helperStartTransaction();
        if (!setLiteral(count, bitsAt)) {
            write(array, count, hasSameBits, bitsAt);
        }
        if (start != 0) {
            PerformanceTracker.getInstance().helperRegisterTransaction(
                    targetDevice(), start, (long) count * elementSize, MemcpyDirection.HOST_TO_DEVICE);
        }
    }

    private void write(Object array, int count, boolean hasSameBits, IntToLongFunction bitsAt) {
        if (hasSameBits) {
            handle().write(byteOffset(0, count), array, count, elementSize);
        } else {
            Chunks.fill(this, count, bitsAt);
        }
    }

    @Override
    public void assign(DataBuffer source) {
        if (source.length() != length) {
            throw new IllegalArgumentException("cannot assign " + source.length() + " elements to " + length);
        } else if (source.dataType() == type) {
            Buffers.copy(this, source);
        } else if (Encoding.isFloat(source.dataType()) || Encoding.isFloat(type)) {
            setData(source.asDouble());
        } else {
            setData(source.asLong());
        }
    }

    @Override
    public DataBuffer dup() {
        DataBuffer copy = new DeviceBuffer(type, length, false, null);
        Buffers.copy(copy, this);
        return copy;
    }

    @Override
    public DataBuffer reallocate(long newLength) {
        Handle old = handle();
        long kept = Math.min(length, newLength) * elementSize;
        acquire(type, newLength, true);
        Handle.copy(handle().address(), 0, old.address(), 0, kept);
        Reachability.fence(old);
        return this;
    }

    @Override
    protected DataBuffer create(long newLength) {
        return new DeviceBuffer(type, newLength, true, null);
    }

    @Override
    public DataBuffer create(double[] values) {
        DataBuffer buffer = create(values.length);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer create(float[] values) {
        DataBuffer buffer = create(values.length);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer create(int[] values) {
        DataBuffer buffer = create(values.length);
        buffer.setData(values);
        return buffer;
    }

    /** By value, as on the CPU backend. */
    @Override
    public boolean equals(Object other) {
        if (other == this) {
            return true;
        }
        if (!(other instanceof DataBuffer) || ((DataBuffer) other).length() != length) {
            return false;
        }
        double[] ours = asDouble();
        double[] theirs = ((DataBuffer) other).asDouble();
        Arrays.setAll(ours, i -> Math.abs(ours[i] - theirs[i]));
        return Arrays.stream(ours).noneMatch(difference -> difference > 1e-12);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(length);
    }

    // Streams

    @Override
    public void write(DataOutputStream out) throws IOException {
        out.writeUTF(allocationMode.name());
        out.writeLong(length);
        out.writeUTF(type.name());
        Chunks.write(this, out);
    }

    @Override
    public void read(InputStream in, AllocationMode mode, long newLength, DataType newType) {
        read(new DataInputStream(in), mode, newLength, newType);
    }

    @Override
    public void read(DataInputStream in, AllocationMode mode, long newLength, DataType newType) {
        if (newLength != length || newType != type) {
            acquire(newType, newLength, false);
        }
        try {
            Chunks.read(this, in::readFully, ByteOrder.BIG_ENDIAN);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + length + " elements of " + type, e);
        }
    }

    private Object writeReplace() {
        return new Serialized(type, asBytes());
    }

    /** A handle means nothing to another process. */
    private static final class Serialized implements Serializable {
        private static final long serialVersionUID = 1;

        private final DataType type;
        private final byte[] bytes;

        Serialized(DataType type, byte[] bytes) {
            this.type = type;
            this.bytes = bytes;
        }

        private Object readResolve() {
            DeviceBuffer buffer = new DeviceBuffer(type, bytes.length / type.width(), false, null);
            Chunks.read(buffer, ByteBuffer.wrap(bytes)::get, ByteOrder.BIG_ENDIAN);
            return buffer;
        }
    }
}

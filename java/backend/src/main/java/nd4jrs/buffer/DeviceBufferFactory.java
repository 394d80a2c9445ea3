package nd4jrs.buffer;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.indexer.Indexer;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.linalg.jcublas.buffer.factory.CudaDataBufferFactory;

/** Makes a {@link DeviceBuffer} in each way that {@code Nd4j} asks for one. Strings stay in the stock buffer. */
public class DeviceBufferFactory extends CudaDataBufferFactory {
    @Override
    public DataBuffer create(DataType type, long length, boolean isZeroed, MemoryWorkspace workspace) {
        return isNumeric(type)
                ? new DeviceBuffer(type, length, isZeroed, workspace)
                : super.create(type, length, isZeroed);
    }

    @Override
    public DataBuffer create(DataType type, long length, boolean isZeroed) {
        return create(type, length, isZeroed, null);
    }

    @Override
    public DataBuffer createSame(DataBuffer model, boolean isZeroed, MemoryWorkspace workspace) {
        return create(model.dataType(), model.length(), isZeroed, workspace);
    }

    @Override
    public DataBuffer createSame(DataBuffer model, boolean isZeroed) {
        return createSame(model, isZeroed, null);
    }

    @Override
    public DataBuffer create(DataBuffer parent, long offset, long length) {
        return parent instanceof DeviceBuffer
                ? new DeviceBuffer((DeviceBuffer) parent, offset, length)
                : super.create(parent, offset, length);
    }

    /** A direct buffer holds elements in the machine's order, whatever it says: {@code slice()} resets that. */
    @Override
    public DataBuffer create(ByteBuffer source, DataType type, long length, long offset) {
        if (!isNumeric(type)) {
            return super.create(source, type, length, offset);
        }
        if (offset < 0 || (offset + length) * type.width() > source.remaining()) {
            throw new IllegalArgumentException("a ByteBuffer with " + source.remaining() + " bytes left does not hold "
                    + length + " elements of " + type + " from element " + offset);
        }
        ByteBuffer elements = source.duplicate();
        elements.position(source.position() + (int) offset * type.width());
        DeviceBuffer buffer = new DeviceBuffer(type, length, false, null);
        Chunks.read(buffer, elements::get, source.isDirect() ? ByteOrder.nativeOrder() : source.order());
        return buffer;
    }

    /** The pointer's memory is copied to the device, and then serves as the host side. */
    @Override
    public DataBuffer create(Pointer memory, DataType type, long length, Indexer indexer) {
        if (!isNumeric(type) || length == 0) {
            return super.create(memory, type, length, indexer);
        }
        DeviceBuffer buffer = new DeviceBuffer(type, length, false, null);
        buffer.handle().offerHostSide(memory.address() + memory.position() * memory.sizeof(), memory);
        buffer.getAllocationPoint().tickHostWrite();
        buffer.syncToSpecial();
        return buffer;
    }

    /** The stock method writes on the host, and does not say so. */
    @Override
    public DataBuffer createUtf8Buffer(byte[] bytes, long count) {
        DataBuffer buffer = super.createUtf8Buffer(bytes, count);
        ((BaseCudaDataBuffer) buffer).getAllocationPoint().tickHostWrite();
        return buffer;
    }

    private static boolean isNumeric(DataType type) {
        return type != DataType.UTF8 && type != DataType.COMPRESSED && type != DataType.UNKNOWN;
    }

    /** The stock method reads the bytes as doubles. */
    @Override
    public DataBuffer createFloat(long offset, byte[] bytes, int length) {
        float[] values = ArrayUtil.toFloatArray(bytes);
        return create(createFloat(values), offset, values.length - offset);
    }

    // The rest are other spellings of those.

    @Override
    public DataBuffer createDouble(long offset, int length) {
        return create(createDouble(length), offset, length - offset);
    }

    @Override
    public DataBuffer createFloat(long offset, int length) {
        return create(createFloat(length), offset, length - offset);
    }

    @Override
    public DataBuffer createHalf(long offset, int length) {
        return create(createHalf(length), offset, length - offset);
    }

    @Override
    public DataBuffer createInt(long offset, int length) {
        return create(createInt(length), offset, length - offset);
    }

    @Override
    public DataBuffer createDouble(double[] values, MemoryWorkspace workspace) {
        DataBuffer buffer = create(DataType.DOUBLE, values.length, false, workspace);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer createDouble(double[] values) {
        return createDouble(values, null);
    }

    @Override
    public DataBuffer createFloat(float[] values, MemoryWorkspace workspace) {
        DataBuffer buffer = create(DataType.FLOAT, values.length, false, workspace);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer createFloat(float[] values) {
        return createFloat(values, null);
    }

    @Override
    public DataBuffer createLong(long[] values, MemoryWorkspace workspace) {
        DataBuffer buffer = create(DataType.INT64, values.length, false, workspace);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer createLong(long[] values) {
        return createLong(values, null);
    }

    @Override
    public DataBuffer createInt(int[] values, MemoryWorkspace workspace) {
        DataBuffer buffer = create(DataType.INT32, values.length, false, workspace);
        buffer.setData(values);
        return buffer;
    }

    @Override
    public DataBuffer createInt(int[] values) {
        return createInt(values, null);
    }

    @Override
    public DataBuffer createDouble(long length) {
        return create(DataType.DOUBLE, length, true, null);
    }

    @Override
    public DataBuffer createDouble(long length, boolean isZeroed) {
        return create(DataType.DOUBLE, length, isZeroed, null);
    }

    @Override
    public DataBuffer createDouble(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.DOUBLE, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createFloat(long length) {
        return create(DataType.FLOAT, length, true, null);
    }

    @Override
    public DataBuffer createFloat(long length, boolean isZeroed) {
        return create(DataType.FLOAT, length, isZeroed, null);
    }

    @Override
    public DataBuffer createFloat(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.FLOAT, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createHalf(long length) {
        return create(DataType.FLOAT16, length, true, null);
    }

    @Override
    public DataBuffer createHalf(long length, boolean isZeroed) {
        return create(DataType.FLOAT16, length, isZeroed, null);
    }

    @Override
    public DataBuffer createHalf(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.FLOAT16, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createBFloat16(long length) {
        return create(DataType.BFLOAT16, length, true, null);
    }

    @Override
    public DataBuffer createBFloat16(long length, boolean isZeroed) {
        return create(DataType.BFLOAT16, length, isZeroed, null);
    }

    @Override
    public DataBuffer createBFloat16(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.BFLOAT16, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createLong(long length) {
        return create(DataType.INT64, length, true, null);
    }

    @Override
    public DataBuffer createLong(long length, boolean isZeroed) {
        return create(DataType.INT64, length, isZeroed, null);
    }

    @Override
    public DataBuffer createLong(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.INT64, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createInt(long length) {
        return create(DataType.INT32, length, true, null);
    }

    @Override
    public DataBuffer createInt(long length, boolean isZeroed) {
        return create(DataType.INT32, length, isZeroed, null);
    }

    @Override
    public DataBuffer createInt(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.INT32, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createShort(long length) {
        return create(DataType.INT16, length, true, null);
    }

    @Override
    public DataBuffer createShort(long length, boolean isZeroed) {
        return create(DataType.INT16, length, isZeroed, null);
    }

    @Override
    public DataBuffer createShort(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.INT16, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createByte(long length) {
        return create(DataType.INT8, length, true, null);
    }

    @Override
    public DataBuffer createByte(long length, boolean isZeroed) {
        return create(DataType.INT8, length, isZeroed, null);
    }

    @Override
    public DataBuffer createByte(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.INT8, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createULong(long length) {
        return create(DataType.UINT64, length, true, null);
    }

    @Override
    public DataBuffer createULong(long length, boolean isZeroed) {
        return create(DataType.UINT64, length, isZeroed, null);
    }

    @Override
    public DataBuffer createULong(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.UINT64, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createUInt(long length) {
        return create(DataType.UINT32, length, true, null);
    }

    @Override
    public DataBuffer createUInt(long length, boolean isZeroed) {
        return create(DataType.UINT32, length, isZeroed, null);
    }

    @Override
    public DataBuffer createUInt(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.UINT32, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createUShort(long length) {
        return create(DataType.UINT16, length, true, null);
    }

    @Override
    public DataBuffer createUShort(long length, boolean isZeroed) {
        return create(DataType.UINT16, length, isZeroed, null);
    }

    @Override
    public DataBuffer createUShort(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.UINT16, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createUByte(long length) {
        return create(DataType.UINT8, length, true, null);
    }

    @Override
    public DataBuffer createUByte(long length, boolean isZeroed) {
        return create(DataType.UINT8, length, isZeroed, null);
    }

    @Override
    public DataBuffer createUByte(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.UINT8, length, isZeroed, workspace);
    }

    @Override
    public DataBuffer createBool(long length) {
        return create(DataType.BOOL, length, true, null);
    }

    @Override
    public DataBuffer createBool(long length, boolean isZeroed) {
        return create(DataType.BOOL, length, isZeroed, null);
    }

    @Override
    public DataBuffer createBool(long length, boolean isZeroed, MemoryWorkspace workspace) {
        return create(DataType.BOOL, length, isZeroed, workspace);
    }
}

package nd4jrs.array;

import java.util.List;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.JCublasNDArrayFactory;

/**
 * Makes every array a {@link DeviceArray}. The stock factory names its own class in each of these methods, and Kryo
 * registers only one class.
 */
abstract class ArrayConstructors extends JCublasNDArrayFactory {
    ArrayConstructors(DataType type, char order) {
        super(type, order);
    }

    @Override
    public INDArray create(DataBuffer data, long[] shape, long[] stride, long offset, char order, DataType type) {
        return new DeviceArray(data, shape, stride, offset, elementStep(shape, stride, order), order, type);
    }

    @Override
    public INDArray create(DataBuffer data, long[] shape, long[] stride, long offset, long step, char order) {
        return new DeviceArray(data, shape, stride, offset, step, order, data.dataType());
    }

    @Override
    public INDArray create(DataBuffer data, long[] shape, long[] stride, long offset, char order) {
        return create(data, shape, stride, offset, order, data.dataType());
    }

    @Override
    public INDArray create(DataType type, long[] shape, long[] stride, char order, MemoryWorkspace workspace) {
        return create(Nd4j.createBuffer(type, Shape.lengthOf(shape), true, workspace), shape, stride, 0, order, type);
    }

    @Override
    public INDArray createUninitialized(DataType type, long[] shape, char order, MemoryWorkspace workspace) {
        DataBuffer data = Nd4j.createBuffer(type, Shape.lengthOf(shape), false, workspace);
        return create(data, shape, Nd4j.getStrides(shape, order), 0, order, type);
    }

    /** The stock method ignores the order. It gives zeros, in spite of its name, and so does this. */
    @Override
    public INDArray createUninitializedDetached(DataType type, char order, long... shape) {
        return create(Nd4j.createBufferDetached(shape, type), shape, Nd4j.getStrides(shape, order), 0, order, type);
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return create(Nd4j.createTypedBuffer(data, type, workspace), shape, stride, 0, Nd4j.order(), type);
    }

    @Override
    public INDArray create(int[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return create(Nd4j.createTypedBuffer(data, type), shape, stride, 0, Nd4j.order(), type);
    }

    // The stock versions of the next four lose the offset or the order.

    @Override
    public INDArray create(DataBuffer data, int[] shape, int[] stride, long offset) {
        return create(data, ArrayUtil.toLongArray(shape), ArrayUtil.toLongArray(stride), offset, Nd4j.order());
    }

    @Override
    public INDArray create(DataBuffer data, long rows, long columns, int[] stride, long offset) {
        return create(data, new long[] {rows, columns}, ArrayUtil.toLongArray(stride), offset, Nd4j.order());
    }

    @Override
    public INDArray create(double[] data, int[] shape, long offset) {
        return create(Nd4j.createBuffer(data), shape, Nd4j.getStrides(shape), offset);
    }

    @Override
    public INDArray create(float[] data, long[] shape, char order) {
        return create(Nd4j.createBuffer(data), shape, Nd4j.getStrides(shape, order), 0, order);
    }

    /** The stock function makes four lists, even for an array that is plainly contiguous. */
    private static long elementStep(long[] shape, long[] stride, char order) {
        boolean isContiguous = shape.length == stride.length;
        long length = 1;
        for (int i = 0; isContiguous && i < shape.length; i++) {
            int axis = order == 'f' ? i : shape.length - 1 - i;
            isContiguous = shape[axis] == 1 || stride[axis] == length;
            length *= shape[axis];
        }
        return isContiguous && length > 1 ? 1 : Shape.elementWiseStride(shape, stride, order == 'f');
    }

    // The rest are seldom called, so they convert what the stock factory makes.

    @Override
    public INDArray create(int[] shape, DataBuffer buffer) {
        return DeviceArray.of(super.create(shape, buffer));
    }

    @Override
    public INDArray create(double[][] data) {
        return DeviceArray.of(super.create(data));
    }

    @Override
    public INDArray create(double[][] data, char order) {
        return DeviceArray.of(super.create(data, order));
    }

    @Override
    public INDArray create(DataBuffer data) {
        return DeviceArray.of(super.create(data));
    }

    @Override
    public INDArray create(int[] shape, char order) {
        return DeviceArray.of(super.create(shape, order));
    }

    @Override
    public INDArray createUninitialized(int[] shape, char order) {
        return DeviceArray.of(super.createUninitialized(shape, order));
    }

    @Override
    public INDArray create(DataBuffer data, int[] shape, int[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, shape, stride, offset, order));
    }

    @Override
    public INDArray create(float[] data, int[] shape, long offset, Character order) {
        return DeviceArray.of(super.create(data, shape, offset, order));
    }

    @Override
    public INDArray create(float[] data, long rows, long columns, int[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, rows, columns, stride, offset, order));
    }

    @Override
    public INDArray create(double[] data, int[] shape, char order) {
        return DeviceArray.of(super.create(data, shape, order));
    }

    @Override
    public INDArray create(double[] data, long[] shape, char order) {
        return DeviceArray.of(super.create(data, shape, order));
    }

    @Override
    public INDArray create(List<INDArray> list, int[] shape, char order) {
        return DeviceArray.of(super.create(list, shape, order));
    }

    @Override
    public INDArray create(double[] data, int[] shape, int[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, shape, stride, offset, order));
    }

    @Override
    public INDArray create(float[] data, int[] shape, int[] stride, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, offset));
    }

    @Override
    public INDArray create(double[] data, int[] shape, int[] stride, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, offset));
    }

    @Override
    public INDArray create(DataBuffer data, int[] shape) {
        return DeviceArray.of(super.create(data, shape));
    }

    @Override
    public INDArray create(List<INDArray> list, int[] shape) {
        return DeviceArray.of(super.create(list, shape));
    }

    @Override
    public INDArray create(float[] data, int[] shape, long offset) {
        return DeviceArray.of(super.create(data, shape, offset));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(long[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(int[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(short[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(byte[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(boolean[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(float[][] floats) {
        return DeviceArray.of(super.create(floats));
    }

    @Override
    public INDArray create(float[][] data, char order) {
        return DeviceArray.of(super.create(data, order));
    }

    @Override
    public INDArray create(float[] data, int[] shape, int[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, shape, stride, offset, order));
    }

    @Override
    public INDArray create(DataBuffer buffer, int[] shape, long offset) {
        return DeviceArray.of(super.create(buffer, shape, offset));
    }

    @Override
    public INDArray empty(DataType type) {
        return DeviceArray.of(super.empty(type));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, offset));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, char order, DataType type) {
        return DeviceArray.of(super.create(data, shape, stride, order, type));
    }

    @Override
    public INDArray create(double[] data, long[] shape, long[] stride, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, offset));
    }

    @Override
    public INDArray create(double[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, type, workspace));
    }

    @Override
    public INDArray create(long[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, type, workspace));
    }

    @Override
    public INDArray create(short[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, type, workspace));
    }

    @Override
    public INDArray create(byte[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, type, workspace));
    }

    @Override
    public INDArray create(boolean[] data, long[] shape, long[] stride, DataType type, MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, type, workspace));
    }

    @Override
    public INDArray create(double[] data, long[] shape, long[] stride, char order, DataType type,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(data, shape, stride, order, type, workspace));
    }

    @Override
    public INDArray create(DataBuffer data, long[] shape) {
        return DeviceArray.of(super.create(data, shape));
    }

    @Override
    public INDArray create(DataBuffer data, long[] shape, long[] stride, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, offset));
    }

    @Override
    public INDArray create(List<INDArray> list, long[] shape) {
        return DeviceArray.of(super.create(list, shape));
    }

    @Override
    public INDArray create(long[] shape, char order) {
        return DeviceArray.of(super.create(shape, order));
    }

    @Override
    public INDArray createUninitialized(long[] shape, char order) {
        return DeviceArray.of(super.createUninitialized(shape, order));
    }

    @Override
    public INDArray create(List<INDArray> list, long[] shape, char order) {
        return DeviceArray.of(super.create(list, shape, order));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, char order, long offset) {
        return DeviceArray.of(super.create(data, shape, stride, order, offset));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, shape, stride, offset, order));
    }

    @Override
    public INDArray create(double[] data, long[] shape, long[] stride, long offset, char order) {
        return DeviceArray.of(super.create(data, shape, stride, offset, order));
    }

    @Override
    public INDArray create(float[] data, long[] shape, long offset, Character order) {
        return DeviceArray.of(super.create(data, shape, offset, order));
    }

    @Override
    public INDArray create(double[] data, long[] shape, long offset, Character order) {
        return DeviceArray.of(super.create(data, shape, offset, order));
    }

    @Override
    @Needs(Feature.PADDED_ARRAYS)
    public INDArray create(DataType type, long[] shape, long[] paddings, long[] paddingOffsets, char order,
            MemoryWorkspace workspace) {
        return DeviceArray.of(super.create(type, shape, paddings, paddingOffsets, order, workspace));
    }
}

package nd4jrs.array;

import com.google.flatbuffers.FlatBufferBuilder;
import java.util.Arrays;
import java.util.function.Function;
import java.util.function.IntFunction;
import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.FloatReads;
import nd4jrs.compat.Reachability;
import nd4jrs.corrections.CompoundConditions;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.graph.FlatArray;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.BaseNDArrayProxy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;
import org.nd4j.linalg.string.NDArrayStrings;
import org.nd4j.linalg.workspace.WorkspaceUtils;

/** ND4J's CUDA array, without the methods that copy by address, and with reads that are one copy. */
@SuppressWarnings("overrides") // BaseNDArray declares some varargs as arrays.
public final class DeviceArray extends Arithmetic {
    private static final long serialVersionUID = 1;

    transient AxisProbe probe;
    /** Those that were last asked for. Threads may race for it, since its fields are final. */
    private transient SubArrays subArrays;

    DeviceArray(DataBuffer data, long[] shape, long[] stride, long offset, long step, char order, DataType type) {
        super(data, shape, stride, offset, step, order, type);
    }

    private DeviceArray(INDArray stock) {
        super(stock.data(), (CudaLongDataBuffer) stock.shapeInfoDataBuffer(), stock.shapeInfoJava());
    }

    static INDArray of(INDArray stock) {
        return new DeviceArray(stock);
    }

    @Override
    public int elementWiseStride() {
        return (int) jvmShapeInfo.getEws();
    }

    @Override
    public long size(int axis) {
        AxisProbe waiting = probe;
        if (waiting != null && waiting.note(axis)) {
            probe = null;
        }
        return super.size(axis);
    }

    /** Nearly every method asks, and the stock one decodes the shape info's flags. */
    @Override
    public boolean isEmpty() {
        return jvmShapeInfo.getLength() == 0 && super.isEmpty();
    }

    @Override
    public INDArray tensorAlongDimension(long index, int... axes) {
        SubArrays known = subArrays;
        INDArray found = known == null ? null : known.get(this, index, axes);
        if (found == null) {
            // The stock method changes them.
            int[] asked = axes == null ? null : axes.clone();
            found = super.tensorAlongDimension(index, axes);
            subArrays = SubArrays.like(found, this, asked);
        }
        return found;
    }

    /** The stock method first downloads the whole buffer, and so fails on a closed array. */
    @Override
    public String toString() {
        return toString(new NDArrayStrings());
    }

    @Override
    public INDArray cond(Condition condition) {
        boolean isCompound = CompoundConditions.isCompound(condition) && !isEmpty();
        return isCompound ? CompoundConditions.test(this, condition) : super.cond(condition);
    }

    // Reads

    @Override
    public double[] toDoubleVector() {
        return isVectorOrScalar() && !isEmpty() ? read(DataBuffer::asDouble) : super.toDoubleVector();
    }

    @Override
    public float[] toFloatVector() {
        return isVectorOrScalar() && !isEmpty() ? read(DataBuffer::asFloat) : super.toFloatVector();
    }

    @Override
    public long[] toLongVector() {
        return isVectorOrScalar() && !isEmpty() ? read(DataBuffer::asLong) : super.toLongVector();
    }

    @Override
    public int[] toIntVector() {
        return isVectorOrScalar() && !isEmpty() ? read(DataBuffer::asInt) : super.toIntVector();
    }

    @Override
    public double[][] toDoubleMatrix() {
        return !fitsOneRead() ? super.toDoubleMatrix() : read(buffer -> FloatReads.canRead(buffer)
                ? FloatReads.doubleRows(buffer, rowLength())
                : rows(buffer.asDouble(), double[]::new, double[][]::new));
    }

    @Override
    public float[][] toFloatMatrix() {
        return !fitsOneRead() ? super.toFloatMatrix() : read(buffer -> FloatReads.canRead(buffer)
                ? FloatReads.floatRows(buffer, rowLength())
                : rows(buffer.asFloat(), float[]::new, float[][]::new));
    }

    @Override
    public long[][] toLongMatrix() {
        return fitsOneRead() ? rows(read(DataBuffer::asLong), long[]::new, long[][]::new) : super.toLongMatrix();
    }

    @Override
    public int[][] toIntMatrix() {
        return fitsOneRead() ? rows(read(DataBuffer::asInt), int[]::new, int[][]::new) : super.toIntMatrix();
    }

    private boolean fitsOneRead() {
        return isMatrix() && !isEmpty() && length() < Integer.MAX_VALUE;
    }

    private int rowLength() {
        return (int) (length() / rows());
    }

    /** Applies a reader to a buffer that holds just this array's elements, in c order. */
    private <T> T read(Function<DataBuffer, T> reader) {
        Nd4j.getCompressor().autoDecompress(this);
        if (isContiguous()) {
            return reader.apply(data.length() == length() ? data : Nd4j.createBuffer(data, offset(), length()));
        }
        try (INDArray copy = Unfilled.detached(dataType(), 'c', shape())) {
            return reader.apply(copy.assign(this).data());
        }
    }

    private boolean isContiguous() {
        long expected = 1;
        for (int axis = rank() - 1; axis >= 0; axis--) {
            if (shape()[axis] != 1 && stride()[axis] != expected) {
                return false;
            }
            expected *= shape()[axis];
        }
        return true;
    }

    private <R> R[] rows(R elements, IntFunction<R> newRow, IntFunction<R[]> newMatrix) {
        R[] matrix = newMatrix.apply(rows());
        int columns = rowLength();
        for (int row = 0; row < matrix.length; row++) {
            matrix[row] = newRow.apply(columns);
            System.arraycopy(elements, row * columns, matrix[row], 0, columns);
        }
        return matrix;
    }

    // Strings

    @Override
    public String getString(long index) {
        if (isS()) {
            Buffers.refreshStrings(data);
        }
        String string = super.getString(index);
        Reachability.fence(this);
        return string;
    }

    /** The buffer's length is out of date once an op has made it grow. */
    @Override
    protected int stringBuffer(FlatBufferBuilder builder, DataBuffer buffer) {
        String[] strings = new String[Math.toIntExact(length())];
        for (int i = 0; i < strings.length; i++) {
            strings[i] = getString(i);
        }
        return FlatArray.createBufferVector(builder, ArrayFactory.encode(Arrays.asList(strings)));
    }

    // Copies

    @Override
    public INDArray unsafeDuplication(boolean isBlocking) {
        if (isEmpty() || isS() || isView()) {
            return dup(ordering());
        }
        WorkspaceUtils.assertValidArray(this, "Cannot duplicate array");
        DataBuffer copy = Nd4j.createBuffer(dataType(), data.length(), false);
        Buffers.copy(copy, data);
        return Nd4j.create(copy, shape(), stride(), 0, ordering());
    }

    @Override
    public INDArray migrate() {
        return migrate(false);
    }

    @Override
    public INDArray leverageTo(String id) {
        return leverageTo(id, false);
    }

    /** The stock method gives the copy the default type. */
    @Override
    public INDArray leverage() {
        MemoryWorkspace current = Nd4j.getMemoryManager().getCurrentWorkspace();
        MemoryWorkspace parent = current == null ? null : current.getParentWorkspace();
        if (parent == null || !isAttached() || data.getParentWorkspace() == parent) {
            return super.leverage();
        }
        Nd4j.getMemoryManager().setCurrentWorkspace(parent);
        try {
            return dup(ordering());
        } finally {
            Nd4j.getMemoryManager().setCurrentWorkspace(current);
        }
    }

    // The stock versions of these two lose a view's offset.

    @Override
    public INDArray getScalar(long... indices) {
        INDArray element = super.getScalar(indices);
        return Nd4j.create(data, new long[0], new long[0], offset() + element.offset(), 'c');
    }

    @Override
    public INDArray getScalar(int[] indices) {
        return getScalar(ArrayUtil.toLongArray(indices));
    }

    /** A private method of the superclass does not serve its subclasses. */
    private Object writeReplace() {
        return new BaseNDArrayProxy(this);
    }
}

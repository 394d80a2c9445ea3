package nd4jrs.array;

import nd4jrs.buffer.Encoding;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.jcublas.JCublasNDArray;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;

/**
 * The part of {@link DeviceArray} that lets a scalar operand reach the upper half of UINT32 and UINT64.
 *
 * <p>ND4J converts the operand with {@code intValue()} or {@code longValue()}. Those stop a {@code double} at the
 * largest signed value, but they keep the bits of a {@code long}.
 */
@SuppressWarnings("overrides") // BaseNDArray declares some varargs as arrays.
abstract class UnsignedOperands extends JCublasNDArray {
    private static final long serialVersionUID = 1;

    UnsignedOperands(DataBuffer data, CudaLongDataBuffer shapeInfo, long[] shapeInfoWords) {
        super(data, shapeInfo, shapeInfoWords);
    }

    UnsignedOperands(DataBuffer data, long[] shape, long[] stride, long offset, long step, char order, DataType type) {
        super(data, shape, stride, offset, step, order, type);
    }

    private Number operand(Number value) {
        DataType type = dataType();
        boolean isAtRisk = (type == DataType.UINT32 || type == DataType.UINT64)
                && (value instanceof Double || value instanceof Float) && value.doubleValue() > Integer.MAX_VALUE;
        return isAtRisk ? (Number) Encoding.fromDouble(type, value.doubleValue()) : value;
    }

    @Override
    public INDArray addi(Number value, INDArray result) {
        return super.addi(operand(value), result);
    }

    @Override
    public INDArray subi(Number value, INDArray result) {
        return super.subi(operand(value), result);
    }

    @Override
    public INDArray muli(Number value, INDArray result) {
        return super.muli(operand(value), result);
    }

    @Override
    public INDArray divi(Number value, INDArray result) {
        return super.divi(operand(value), result);
    }

    @Override
    public INDArray rsubi(Number value, INDArray result) {
        return super.rsubi(operand(value), result);
    }

    @Override
    public INDArray rdivi(Number value, INDArray result) {
        return super.rdivi(operand(value), result);
    }

    @Override
    public INDArray remainder(Number value, INDArray result) {
        return super.remainder(operand(value), result);
    }

    @Override
    public INDArray fmod(Number value, INDArray result) {
        return super.fmod(operand(value), result);
    }

    @Override
    public INDArray assign(Number value) {
        return super.assign(operand(value));
    }

    @Override
    public INDArray remainderi(Number value) {
        return super.remainderi(operand(value));
    }

    @Override
    public INDArray fmodi(Number value) {
        return super.fmodi(operand(value));
    }

    @Override
    public INDArray eq(Number value) {
        return super.eq(operand(value));
    }

    @Override
    public INDArray neq(Number value) {
        return super.neq(operand(value));
    }

    @Override
    public INDArray lt(Number value) {
        return super.lt(operand(value));
    }

    @Override
    public INDArray lte(Number value) {
        return super.lte(operand(value));
    }

    @Override
    public INDArray gt(Number value) {
        return super.gt(operand(value));
    }

    @Override
    public INDArray gte(Number value) {
        return super.gte(operand(value));
    }

    @Override
    public INDArray eps(Number value) {
        return super.eps(operand(value));
    }
}

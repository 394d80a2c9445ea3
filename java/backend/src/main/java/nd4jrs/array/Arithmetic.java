package nd4jrs.array;

import java.util.Arrays;
import nd4jrs.HelperOp;
import nd4jrs.exec.DirectOps;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ProfilingMode;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;

/**
 * The part of {@link DeviceArray} that takes short cuts for the commonest arithmetic, on floating-point arrays.
 *
 * <p>The ops are the stock ones, run as {@link DirectOps}. Operands that need any thought, or that are wrong, go to the
 * stock method, whose rules and messages differ between ND4J's versions.
 */
@SuppressWarnings("overrides") // BaseNDArray declares some varargs as arrays.
abstract class Arithmetic extends UnsignedOperands {
    private static final long serialVersionUID = 1;

    Arithmetic(DataBuffer data, CudaLongDataBuffer shapeInfo, long[] shapeInfoWords) {
        super(data, shapeInfo, shapeInfoWords);
    }

    Arithmetic(DataBuffer data, long[] shape, long[] stride, long offset, long step, char order, DataType type) {
        super(data, shape, stride, offset, step, order, type);
    }

    @Override
    public INDArray addi(INDArray other, INDArray result) {
        return areAlike(other, result) ? run(DirectOps.ADD, other, result) : super.addi(other, result);
    }

    @Override
    public INDArray subi(INDArray other, INDArray result) {
        return areAlike(other, result) ? run(DirectOps.SUBTRACT, other, result) : super.subi(other, result);
    }

    @Override
    public INDArray muli(INDArray other, INDArray result) {
        return areAlike(other, result) ? run(DirectOps.MULTIPLY, other, result) : super.muli(other, result);
    }

    @Override
    public INDArray divi(INDArray other, INDArray result) {
        return areAlike(other, result) ? run(DirectOps.DIVIDE, other, result) : super.divi(other, result);
    }

    @Override
    public INDArray addi(Number value, INDArray result) {
        return runs(DirectOps.ADD, value, result) ? result : super.addi(value, result);
    }

    @Override
    public INDArray subi(Number value, INDArray result) {
        return runs(DirectOps.SUBTRACT, value, result) ? result : super.subi(value, result);
    }

    @Override
    public INDArray muli(Number value, INDArray result) {
        return runs(DirectOps.MULTIPLY, value, result) ? result : super.muli(value, result);
    }

    @Override
    public INDArray divi(Number value, INDArray result) {
        return runs(DirectOps.DIVIDE, value, result) ? result : super.divi(value, result);
    }

    @Override
    public INDArray assign(Number value) {
        return runs(DirectOps.SET, value, this) ? this : super.assign(value);
    }

    @Override
    public INDArray assign(INDArray source) {
        boolean isDone = source != null && areAlike(source, this) && DirectOps.copy(source, this);
        return isDone ? this : super.assign(source);
    }

    @Override
    protected INDArray doRowWise(INDArray row, char operation) {
        boolean isRow = rank() == 2 && row.length() == shape()[1]
                && (row.rank() == 1 || row.rank() == 2 && row.shape()[0] == 1);
        return isRow && spreads(row, operation) ? this : super.doRowWise(row, operation);
    }

    @Override
    protected INDArray doColumnWise(INDArray column, char operation) {
        boolean isColumn = rank() == 2 && column.length() == shape()[0] && column.rank() == 2 && column.shape()[1] == 1;
        return isColumn && spreads(column, operation) ? this : super.doColumnWise(column, operation);
    }

    /** The stock method makes copies in f order, of the factors and of the result, which no product here needs. */
    @Override
    public INDArray mmuli(INDArray other, INDArray result) {
        return isPlainProduct(other, result) && areBlasCallsUnwatched()
                ? run(DirectOps.MATMUL, other, result)
                : super.mmuli(other, result);
    }

    private INDArray run(DirectOps op, INDArray other, INDArray result) {
        if (!op.run(this, other, result)) {
            new HelperOp(op.opName(), new INDArray[] {this, other}, new INDArray[] {result}).run();
        }
        return result;
    }

    /** The stock methods put another number in place of NaN. */
    private boolean runs(DirectOps op, Number value, INDArray result) {
        return value != null && result != null && !Double.isNaN(value.doubleValue()) && areAlike(this, result)
                && op.run(this, value, result);
    }

    /** Broadcasts a vector over this matrix. The library reads it as it was before, if it is a part of the matrix. */
    private boolean spreads(INDArray vector, char operation) {
        DirectOps op = opLettered(operation);
        return op != null && haveOneType(vector, this) && op.run(this, vector, this);
    }

    private static DirectOps opLettered(char operation) {
        switch (operation) {
            case 'a': return DirectOps.ADD;
            case 's': return DirectOps.SUBTRACT;
            case 'm': return DirectOps.MULTIPLY;
            case 'd': return DirectOps.DIVIDE;
            default: return null;
        }
    }

    private boolean areAlike(INDArray other, INDArray result) {
        return haveOneType(other, result) && Arrays.equals(shape(), other.shape())
                && Arrays.equals(shape(), result.shape());
    }

    private boolean isPlainProduct(INDArray other, INDArray result) {
        if (!haveOneType(other, result) || rank() != 2 || other.rank() != 2 || result.rank() != 2) {
            return false;
        }
        long[] left = shape();
        long[] right = other.shape();
        return left[1] == right[0] && right[1] > 1 && result.shape()[0] == left[0] && result.shape()[1] == right[1];
    }

    /** A compressed array has a type of its own, and a length of 1 makes a scalar. */
    private boolean haveOneType(INDArray other, INDArray result) {
        return isR() && other.dataType() == dataType() && result.dataType() == dataType()
                && length() > 1 && other.length() > 1 && result.length() > 1;
    }

    /** The other modes count calls of BLAS, or look at their results. */
    @SuppressWarnings("deprecation") // Programs still set it.
    private static boolean areBlasCallsUnwatched() {
        ProfilingMode mode = Nd4j.getExecutioner().getProfilingMode();
        return mode == ProfilingMode.SCOPE_PANIC || mode == ProfilingMode.DISABLED;
    }
}

package nd4jrs.array;

import java.util.Arrays;
import nd4jrs.HelperOp;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ProfilingMode;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.buffer.CudaLongDataBuffer;

/**
 * The part of {@link DeviceArray} that takes short cuts for the commonest arithmetic, on floating-point arrays.
 *
 * <p>The ops are the stock ones, as {@link HelperOp}s, which are cheaper to make. Operands that need any thought, or
 * that are wrong, go to the stock method, whose rules and messages differ between ND4J's versions.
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
        return areAlike(other, result) ? run("add", other, result) : super.addi(other, result);
    }

    @Override
    public INDArray subi(INDArray other, INDArray result) {
        return areAlike(other, result) ? run("subtract", other, result) : super.subi(other, result);
    }

    @Override
    public INDArray muli(INDArray other, INDArray result) {
        return areAlike(other, result) ? run("multiply", other, result) : super.muli(other, result);
    }

    @Override
    public INDArray divi(INDArray other, INDArray result) {
        return areAlike(other, result) ? run("divide", other, result) : super.divi(other, result);
    }

    /** The stock method makes copies in f order, of the factors and of the result, which no product here needs. */
    @Override
    public INDArray mmuli(INDArray other, INDArray result) {
        return isPlainProduct(other, result) && areBlasCallsUnwatched()
                ? run("matmul", other, result)
                : super.mmuli(other, result);
    }

    private INDArray run(String name, INDArray other, INDArray result) {
        new HelperOp(name, new INDArray[] {this, other}, new INDArray[] {result}).run();
        return result;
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

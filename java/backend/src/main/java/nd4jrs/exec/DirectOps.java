package nd4jrs.exec;

import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.Encoding;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Runs the commonest ops with no op object, which takes longer to make than the op takes to record.
 *
 * <p>Each method returns false, having done nothing, if ND4J's hooks would have something to say: if a profiler is
 * watching, or an array is closed, compressed or out of its scope. The caller then runs the stock op.
 */
public enum DirectOps {
    /** The sum. */
    ADD("add", 0),
    /** The first less the second. */
    SUBTRACT("subtract", 1),
    /** The product, element by element. */
    MULTIPLY("multiply", 2),
    /** The first over the second. */
    DIVIDE("divide", 3),
    /** The second. */
    SET("assign", 14),
    /** The product of two matrices. It takes no scalar. */
    MATMUL("matmul", -1);

    private static final int[] NO_AXES = {};
    /** Its number in its family. */
    private static final int ASSIGN = 0;

    private final String opName;
    private final int scalarNumber;
    private final long hash;

    DirectOps(String opName, int scalarNumber) {
        this.opName = opName;
        this.scalarNumber = scalarNumber;
        hash = Nd4j.getExecutioner().getCustomOperations().get(opName).getHash();
    }

    /** The name of the custom op. */
    public String opName() {
        return opName;
    }

    /** Runs the custom op. */
    public boolean run(INDArray x, INDArray y, INDArray z) {
        if (!mayRun(x, z) || !isSound(y)) {
            return false;
        }
        try {
            PackedCall.run(hash, x, y, z);
        } catch (RuntimeException e) {
            throw Executioner.failureOf(opName, e);
        }
        return true;
    }

    /** Runs the scalar op, on arrays of one floating-point type and one shape. */
    public boolean run(INDArray x, Number y, INDArray z) {
        if (!mayRun(x, z)) {
            return false;
        }
        DataType type = x.dataType();
        long bits = Encoding.fromDouble(type, type == DataType.DOUBLE ? y.doubleValue() : y.floatValue());
        PackedCall.run(Entry.SCALAR_VALUE, scalarNumber, bits, NO_AXES, null, type, x, z);
        return true;
    }

    /** Copies an array to another of its shape. */
    public static boolean copy(INDArray source, INDArray target) {
        if (!mayRun(source, target)) {
            return false;
        }
        PackedCall.run(Entry.TRANSFORM_ANY, ASSIGN, 0, NO_AXES, null, DataType.INT32, source, target);
        return true;
    }

    private static boolean mayRun(INDArray x, INDArray z) {
        OpExecutioner executioner = Nd4j.getExecutioner();
        return executioner instanceof Executioner && ((Executioner) executioner).isUnwatched() && isSound(x)
                && isSound(z);
    }

    /** Whether the array has elements, and would pass the hooks' checks. */
    static boolean isSound(INDArray array) {
        return Buffers.isInUse(array.data()) && !array.isEmpty() && !array.wasClosed() && !array.isCompressed();
    }
}

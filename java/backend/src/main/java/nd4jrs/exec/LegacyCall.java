package nd4jrs.exec;

import java.util.Arrays;
import nd4jrs.buffer.Buffers;
import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseReduceBoolOp;
import org.nd4j.linalg.api.ops.BaseReduceOp;
import org.nd4j.linalg.api.ops.BroadcastOp;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.RandomOp;
import org.nd4j.linalg.api.ops.ReduceOp;
import org.nd4j.linalg.api.ops.ScalarOp;
import org.nd4j.linalg.api.ops.TransformOp;
import org.nd4j.linalg.api.ops.impl.summarystats.Variance;
import org.nd4j.linalg.api.ops.random.BaseRandomOp;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.factory.Nd4j;

/** One run of a legacy op: chooses its {@link Entry}, and allocates its result if it has none. */
final class LegacyCall {
    /** A reduction takes it for all axes. */
    private static final int[] NO_AXES = {};

    private final Op op;
    /** Null if the op holds its own arrays. */
    private final OpContext context;
    private final INDArray x;
    private final INDArray y;
    private INDArray z;

    LegacyCall(Op op, OpContext context) {
        this.op = op;
        this.context = context;
        x = context == null ? op.x() : context.getInputArray(0);
        y = context == null ? op.y() : context.getInputArray(1);
        z = context == null ? op.z() : context.getOutputArray(0);
    }

    /** Returns the result. */
    INDArray run(Random random, boolean mayMixTypes) {
        if (op instanceof RandomOp) {
            draw(random == null ? Nd4j.getRandom() : random);
        } else if (x == null) {
            throw invalid("has no input");
        } else if (op instanceof ScalarOp) {
            combineWithScalar((ScalarOp) op);
        } else if (op instanceof TransformOp) {
            transform((TransformOp) op, mayMixTypes);
        } else if (op instanceof ReduceOp) {
            reduce((ReduceOp) op);
        } else if (op instanceof BroadcastOp) {
            broadcast((BroadcastOp) op);
        } else if (op instanceof IndexAccumulation) {
            findIndex((IndexAccumulation) op);
        } else {
            throw invalid("is of no kind that an executioner runs");
        }
        return z;
    }

    private void transform(TransformOp transform, boolean mayMixTypes) {
        if (z == null) {
            DataType type = context == null ? transform.resultType() : transform.resultType(context);
            setResult(Nd4j.createUninitialized(type, x.shape()));
        }
        transform.validateDataTypes(context, mayMixTypes);
        Op.Type type = transform.getOpType();
        boolean isBoolean = type == Op.Type.TRANSFORM_BOOL || type == Op.Type.PAIRWISE_BOOL;
        DataType extrasType = (isBoolean ? x : z).dataType();
        if (y == null) {
            call(entryOf(type), extrasType, NO_AXES, x, z);
        } else {
            call(isBoolean ? Entry.PAIRWISE_BOOL : Entry.PAIRWISE, extrasType, NO_AXES, x, y, z);
        }
    }

    private void combineWithScalar(ScalarOp scalar) {
        boolean isBoolean = scalar.getOpType() == Op.Type.SCALAR_BOOL;
        if (z == null) {
            setResult(isBoolean ? Nd4j.createUninitialized(DataType.BOOL, x.shape()) : x.ulike());
        }
        requireResultLength(x.length());
        DataType extrasType = (isBoolean ? x : z).dataType();
        if (scalar.dimensions() != null && y != null) {
            Entry entry = isBoolean ? Entry.SCALAR_BOOL_ALONG : Entry.SCALAR_ALONG;
            call(entry, extrasType, valuesOf(scalar.dimensions()), x, y, z);
            return;
        }
        INDArray operand = scalar.scalar();
        boolean isAlike = y == null && x.isR() && extrasType == x.dataType() && operand != null
                && operand.dataType() == extrasType;
        long[] bits = isAlike ? Buffers.literalBits(operand.data()) : null;
        if (bits != null && bits.length == 1) {
            Entry entry = isBoolean ? Entry.SCALAR_BOOL_VALUE : Entry.SCALAR_VALUE;
            PackedCall.run(entry, op.opNum(), bits[0], NO_AXES, op.extraArgs(), extrasType, x, z);
        } else {
            call(entryOf(scalar.getOpType()), extrasType, NO_AXES, x, operand, z);
        }
    }

    private void broadcast(BroadcastOp broadcast) {
        int[] axes = broadcast.dimensions() == null ? broadcast.getDimension() : valuesOf(broadcast.dimensions());
        if (axes == null) {
            throw invalid("has no axes");
        }
        call(entryOf(broadcast.getOpType()), x.dataType(), axes, x, y, z);
    }

    @SuppressWarnings("deprecation") // Nothing replaces isComplexAccumulation.
    private void reduce(ReduceOp reduce) {
        if (reduce instanceof BaseReduceOp && ((BaseReduceOp) reduce).isEmptyReduce()) {
            reduceNoAxes();
            return;
        }
        // TensorFlow's importer leaves a reduction's axes in y.
        boolean isPair = y != null && reduce.getOpType() == Op.Type.REDUCE3;
        boolean isAllPairs = isPair && reduce.isComplexAccumulation();
        int[] axes = axesIn(reduce.dimensions());
        long[] shape = isAllPairs
                ? new long[] {x.tensorsAlongDimension(axes), y.tensorsAlongDimension(axes)}
                : Shape.reductionShape(x, axes, true, reduce.isKeepDims());
        if (isPair && !isAllPairs) {
            requireMatchingSubArrays(axes);
        }
        prepareReduced(context == null ? reduce.resultType() : reduce.resultType(context), shape);
        reduce.validateDataTypes(context);

        int[] along = z.isScalar() && !isAllPairs ? NO_AXES : axes;
        if (reduce instanceof BaseReduceBoolOp && x.isEmpty() && Shape.wholeArrayDimension(axes)) {
            z.assign(((BaseReduceBoolOp) reduce).emptyValue());
        } else if (reduce instanceof Variance) {
            Object[] isUnbiased = {((Variance) reduce).isBiasCorrected() ? 1 : 0};
            PackedCall.run(Entry.SUMMARY_STATS, op.opNum(), 0, along, isUnbiased, DataType.BOOL, x, z);
        } else if (isPair) {
            call(isAllPairs ? Entry.REDUCE3_ALL : Entry.REDUCE3, z.dataType(), along, x, y, z);
        } else {
            Op.Type type = reduce.getOpType();
            boolean keepsType = type == Op.Type.REDUCE_LONG || type == Op.Type.REDUCE_BOOL;
            call(entryOf(type), (keepsType ? x : z).dataType(), along, x, z);
        }
    }

    /**
     * In TensorFlow, an empty list of axes means that nothing is reduced. While it imports a graph, ND4J still gives
     * the op a result of one element.
     */
    private void reduceNoAxes() {
        boolean isInGraph = op instanceof DifferentialFunction && ((DifferentialFunction) op).getSameDiff() != null;
        if (z == null || isInGraph && z.length() == 1 && x.length() != 1) {
            setResult(x.dup());
        } else {
            requireResultLength(x.length());
            z.assign(x);
        }
    }

    private void findIndex(IndexAccumulation search) {
        int[] axes = axesIn(search.dimensions());
        if (Arrays.stream(axes).anyMatch(axis -> axis < x.rank() && x.shape()[axis] == 0)) {
            throw new IllegalArgumentException("Op [" + op.opName() + "] cannot find an index along an empty axis");
        }
        prepareReduced(DataType.INT64, Shape.reductionShape(x, axes, true, search.isKeepDims()));
        if (!z.isEmpty()) {
            call(Entry.INDEX_REDUCE, x.dataType(), z.isScalar() ? NO_AXES : axes, x, z);
        }
    }

    private void draw(Random random) {
        Pointer generator = random.getStatePointer();
        if (generator == null) {
            throw new IllegalStateException("Op [" + op.opName() + "] needs one of the NativeRandom generators");
        }
        if (z == null) {
            throw invalid("has no output");
        }
        boolean readsResult = x == null && y == null && op instanceof BaseRandomOp
                && ((BaseRandomOp) op).isTripleArgRngOp();
        INDArray[] arrays = readsResult ? new INDArray[] {z, z, z} : new INDArray[] {x, x == null ? null : y, z};
        PackedCall.run(Entry.RANDOM, op.opNum(), generator.address(), NO_AXES, op.extraArgs(), z.dataType(), arrays);
        Reachability.fence(random);
    }

    private void call(Entry entry, DataType extrasType, int[] axes, INDArray... arrays) {
        // A condition's number would not survive being rounded to BOOL.
        DataType type = extrasType == DataType.BOOL ? DataType.INT32 : extrasType;
        PackedCall.run(entry, op.opNum(), 0, axes, op.extraArgs(), type, arrays);
    }

    private int[] axesIn(INDArray dimensions) {
        return Shape.normalizeAxis(x.rank(), dimensions == null ? null : valuesOf(dimensions));
    }

    private static int[] valuesOf(INDArray axes) {
        long[] bits = axes.dataType() == DataType.INT32 ? Buffers.literalBits(axes.data()) : null;
        if (bits == null || bits.length != axes.length()) {
            return axes.toIntVector();
        }
        int[] values = new int[bits.length];
        for (int i = 0; i < bits.length; i++) {
            values[i] = (int) bits[i];
        }
        return values;
    }

    /** Some constructors name the input as the result, which no reduction can mean. */
    private void prepareReduced(DataType type, long[] shape) {
        if (z == null || z == x) {
            setResult(x.isEmpty() ? Nd4j.create(type, shape) : Nd4j.createUninitialized(type, shape, Nd4j.order()));
        } else if (!x.isEmpty()) {
            requireResultLength(Shape.lengthOf(shape));
        }
    }

    private void requireMatchingSubArrays(int[] axes) {
        if (x.isEmpty()) {
            return;
        }
        long count = x.tensorsAlongDimension(axes);
        boolean isMatch = x.length() == y.length()
                ? count == 1 || count == y.tensorsAlongDimension(axes)
                : x.length() == count * y.length();
        if (!isMatch) {
            throw invalid("cannot pair the shapes " + Arrays.toString(x.shape()) + " and " + Arrays.toString(y.shape())
                    + " along the axes " + Arrays.toString(axes) + ": their sub-arrays' lengths should match");
        }
    }

    private void requireResultLength(long length) {
        if (z.length() != length) {
            throw invalid("needs a result of length " + length + ", but its shape is " + Arrays.toString(z.shape()));
        }
    }

    private void setResult(INDArray result) {
        z = result;
        if (context == null) {
            op.setZ(result);
        } else {
            context.setOutputArray(0, result);
        }
    }

    private Entry entryOf(Op.Type type) {
        switch (type) {
            case TRANSFORM_STRICT: return Entry.TRANSFORM_STRICT;
            case TRANSFORM_SAME: return Entry.TRANSFORM_SAME;
            case TRANSFORM_ANY: return Entry.TRANSFORM_ANY;
            case TRANSFORM_FLOAT: return Entry.TRANSFORM_FLOAT;
            case TRANSFORM_BOOL: return Entry.TRANSFORM_BOOL;
            case SCALAR: return Entry.SCALAR;
            case SCALAR_BOOL: return Entry.SCALAR_BOOL;
            case BROADCAST: return Entry.BROADCAST;
            case BROADCAST_BOOL: return Entry.BROADCAST_BOOL;
            case REDUCE_SAME: return Entry.REDUCE_SAME;
            case REDUCE_FLOAT: return Entry.REDUCE_FLOAT;
            case REDUCE_BOOL: return Entry.REDUCE_BOOL;
            case REDUCE_LONG: return Entry.REDUCE_LONG;
            default: throw invalid("is of the kind " + type + ", which cannot run on the operands that it has");
        }
    }

    private ND4JIllegalStateException invalid(String problem) {
        return new ND4JIllegalStateException("Op [" + op.opName() + "] " + problem);
    }
}

package nd4jrs;

import java.util.Arrays;
import java.util.List;
import nd4jrs.PackedCall.Entry;
import nd4jrs.compat.Reachability;
import org.nd4j.jita.conf.CudaEnvironment;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseReduceOp;
import org.nd4j.linalg.api.ops.BroadcastOp;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.ReduceOp;
import org.nd4j.linalg.api.ops.ScalarOp;
import org.nd4j.linalg.api.ops.TransformOp;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.exception.ND4JOpProfilerException;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.context.CudaContext;
import org.nd4j.linalg.jcublas.ops.executioner.CudaExecutioner;
import org.nd4j.linalg.jcublas.rng.CudaNativeRandom;

/** Sends the common forms of op through {@link PackedCall}, and leaves the rest to the stock code. */
abstract class DirectExecutioner extends CudaExecutioner {
    private final boolean synchronous = PackedCall.isSynchronous();

    /** One stream orders everything, so there is nothing to wait for. */
    @Override
    public void commit() {
        if (synchronous) {
            super.commit();
        }
    }

    @Override
    public INDArray[] exec(CustomOp op) {
        Random random = Nd4j.getRandom();
        if (!(random instanceof CudaNativeRandom)) {
            return super.exec(op);
        }
        if (op.numOutputArguments() == 0 && !op.isInplaceCall()) {
            allocateOutputs(op);
        }
        try {
            long start = profilingConfigurableHookIn(op, null);
            long hash = op.opHash();
            List<INDArray> outputs = op.outputArguments();
            PackedCall.of(op, outputs).run(hash, op.isInplaceCall(), random.getStatePointer().address(), outputs);
            profilingConfigurableHookOut(op, null, start);
        } catch (ND4JOpProfilerException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new RuntimeException("Op [" + op.opName() + "] execution failed: " + e.getMessage(), e);
        }
        Reachability.fence(op);
        return op.outputArguments().toArray(new INDArray[0]);
    }

    @Override
    public INDArray exec(BroadcastOp op) {
        return broadcast(op, null) ? op.z() : super.exec(op);
    }

    @Override
    protected CudaContext invoke(BroadcastOp op, OpContext context) {
        return broadcast(op, context) ? null : super.invoke(op, context);
    }

    @Override
    protected CudaContext invoke(TransformOp op, OpContext context) {
        INDArray x = getX(op, context);
        INDArray y = getY(op, context);
        INDArray z = getZ(op, context);
        Entry entry = y == null ? transformEntry(op.getOpType()) : pairwiseEntry(op.getOpType());
        if (entry == null || !isPlain(op, x, z)) {
            return super.invoke(op, context);
        }
        op.validateDataTypes(context, experimentalMode.get());
        run(entry, op, context, y == null ? new INDArray[] {x, z} : new INDArray[] {x, y, z});
        return null;
    }

    @Override
    protected CudaContext invoke(ScalarOp op, OpContext context) {
        INDArray x = getX(op, context);
        if (x != null && getZ(op, context) == null && op.getOpType() == Op.Type.SCALAR) {
            // The stock code would write to one new array and return another.
            setZ(x.ulike(), op, context);
        }
        INDArray z = getZ(op, context);
        boolean isNumeric = op.getOpType() == Op.Type.SCALAR;
        if (!isPlain(op, x, z) || x.length() != z.length()) {
            return super.invoke(op, context);
        } else if (op.dimensions() == null && op.scalar() != null) {
            run(isNumeric ? Entry.SCALAR : Entry.SCALAR_BOOL, op, context, x, op.scalar(), z);
        } else if (isNumeric && context == null && op.dimensions() != null && op.y() != null) {
            run(Entry.SCALAR_ALONG, op, null, x, op.y(), z, op.dimensions());
        } else {
            return super.invoke(op, context);
        }
        return null;
    }

    @Override
    protected INDArray naiveExec(ReduceOp op, int... axes) {
        Op.Type type = op.getOpType();
        boolean isSimple = op.y() == null && op instanceof BaseReduceOp && !((BaseReduceOp) op).isEmptyReduce()
                && (type == Op.Type.REDUCE_SAME || type == Op.Type.REDUCE_FLOAT) && isPlain(op, op.x(), op.z());
        if (!isSimple || Arrays.stream(axes).anyMatch(axis -> axis >= op.x().rank() && axis != Integer.MAX_VALUE)) {
            return super.naiveExec(op, axes);
        }
        op.validateDataTypes(null);
        INDArray z = op.z();
        INDArray[] arrays = z.isScalar() ? new INDArray[] {op.x(), z} : new INDArray[] {op.x(), z, op.dimensions()};
        run(type == Op.Type.REDUCE_SAME ? Entry.REDUCE_SAME : Entry.REDUCE_FLOAT, op, null, arrays);
        return z;
    }

    private boolean broadcast(BroadcastOp op, OpContext context) {
        boolean isSimple = context == null && op.getOpType() == Op.Type.BROADCAST && isPlain(op, op.x(), op.z())
                && op.y() != null && op.dimensions() != null;
        if (isSimple) {
            run(Entry.BROADCAST, op, null, op.x(), op.y(), op.z(), op.dimensions());
        }
        return isSimple;
    }

    private static boolean isPlain(Op op, INDArray x, INDArray z) {
        return x != null && z != null && (op.extraArgs() == null || op.extraArgs().length == 0);
    }

    private void run(Entry entry, Op op, OpContext context, INDArray... arrays) {
        long start = profilingConfigurableHookIn(op);
        checkForCompression(op);
        if (CudaEnvironment.getInstance().getConfiguration().isDebug()) {
            lastOp.set(op.opName());
        }
        PackedCall.legacy(entry, op.opNum(), arrays);
        Reachability.fence(arrays);
        profilingConfigurableHookOut(op, context, start);
    }

    private void allocateOutputs(CustomOp op) {
        try {
            List<LongShapeDescriptor> shapes = calculateOutputShape(op);
            if (shapes.isEmpty()) {
                throw new ND4JIllegalStateException("it is not in place, and the shapes of its outputs are unknown");
            }
            shapes.forEach(shape -> op.addOutputArgument(Nd4j.create(shape, false)));
        } catch (RuntimeException e) {
            throw new ND4JIllegalStateException("Op [" + op.opName() + "] has no outputs: " + e.getMessage(), e);
        }
    }

    private static Entry transformEntry(Op.Type type) {
        switch (type) {
            case TRANSFORM_STRICT:
                return Entry.TRANSFORM_STRICT;
            case TRANSFORM_SAME:
                return Entry.TRANSFORM_SAME;
            case TRANSFORM_ANY:
                return Entry.TRANSFORM_ANY;
            case TRANSFORM_FLOAT:
                return Entry.TRANSFORM_FLOAT;
            case TRANSFORM_BOOL:
                return Entry.TRANSFORM_BOOL;
            default:
                return null;
        }
    }

    private static Entry pairwiseEntry(Op.Type type) {
        return type == Op.Type.TRANSFORM_BOOL || type == Op.Type.PAIRWISE_BOOL ? Entry.PAIRWISE_BOOL : Entry.PAIRWISE;
    }
}

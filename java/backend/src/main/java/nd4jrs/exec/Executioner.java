package nd4jrs.exec;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import nd4jrs.buffer.AddressLoans;
import nd4jrs.array.TadCache;
import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.ConstantBuffer;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.compat.Reachability;
import nd4jrs.corrections.Corrections;
import nd4jrs.gradients.StandIns;
import nd4jrs.plan.Fit;
import org.nd4j.jita.conf.CudaEnvironment;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ndarray.INDArrayStatistics;
import org.nd4j.linalg.api.ops.BroadcastOp;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.CustomOpDescriptor;
import org.nd4j.linalg.api.ops.IndexAccumulation;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.RandomOp;
import org.nd4j.linalg.api.ops.ReduceOp;
import org.nd4j.linalg.api.ops.ScalarOp;
import org.nd4j.linalg.api.ops.TransformOp;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterUpdate.UpdateOp;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.api.shape.TadPack;
import org.nd4j.linalg.cache.TADManager;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.exception.ND4JOpProfilerException;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.ops.executioner.CudaExecutioner;
import org.nd4j.linalg.jcublas.rng.CudaNativeRandom;
import org.nd4j.linalg.profiler.OpProfiler;
import org.nd4j.linalg.profiler.ProfilerConfig;
import org.nd4j.shade.guava.base.Supplier;
import org.nd4j.shade.guava.base.Suppliers;

/**
 * Runs every op with one {@link PackedCall}.
 *
 * <p>ND4J has a dozen ways to run an op. They all end in {@link #runLegacy} or {@link #runCustom}, before anything is
 * read from the op. A context, where there is one, holds the arrays and arguments in the op's place.
 */
public class Executioner extends CudaExecutioner {
    private final boolean synchronous = PackedCall.isSynchronous();
    /** A program's own subclass expects to see every op. */
    private final boolean isExtended = !getClass().getName().startsWith("nd4jrs.RustCudaExecutioner");
    private final TADManager tads = new TadCache();
    private final Supplier<StandIns> standIns = Suppliers.memoize(() -> new StandIns(super.getCustomOperations()));

    /** One stream orders everything, so there is nothing to wait for. */
    @Override
    public void commit() {
        if (synchronous) {
            super.commit();
        }
    }

    @Override
    public Map<String, CustomOpDescriptor> getCustomOperations() {
        return standIns.get().descriptors();
    }

    @Override
    public OpContext buildContext() {
        return new PackedContext();
    }

    @Override
    public INDArray exec(Op op, OpContext context) {
        INDArray result = runLegacy(op, context, null);
        Fit.afterOp(op, context);
        return result;
    }

    @Override
    public INDArray exec(ScalarOp op) {
        return runLegacy(op, null, null);
    }

    @Override
    public INDArray exec(BroadcastOp op) {
        return runLegacy(op, null, null);
    }

    @Override
    public INDArray exec(ReduceOp op) {
        return runLegacy(op, null, null);
    }

    @Override
    public INDArray exec(IndexAccumulation op) {
        return runLegacy(op, null, null);
    }

    @Override
    public INDArray exec(RandomOp op, OpContext context, Random random) {
        return runLegacy(op, context, random);
    }

    @Override
    public TransformOp execAndReturn(TransformOp op) {
        runLegacy(op, null, null);
        return op;
    }

    @Override
    public INDArray[] exec(CustomOp op) {
        if (op.numOutputArguments() == 0 && !op.isInplaceCall()) {
            allocateOutputs(op);
        }
        try {
            return runCustom(op, null);
        } catch (ND4JOpProfilerException e) {
            throw e;
        } catch (RuntimeException e) {
            throw failureOf(op.opName(), e);
        }
    }

    static RuntimeException failureOf(String opName, RuntimeException cause) {
        return new RuntimeException("Op [" + opName + "] execution failed: " + cause.getMessage(), cause);
    }

    /** Whether ND4J's hooks would do nothing for an op on {@link DirectOps#isSound sound} arrays but read the clock. */
    final boolean isUnwatched() {
        ProfilerConfig config = OpProfiler.getInstance().getConfig();
        boolean isProfiled = config != null && (config.isStackTrace() || config.isCheckElapsedTime()
                || config.isCheckForNAN() || config.isCheckForINF() || config.isNativeStatistics()
                || config.isNotOptimalTAD() || config.isNotOptimalArguments());
        return !isProfiled && !isExtended && !isVerbose()
                && !CudaEnvironment.getInstance().getConfiguration().isDebug();
    }

    @Override
    public INDArray[] exec(CustomOp op, OpContext context) {
        INDArray[] outputs = Fit.runIfCompiled(op, context);
        if (outputs == null) {
            outputs = runCustom(op, context);
            Fit.afterOp(op, context);
        }
        return outputs;
    }

    /** The stock method downloads each input, although few shapes depend on values. */
    @Override
    public List<LongShapeDescriptor> calculateOutputShape(CustomOp op, OpContext context) {
        Corrections.shapes(op, context);
        long hash = standIns.get().hashOf(op);
        List<INDArray> inputs = context == null ? op.inputArguments() : context.getInputArrays();
        if (inputs.isEmpty() && op.getDescriptor().getNumInputs() >= 1) {
            return Collections.emptyList();
        }
        for (INDArray input : inputs) {
            if (!input.isEmpty() && input.data().wasClosed()) {
                throw new IllegalStateException("an input of the op has been closed");
            }
        }
        List<LongShapeDescriptor> shapes =
                PackedCall.of(hash, false, op, context, Collections.emptyList()).outputShapes();
        Reachability.fence(inputs);
        return shapes;
    }

    /** Returns the result. With no generator, a random op draws from the thread's. */
    private INDArray runLegacy(Op op, OpContext context, Random random) {
        if (context == null && isUnwatched() && isSoundIfAny(op.x()) && isSoundIfAny(op.y())
                && isSoundIfAny(op.z())) {
            return callLegacy(op, null, random);
        }
        checkForCompression(op);
        long start = profilingConfigurableHookIn(op);
        if (CudaEnvironment.getInstance().getConfiguration().isDebug()) {
            lastOp.set(op.opName());
        }
        INDArray result = callLegacy(op, context, random);
        profilingConfigurableHookOut(op, context, start);
        return result;
    }

    private INDArray callLegacy(Op op, OpContext context, Random random) {
        return new LegacyCall(Corrections.legacy(op, context), context).run(random, experimentalMode.get());
    }

    private static boolean isSoundIfAny(INDArray array) {
        return array == null || DirectOps.isSound(array);
    }

    private static boolean areSound(List<INDArray> arrays) {
        for (INDArray array : arrays) {
            if (array == null || !DirectOps.isSound(array)) {
                return false;
            }
        }
        return true;
    }

    /** Returns the outputs. */
    private INDArray[] runCustom(CustomOp op, OpContext context) {
        Corrections.custom(op, context);
        List<INDArray> outputs = context == null ? op.outputArguments() : context.getOutputArrays();
        boolean needsHooks = context != null || !isUnwatched() || !areSound(op.inputArguments()) || !areSound(outputs);
        long start = needsHooks ? profilingConfigurableHookIn(op, context) : 0;
        long hash = standIns.get().hashOf(op);
        if (context == null) {
            runOnThreadsGenerator(op, hash, outputs);
        } else if (context instanceof PackedContext && !((PackedContext) context).hasGaps()) {
            PackedContext packed = (PackedContext) context;
            PackedCall.of(hash, packed.isInPlace(), op, context, outputs).run(packed.generator(), outputs);
        } else {
            runOnNativeContext(hash, context, outputs);
        }
        if (needsHooks) {
            profilingConfigurableHookOut(op, context, start);
        }
        Reachability.fence(op);
        Reachability.fence(context);
        return outputs.toArray(new INDArray[0]);
    }

    private static void runOnThreadsGenerator(CustomOp op, long hash, List<INDArray> outputs) {
        Random random = Nd4j.getRandom();
        boolean isOurs = random instanceof CudaNativeRandom;
        Random generator = isOurs ? random : new CudaNativeRandom();
        if (!isOurs) {
            generator.setStates(random.rootState(), random.nodeState());
        }
        long handle = generator.getStatePointer().address();
        PackedCall.of(hash, op.isInplaceCall(), op, null, outputs).run(handle, outputs);
        if (!isOurs) {
            random.setStates(generator.rootState(), generator.nodeState());
        }
        Reachability.fence(generator);
    }

    private static void runOnNativeContext(long hash, OpContext context, List<INDArray> outputs) {
        int status = nativeOps.execCustomOp2(null, hash, context.contextPointer());
        if (status != 0) {
            throw new RuntimeException(nativeOps.lastErrorMessage());
        }
        PackedCall.refreshHostAddresses(outputs);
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

    // What is not an op

    @Override
    public void scatterUpdate(UpdateOp update, INDArray target, INDArray indices, INDArray updates, int[] axes) {
        if (updates.tensorsAlongDimension(axes.clone()) != indices.length()) {
            throw new IllegalStateException("scatterUpdate needs one update for each of " + indices.length()
                    + " indices, but got the shape " + Arrays.toString(updates.shape()));
        }
        Utilities.scatterUpdate(update.ordinal(), target, indices, updates, axes);
    }

    @Override
    public INDArrayStatistics inspectArray(INDArray array) {
        return AddressLoans.during(() -> super.inspectArray(array));
    }

    /** SameDiff reuses a dead array if this is 1, and otherwise closes it. Older versions of ND4J never ask. */
    @Override
    @Needs(Feature.USE_COUNT)
    public int useCount(DataBuffer buffer) {
        return Fit.wantsClosed(buffer) ? 2 : Buffers.useCount(buffer);
    }

    @Override
    public DataBuffer createShapeInfo(long[] shape, long[] stride, long step, char order, DataType type,
            boolean isEmpty) {
        return ConstantBuffer.of(super.createShapeInfo(shape, stride, step, order, type, isEmpty));
    }

    @Override
    @Needs(Feature.PADDED_ARRAYS)
    public DataBuffer createShapeInfo(long[] shape, long[] stride, long step, char order, DataType type, long extras) {
        return ConstantBuffer.of(super.createShapeInfo(shape, stride, step, order, type, extras));
    }

    @Override
    public TADManager getTADManager() {
        return tads;
    }

    @Override
    public TadPack tadShapeInfoAndOffsets(INDArray array, int[] axes) {
        TadPack stock = super.tadShapeInfoAndOffsets(array, axes);
        return new TadPack(ConstantBuffer.of(stock.getTadShapeInfo()), ConstantBuffer.of(stock.getTadOffsets()));
    }
}

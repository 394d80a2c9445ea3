package nd4jrs;

import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;

/**
 * Runs an op with one call into the native library, where ND4J's own interface takes forty or more.
 *
 * <p>The operands travel as words: lists, each after its length. An array is its buffer's handle and its shape info.
 * {@code src/jni/natives/packed.rs} reads them.
 */
final class PackedCall {
    /** The ways to run a legacy op, with the arrays that each takes. The native side has the same list. */
    enum Entry {
        /** x and z, as for the next four. */
        TRANSFORM_STRICT, TRANSFORM_SAME, TRANSFORM_ANY, TRANSFORM_FLOAT, TRANSFORM_BOOL,
        /** x, y and z, as for the next three. */
        PAIRWISE, PAIRWISE_BOOL, SCALAR, SCALAR_BOOL,
        /** x, y, z and the axes, as for the next one. */
        SCALAR_ALONG, BROADCAST,
        /** x, z and perhaps the axes, as for the next one. */
        REDUCE_SAME, REDUCE_FLOAT
    }

    private static final ThreadLocal<PackedCall> OWN = ThreadLocal.withInitial(PackedCall::new);

    private long[] words = new long[128];
    private int length;

    private PackedCall() {}

    /** Whether {@code ND4J_RS_SYNC} is set. */
    static native boolean isSynchronous();

    private static native void runLegacy(int entry, int number, long[] words, int length);

    /** Returns whether the op moved an output's memory, as one that grows its buffer does. */
    private static native boolean runCustom(long hash, boolean inPlace, long generator, long[] words, int length);

    /** The caller must keep the arrays reachable until this returns. */
    static void legacy(Entry entry, int number, INDArray... arrays) {
        PackedCall call = start();
        call.putArrays(Arrays.asList(arrays));
        runLegacy(entry.ordinal(), number, call.words, call.length);
    }

    /** The caller must keep the op reachable until this returns. */
    static void custom(CustomOp op, Random random) {
        long hash = op.opHash();
        PackedCall call = start();
        call.putArrays(op.inputArguments());
        call.putArrays(op.outputArguments());
        call.putArguments(op);
        if (runCustom(hash, op.isInplaceCall(), random.getStatePointer().address(), call.words, call.length)) {
            op.outputArguments().stream().filter(output -> !output.isEmpty())
                    .forEach(output -> bufferOf(output).actualizePointerAndIndexer());
        }
    }

    private static PackedCall start() {
        PackedCall call = OWN.get();
        call.length = 0;
        return call;
    }

    private static BaseCudaDataBuffer bufferOf(INDArray array) {
        return (BaseCudaDataBuffer) array.data();
    }

    private void putArrays(List<INDArray> arrays) {
        put(arrays.size());
        for (INDArray array : arrays) {
            put(array.isEmpty() ? 0 : bufferOf(array).getOpaqueDataBuffer().address());
            putAll(array.shapeInfoJava());
        }
    }

    private void putArguments(CustomOp op) {
        putAll(op.iArgs());
        double[] floats = op.tArgs();
        put(floats.length);
        for (double value : floats) {
            put(Double.doubleToRawLongBits(value));
        }
        boolean[] flags = op.bArgs();
        put(flags.length);
        for (boolean flag : flags) {
            put(flag ? 1 : 0);
        }
        DataType[] types = op.dArgs();
        put(types.length);
        for (DataType type : types) {
            put(type.toInt());
        }
    }

    private void putAll(long[] values) {
        put(values.length);
        for (long value : values) {
            put(value);
        }
    }

    private void put(long word) {
        if (length == words.length) {
            words = Arrays.copyOf(words, 2 * length);
        }
        words[length++] = word;
    }
}

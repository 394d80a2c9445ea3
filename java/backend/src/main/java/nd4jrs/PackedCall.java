package nd4jrs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.api.shape.options.ArrayOptionsHelper;
import org.nd4j.linalg.api.shape.options.ArrayType;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.shade.guava.primitives.Booleans;
import org.nd4j.shade.guava.primitives.Doubles;
import org.nd4j.shade.guava.primitives.Longs;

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

    /** Returns the outputs' shape infos, one after another. */
    private static native long[] findShapes(long hash, long[] words, int length);

    /** The caller must keep the arrays reachable until this returns. */
    static void legacy(Entry entry, int number, INDArray... arrays) {
        PackedCall call = start();
        call.putArrays(Arrays.asList(arrays));
        runLegacy(entry.ordinal(), number, call.words, call.length);
    }

    /** A custom op's operands, to be used before this thread packs anything else. The caller keeps them reachable. */
    static PackedCall of(CustomOp op, List<INDArray> outputs) {
        return start().putOperands(op.inputArguments(), outputs)
                .putArguments(op.iArgs(), op.tArgs(), op.bArgs(), Arrays.asList(op.dArgs()));
    }

    /** The same from a context. */
    static PackedCall of(OpContext context, List<INDArray> outputs) {
        return start().putOperands(context.getInputArrays(), outputs).putArguments(
                Longs.toArray(context.getIArguments()), Doubles.toArray(context.getTArguments()),
                Booleans.toArray(context.getBArguments()), context.getDArguments());
    }

    void run(long hash, boolean inPlace, long generator, List<INDArray> outputs) {
        if (runCustom(hash, inPlace, generator, words, length)) {
            outputs.stream().filter(output -> !output.isEmpty())
                    .forEach(output -> bufferOf(output).actualizePointerAndIndexer());
        }
    }

    List<LongShapeDescriptor> outputShapes(long hash) {
        long[] infos = findShapes(hash, words, length);
        List<LongShapeDescriptor> shapes = new ArrayList<>();
        for (int start = 0; start < infos.length; start += Shape.shapeInfoLength(infos[start])) {
            long[] info = Arrays.copyOfRange(infos, start, start + Shape.shapeInfoLength(infos[start]));
            shapes.add(LongShapeDescriptor.fromShape(Shape.shape(info), Shape.stride(info),
                    Shape.elementWiseStride(info), Shape.order(info), ArrayOptionsHelper.dataType(info),
                    ArrayOptionsHelper.arrayType(info) == ArrayType.EMPTY));
        }
        return shapes;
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

    private PackedCall putOperands(List<INDArray> inputs, List<INDArray> outputs) {
        putArrays(inputs);
        putArrays(outputs);
        return this;
    }

    private PackedCall putArguments(long[] integers, double[] floats, boolean[] flags, List<DataType> types) {
        putAll(integers);
        put(floats.length);
        for (double value : floats) {
            put(Double.doubleToRawLongBits(value));
        }
        put(flags.length);
        for (boolean flag : flags) {
            put(flag ? 1 : 0);
        }
        put(types.size());
        for (DataType type : types) {
            put(type.toInt());
        }
        return this;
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

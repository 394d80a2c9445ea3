package nd4jrs.exec;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import nd4jrs.buffer.Buffers;
import nd4jrs.compat.Reachability;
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
 * <p>The operands travel as words: lists, each after its length. An array is its buffer's handle, its offset in
 * bytes and its shape info. {@code src/jni/natives/packed.rs} reads them.
 */
final class PackedCall {
    private static final ThreadLocal<PackedCall> OWN = ThreadLocal.withInitial(PackedCall::new);

    private long[] words = new long[128];
    private int length;

    private PackedCall() {}

    /** Whether {@code ND4J_RS_SYNC} is set. */
    static native boolean isSynchronous();

    /** Returns the number that {@link #runEntry} knows an entry by. */
    static native int findEntry(String name);

    private static native void runEntry(int entry, int number, long operand, long[] words, int length);

    /** Returns whether the op moved an output's memory, as one that grows its buffer does. */
    private static native boolean runCustom(long hash, boolean inPlace, long generator, long[] words, int length);

    /** Returns the outputs' shape infos, one after another. */
    private static native long[] findShapes(long hash, long[] words, int length);

    /**
     * Runs an op that is not a custom one.
     *
     * @param number the op's number in its family
     * @param operand the bits of a scalar, or the handle of a random op's generator, which the caller keeps reachable
     * @param axes for an entry that takes some
     * @param extras the op's extra arguments, or null. What is not a number counts as 0.
     * @param extrasType the type that those are rounded to
     * @param arrays the entry's arrays. Those that are null are left out.
     */
    static void run(Entry entry, int number, long operand, int[] axes, Object[] extras, DataType extrasType,
            INDArray... arrays) {
        PackedCall call = start();
        call.putArrays(Arrays.asList(arrays));
        call.put(axes.length);
        for (int axis : axes) {
            call.put(axis);
        }
        call.putExtras(extras, extrasType);
        runEntry(entry.index, number, operand, call.words, call.length);
        Reachability.fence(arrays);
    }

    /**
     * A custom op's operands, from its context if it has one. They must be used before this thread packs anything
     * else, and the caller keeps them reachable.
     */
    static PackedCall of(CustomOp op, OpContext context, List<INDArray> outputs) {
        if (context == null) {
            return start().putOperands(op.inputArguments(), outputs)
                    .putArguments(op.iArgs(), op.tArgs(), op.bArgs(), Arrays.asList(op.dArgs()));
        }
        return start().putOperands(context.getInputArrays(), outputs).putArguments(
                Longs.toArray(context.getIArguments()), Doubles.toArray(context.getTArguments()),
                Booleans.toArray(context.getBArguments()), context.getDArguments());
    }

    /** A stock buffer remembers its host address, which changes when an op grows it. */
    static void refreshHostAddresses(List<INDArray> outputs) {
        outputs.stream().filter(output -> !output.isEmpty())
                .forEach(output -> ((BaseCudaDataBuffer) output.data()).actualizePointerAndIndexer());
    }

    void run(long hash, boolean inPlace, long generator, List<INDArray> outputs) {
        if (runCustom(hash, inPlace, generator, words, length)) {
            refreshHostAddresses(outputs);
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

    private void putArrays(List<INDArray> arrays) {
        int count = length;
        put(0);
        for (INDArray array : arrays) {
            if (array != null) {
                words[count]++;
                boolean hasData = !array.isEmpty();
                put(hasData ? Buffers.handleOf(array.data()) : 0);
                put(hasData ? Buffers.offsetOf(array.data()) : 0);
                putAll(array.shapeInfoJava());
            }
        }
    }

    private void putExtras(Object[] extras, DataType type) {
        put(type.toInt());
        put(extras == null ? 0 : extras.length);
        for (int i = 0; extras != null && i < extras.length; i++) {
            Number value = extras[i] instanceof Number ? (Number) extras[i] : 0;
            put(Shape.isR(type) ? Double.doubleToRawLongBits(value.doubleValue()) : value.longValue());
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
        reserve(values.length);
        System.arraycopy(values, 0, words, length, values.length);
        length += values.length;
    }

    private void put(long word) {
        reserve(1);
        words[length++] = word;
    }

    private void reserve(int more) {
        if (length + more > words.length) {
            words = Arrays.copyOf(words, 2 * (length + more));
        }
    }
}

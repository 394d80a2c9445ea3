package nd4jrs.exec;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import nd4jrs.buffer.Buffers;
import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.Pointer;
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
 * <p>The operands travel as words. First comes a description: which op it is, and then lists, each after its length.
 * An array appears there as its shape info. Each array's handle and offset in bytes follow the description, so that
 * the library can tell a repeated op by that alone. {@code src/jni/natives/packed.rs} reads them.
 */
final class PackedCall {
    private static final ThreadLocal<PackedCall> OWN = ThreadLocal.withInitial(PackedCall::new);
    private static final int FIRST_CAPACITY = 128;
    /** Integers, floating-point numbers, flags and types. */
    private static final int ARGUMENT_LISTS = 4;

    /** Native memory, which the library reads in place. */
    private LongBuffer words;
    private long address;
    private int length;
    private long[] places = new long[16];
    private int arrayCount;

    private PackedCall() {
        allocate(FIRST_CAPACITY);
    }

    /** Whether {@code ND4J_RS_SYNC} is set. */
    static native boolean isSynchronous();

    /** Returns the number that {@link #runEntry} knows an entry by. */
    static native int findEntry(String name);

    private static native void runEntry(long address, int length, int arrays);

    /** Returns whether the op moved an output's memory, as one that grows its buffer does. */
    private static native boolean runCustom(long address, int length, int arrays, long generator);

    /** Returns the outputs' shape infos, one after another. */
    private static native long[] findShapes(long address, int length, int arrays);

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
        PackedCall call = start(entry.index, number);
        call.put(operand);
        call.putArrays(Arrays.asList(arrays));
        call.put(axes.length);
        for (int axis : axes) {
            call.put(axis);
        }
        call.putExtras(extras, extrasType);
        call.finish();
        runEntry(call.address, call.length, call.arrayCount);
        Reachability.fence(arrays);
    }

    /** Runs a custom op that takes two arrays to one, and has neither arguments nor random draws. */
    static void run(long hash, INDArray x, INDArray y, INDArray z) {
        PackedCall call = start(hash, 0);
        call.put(2);
        call.putArray(x);
        call.putArray(y);
        call.put(1);
        call.putArray(z);
        for (int list = 0; list < ARGUMENT_LISTS; list++) {
            call.put(0);
        }
        call.finish();
        runCustom(call.address, call.length, call.arrayCount, 0);
        Reachability.fence(x);
        Reachability.fence(y);
        Reachability.fence(z);
    }

    /**
     * A custom op's operands, from its context if it has one. They must be used before this thread packs anything
     * else, and the caller keeps them reachable.
     */
    static PackedCall of(long hash, boolean inPlace, CustomOp op, OpContext context, List<INDArray> outputs) {
        PackedCall call = start(hash, inPlace ? 1 : 0);
        call.putArrays(context == null ? op.inputArguments() : context.getInputArrays());
        call.putArrays(outputs);
        if (context == null) {
            call.putArguments(op.iArgs(), op.tArgs(), op.bArgs(), Arrays.asList(op.dArgs()));
        } else {
            call.putArguments(Longs.toArray(context.getIArguments()), Doubles.toArray(context.getTArguments()),
                    Booleans.toArray(context.getBArguments()), context.getDArguments());
        }
        call.finish();
        return call;
    }

    /** A stock buffer remembers its host address, which changes when an op grows it. */
    static void refreshHostAddresses(List<INDArray> outputs) {
        outputs.stream().filter(output -> !output.isEmpty())
                .forEach(output -> ((BaseCudaDataBuffer) output.data()).actualizePointerAndIndexer());
    }

    void run(long generator, List<INDArray> outputs) {
        if (runCustom(address, length, arrayCount, generator)) {
            refreshHostAddresses(outputs);
        }
    }

    List<LongShapeDescriptor> outputShapes() {
        long[] infos = findShapes(address, length, arrayCount);
        List<LongShapeDescriptor> shapes = new ArrayList<>();
        for (int start = 0; start < infos.length; start += Shape.shapeInfoLength(infos[start])) {
            long[] info = Arrays.copyOfRange(infos, start, start + Shape.shapeInfoLength(infos[start]));
            shapes.add(LongShapeDescriptor.fromShape(Shape.shape(info), Shape.stride(info),
                    Shape.elementWiseStride(info), Shape.order(info), ArrayOptionsHelper.dataType(info),
                    ArrayOptionsHelper.arrayType(info) == ArrayType.EMPTY));
        }
        return shapes;
    }

    private static PackedCall start(long first, long second) {
        PackedCall call = OWN.get();
        call.length = 0;
        call.arrayCount = 0;
        call.put(first);
        call.put(second);
        return call;
    }

    private void finish() {
        putWords(places, 2 * arrayCount);
    }

    private void putArrays(List<INDArray> arrays) {
        int start = length;
        int earlier = arrayCount;
        put(0);
        for (INDArray array : arrays) {
            if (array != null) {
                putArray(array);
            }
        }
        words.put(start, arrayCount - earlier);
    }

    private void putArray(INDArray array) {
        if (2 * arrayCount == places.length) {
            places = Arrays.copyOf(places, 2 * places.length);
        }
        boolean hasData = !array.isEmpty();
        places[2 * arrayCount] = hasData ? Buffers.handleOf(array.data()) : 0;
        places[2 * arrayCount + 1] = hasData ? Buffers.offsetOf(array.data()) : 0;
        arrayCount++;
        putAll(array.shapeInfoJava());
    }

    private void putExtras(Object[] extras, DataType type) {
        put(type.toInt());
        put(extras == null ? 0 : extras.length);
        for (int i = 0; extras != null && i < extras.length; i++) {
            Number value = extras[i] instanceof Number ? (Number) extras[i] : 0;
            put(Shape.isR(type) ? Double.doubleToRawLongBits(value.doubleValue()) : value.longValue());
        }
    }

    private void putArguments(long[] integers, double[] floats, boolean[] flags, List<DataType> types) {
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
    }

    private void putAll(long[] values) {
        put(values.length);
        putWords(values, values.length);
    }

    private void putWords(long[] values, int count) {
        reserve(count);
        for (int i = 0; i < count; i++) {
            words.put(length + i, values[i]);
        }
        length += count;
    }

    private void put(long word) {
        reserve(1);
        words.put(length++, word);
    }

    private void reserve(int more) {
        if (length + more > words.capacity()) {
            LongBuffer old = words;
            allocate(2 * (length + more));
            words.duplicate().put(old);
        }
    }

    private void allocate(int capacity) {
        ByteBuffer memory = ByteBuffer.allocateDirect(Math.multiplyExact(capacity, Long.BYTES));
        address = new Pointer(memory).address();
        words = memory.order(ByteOrder.nativeOrder()).asLongBuffer();
    }
}

package nd4jrs.harness;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** An ND4J array inside a buffer whose other bytes are poison, with the means to see what an op has written. */
public final class Operand implements AutoCloseable {
    public final INDArray array;
    private final INDArray buffer;
    private final int[] offsets;
    private final int margin;
    private final byte[] before;

    /** With no elements in {@code values} but a shape that has some, the array itself is poison too. */
    private Operand(Values values, Layout layout, boolean output) {
        DataType type = values.type;
        long[] strides = layout.strides(values.shape);
        offsets = Layout.offsets(values.shape, strides);
        margin = layout.margin(output);
        int length = margin + offsets[offsets.length - 1] + 1 + margin;

        before = new byte[length * type.width()];
        // NaN spreads through whatever reads it. For integers, any unlikely number has to do.
        Arrays.fill(before, (byte) (type.isFPType() ? 0xff : 0x5b));
        ByteBuffer image = ByteBuffer.wrap(before);
        for (int i = 0; i < values.elements.length; i++) {
            Elements.store(type, image, margin + offsets[i], values.elements[i]);
        }

        buffer = Nd4j.createUninitialized(type, length);
        Values.hostMemory(buffer, length).put(before);
        AffinityManager affinity = Nd4j.getAffinityManager();
        affinity.tagLocation(buffer, AffinityManager.Location.HOST);
        affinity.ensureLocation(buffer, AffinityManager.Location.DEVICE);
        // Leaves the host side stale, so that the check afterwards sees what is on the device.
        affinity.tagLocation(buffer, AffinityManager.Location.DEVICE);
        array = Nd4j.create(buffer.data(), values.shape, strides, margin, layout.order());
    }

    private Operand(INDArray empty) {
        array = empty;
        buffer = null;
        offsets = new int[0];
        margin = 0;
        before = new byte[0];
    }

    /** An array that holds {@code values}. */
    public static Operand holding(Values values, Layout layout, boolean output) {
        return values.elements.length == 0 ? empty(values) : new Operand(values, layout, output);
    }

    /** An output of the same dtype and shape as {@code like}, full of poison. */
    static Operand blank(Values like, Layout layout) {
        return like.elements.length == 0
                ? empty(like)
                : new Operand(new Values(like.type, like.shape, new long[0]), layout, true);
    }

    private static Operand empty(Values like) {
        return new Operand(like.shape.length == 0 ? Nd4j.empty(like.type) : Nd4j.create(like.type, like.shape));
    }

    /** Fails if any byte has changed, other than the array's own elements if it is {@code writable}. */
    public void checkIntact(String name, boolean writable) {
        if (buffer == null) {
            return;
        }
        int width = array.dataType().width();
        byte[] after = new byte[before.length];
        Values.hostMemory(buffer, before.length / width).get(after);
        if (writable) {
            for (int offset : offsets) {
                System.arraycopy(before, (margin + offset) * width, after, (margin + offset) * width, width);
            }
        }
        int changed = Arrays.mismatch(before, after);
        if (changed >= 0) {
            throw new AssertionError(name + (writable ? " was written outside its view" : " was changed")
                    + ", at offset " + (changed / width - margin));
        }
    }

    @Override
    public void close() {
        if (buffer != null) {
            buffer.data().close();
        }
    }
}

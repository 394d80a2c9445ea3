package nd4jrs.harness;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** An array in plain Java, in c order. It moves to and from ND4J as bytes, so no op under test takes part. */
public final class Values {
    public final DataType type;
    public final long[] shape;
    /** Encoded as {@link Elements} describes. */
    public final long[] elements;

    public Values(DataType type, long[] shape, long[] elements) {
        this.type = type;
        this.shape = shape;
        this.elements = elements;
    }

    static Values of(INDArray array) {
        DataType type = array.dataType();
        if (array.isEmpty()) {
            return new Values(type, array.shape(), new long[0]);
        }
        int[] offsets = Layout.offsets(array.shape(), array.stride());
        ByteBuffer memory = hostMemory(array, offsets[offsets.length - 1] + 1);
        long[] elements = new long[offsets.length];
        Arrays.setAll(elements, i -> Elements.load(type, memory, offsets[i]));
        return new Values(type, array.shape(), elements);
    }

    static List<Values> of(INDArray[] arrays) {
        return Stream.of(arrays).map(Values::of).collect(Collectors.toList());
    }

    /** The first elements of the array's host side, brought up to date. */
    static ByteBuffer hostMemory(INDArray array, int elements) {
        Nd4j.getAffinityManager().ensureLocation(array, AffinityManager.Location.HOST);
        long bytes = (long) elements * array.dataType().width();
        return new BytePointer(array.data().addressPointer()).position(0).capacity(bytes).limit(bytes).asByteBuffer();
    }

    public double get(int index) {
        return Elements.toDouble(type, elements[index]);
    }

    /** The same numbers in a floating-point type that is at least as wide. */
    Values widen(DataType wider) {
        return new Values(wider, shape, elements);
    }

    /** A copy with one element changed. */
    Values with(int index, double value) {
        long[] copy = elements.clone();
        copy[index] = Elements.fromDouble(type, value);
        return new Values(type, shape, copy);
    }
}

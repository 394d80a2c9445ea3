package nd4jrs.sweep;

import java.io.Serializable;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.iter.NdIndexIterator;
import org.nd4j.linalg.api.ndarray.INDArray;

/** What a call returned and left in its arguments: the types and shapes as text, and the numbers apart. */
final class Outcome implements Serializable {
    private static final long serialVersionUID = 1;

    private final boolean hasThrown;
    private final StringBuilder form = new StringBuilder();
    private final ArrayList<Double> numbers = new ArrayList<>();

    Outcome(List<Object> objects) {
        hasThrown = false;
        objects.forEach(this::add);
    }

    Outcome(Throwable error) {
        hasThrown = true;
        form.append(error);
    }

    boolean hasThrown() {
        return hasThrown;
    }

    boolean matches(Outcome other, DataType type) {
        return form.toString().contentEquals(other.form) && numbers.size() == other.numbers.size()
                && IntStream.range(0, numbers.size())
                        .allMatch(i -> isClose(numbers.get(i), other.numbers.get(i), tolerance(type)));
    }

    /** The CPU backend rounds to 16 bits after each step. Integers often give results in FLOAT. */
    private static double tolerance(DataType type) {
        switch (type) {
            case DOUBLE: return 1e-6;
            case HALF: return 1e-2;
            case BFLOAT16: return 5e-2;
            default: return 1e-5;
        }
    }

    private static boolean isClose(Double one, Double other, double tolerance) {
        return one.equals(other) || Math.abs(one - other) <= tolerance * Math.max(1, Math.abs(other));
    }

    private void add(Object object) {
        if (object instanceof INDArray) {
            addArray((INDArray) object);
        } else if (object instanceof DataBuffer) {
            DataBuffer buffer = (DataBuffer) object;
            form.append(buffer.dataType());
            IntStream.range(0, (int) buffer.length()).mapToDouble(buffer::getDouble).forEach(numbers::add);
        } else if (object instanceof Number) {
            numbers.add(((Number) object).doubleValue());
        } else if (object instanceof Buffer) {
            form.append(((Buffer) object).remaining());
        } else if (object instanceof List) {
            ((List<?>) object).forEach(this::add);
        } else if (object != null && object.getClass().isArray()) {
            IntStream.range(0, Array.getLength(object)).forEach(i -> add(Array.get(object, i)));
        } else if (object == null || object instanceof String || object instanceof Boolean
                || object instanceof Character || object instanceof Enum) {
            form.append(object);
        }
        if (!(object instanceof Number)) {
            form.append(' ');
        }
    }

    private void addArray(INDArray array) {
        form.append(array.dataType()).append(Arrays.toString(array.shape()));
        if (array.isEmpty()) {
            return;
        }
        // The CPU backend's getDouble takes UINT64 for signed.
        Consumer<long[]> read = index -> numbers.add(array.isR() ? array.getDouble(index) : array.getLong(index));
        if (array.rank() == 0) {
            read.accept(new long[] {0});
        } else {
            new NdIndexIterator(array.shape()).forEachRemaining(read);
        }
    }

    @Override
    public String toString() {
        return form + (hasThrown ? "" : numbers.toString());
    }
}

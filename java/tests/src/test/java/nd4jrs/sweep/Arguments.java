package nd4jrs.sweep;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.INDArrayIndex;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Conditions;

/**
 * Makes the arguments of one call from their types alone.
 *
 * <p>They are harmless, since the CPU backend checks little: no zeros to divide by, and no index outside its array.
 */
final class Arguments {
    /** How the arrays of a call are laid out. */
    enum Form { MATRIX, TRANSPOSED_VIEW, STRIDED_VECTOR }

    /** Lists of integers, by their position among such lists. As values, shape and strides, these fit together. */
    private static final int[][] LISTS = {{1, 2}, {2, 1}, {1, 1}, {1, 1}};

    private final Method method;
    private final DataType type;
    private final Form form;
    private final Random random = new Random(1);
    private final Map<Class<?>, Supplier<Object>> makers = new HashMap<>();
    private int arrays;
    private int lists;

    Arguments(Method method, DataType type, Form form) {
        this.method = method;
        this.type = type;
        this.form = form;
        boolean isCreation = method.getName().matches("create.*|zeros");
        makers.put(INDArray.class, this::array);
        makers.put(INDArray[].class, () -> new INDArray[] {array(), array()});
        makers.put(Collection.class, () -> new ArrayList<>(List.of(array(), array())));
        makers.put(DataBuffer.class, () -> values(9).data());
        makers.put(DataType.class, () -> type);
        makers.put(Condition.class, () -> Conditions.greaterThan(type == DataType.BOOL ? 0 : 3));
        makers.put(INDArrayIndex[].class, () -> new INDArrayIndex[] {NDArrayIndex.interval(0, 3)});
        makers.put(Random.class, () -> new Random(2));
        makers.put(Number.class, () -> type == DataType.BOOL ? 1 : 2);
        makers.put(double.class, () -> type == DataType.BOOL ? 1.0 : 2.0);
        makers.put(float.class, () -> type == DataType.BOOL ? 1f : 2f);
        makers.put(int.class, () -> form == Form.STRIDED_VECTOR && !isCreation ? 0 : 1);
        makers.put(long.class, () -> isCreation && lists > 0 ? 0L : 1L);
        makers.put(boolean.class, () -> form != Form.MATRIX);
        makers.put(char.class, () -> form == Form.MATRIX ? 'c' : 'f');
        makers.put(int[].class, this::list);
        makers.put(long[].class, () -> IntStream.of(list()).asLongStream().toArray());
        makers.put(double[].class, () -> new double[] {0.75, 100});
        makers.put(float[].class, () -> new float[] {0.75f, 100});
        makers.put(short[].class, () -> new short[] {0, 100});
        makers.put(byte[].class, () -> new byte[] {0, 100});
        makers.put(boolean[].class, () -> new boolean[] {false, true});
        makers.put(double[][].class, () -> new double[][] {{1, 2}, {3, 4.5}});
        makers.put(float[][].class, () -> new float[][] {{1, 2}, {3, 4.5f}});
    }

    boolean canMake(Class<?> parameter) {
        return makers.containsKey(parameter);
    }

    Object make(Class<?> parameter) {
        return makers.get(parameter).get();
    }

    /** An axis for a method that is given an array, and otherwise values, a shape or strides. */
    private int[] list() {
        boolean wantsShape = arrays == 0 || method.getName().matches("tile|repmat");
        if (method.getName().matches("reshape|broadcast")) {
            return form == Form.STRIDED_VECTOR ? new int[] {1, 3} : new int[] {3, 3};
        } else if (method.getName().matches("permutei?|putScalar|get(Double|Float|Int|Long|Number|Scalar)")) {
            return form == Form.STRIDED_VECTOR ? new int[] {0} : new int[] {1, 0};
        }
        return wantsShape ? LISTS[lists++].clone() : new int[] {form == Form.MATRIX ? 1 : 0};
    }

    private INDArray array() {
        boolean isOperand = arrays++ > 0;
        if (isOperand && method.getName().matches(".*RowVector|put(Row|Column|Slice)")) {
            return values(3);
        } else if (isOperand && method.getName().endsWith("ColumnVector")) {
            return values(3).reshape(3, 1);
        }
        switch (form) {
            case MATRIX: return values(9).reshape(3, 3);
            case TRANSPOSED_VIEW: return values(18).reshape(2, 3, 3).slice(1).transpose();
            default: return values(9).reshape(3, 3).getColumn(1);
        }
    }

    /** The numbers from 1 to 9, shuffled. */
    private INDArray values(int count) {
        List<Integer> numbers = IntStream.range(0, count).mapToObj(i -> 1 + i % 9).collect(Collectors.toList());
        Collections.shuffle(numbers, random);
        long[] values = numbers.stream().mapToLong(number -> type == DataType.BOOL ? number % 2 : number).toArray();
        return Nd4j.create(Nd4j.createTypedBuffer(values, type), new long[] {count});
    }
}

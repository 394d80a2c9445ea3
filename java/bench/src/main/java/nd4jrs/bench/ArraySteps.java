package nd4jrs.bench;

import static java.util.Map.entry;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import nd4jrs.Native;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.broadcast.BroadcastAddOp;
import org.nd4j.linalg.api.ops.impl.summarystats.Variance;
import org.nd4j.linalg.api.ops.impl.transforms.strict.Tanh;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Single ops, each on as many elements as an 8192 x 8192 matrix has. {@code bench/torch_arrays.py} has the twins. */
final class ArraySteps {
    static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            entry("copy", () -> unary((x, z) -> z.assign(x))),
            entry("add", () -> add(matrix(), matrix())),
            entry("add_row", ArraySteps::addRow),
            entry("tanh", () -> unary((x, z) -> Nd4j.exec(new Tanh(x, z)))),
            entry("transpose", () -> unary((x, z) -> z.assign(x.transpose()))),
            entry("sum", () -> sum(matrix(), 0, 1)),
            entry("sum_0", () -> sum(matrix(), 0)),
            entry("sum_1", () -> sum(matrix(), 1)),
            entry("softmax", () -> custom("softmax", new int[] {1}, matrix())),
            entry("uniform", () -> unary((x, z) -> Nd4j.rand(z))),
            entry("argmax", () -> custom("argmax", new int[] {1}, matrix())),
            entry("variance", ArraySteps::variance),
            entry("cast", ArraySteps::cast),
            entry("pull_rows", ArraySteps::pullRows),
            entry("gaussian", () -> unary((x, z) -> Nd4j.randn(z))),
            entry("add_half", () -> add(matrix().castTo(FLOAT16), matrix().castTo(FLOAT16))),
            entry("add_strided", () -> add(evenColumns(matrix()), evenColumns(matrix()))),
            entry("sum_tall_0", () -> sum(matrix().reshape(-1, 16), 0)),
            entry("sum_tall_1", () -> sum(matrix().reshape(-1, 16), 1)),
            entry("sum_wide_0", () -> sum(matrix().reshape(16, -1), 0)),
            entry("sum_wide_1", () -> sum(matrix().reshape(16, -1), 1)),
            entry("sort", () -> unary((x, z) -> Nd4j.sort(z.assign(x), true))),
            entry("sort_rows", () -> unary((x, z) -> Nd4j.sort(z.assign(x), 1, true))),
            entry("gemm", () -> product(FLOAT, ArraySteps.SIDE, ArraySteps.SIDE)),
            entry("gemm_half", () -> product(FLOAT16, ArraySteps.SIDE, ArraySteps.SIDE)),
            entry("batched_matmul", () -> product(FLOAT, Size.of(256, 2), ArraySteps.IMAGE, ArraySteps.IMAGE)),
            entry("gather", () -> custom("gather", new int[] {0}, matrix(), rowIndices())),
            entry("scatter_add", () -> custom("scatter_add", new int[0], matrix(), rowIndices(), matrix())),
            entry("cumsum", () -> custom("cumsum", new int[] {0, 0, 1}, matrix())),
            entry("top_k", () -> custom("top_k", new int[] {16}, matrix())),
            entry("concat", () -> custom("concat", new int[] {1}, matrix(), matrix())),
            entry("resize", ArraySteps::resize));

    /** A step queues this many calls and then waits, so that the wait is a small part of it. */
    private static final int CALLS = 10;
    private static final int TINY_CALLS = 1000;
    private static final int SIDE = Size.of(8192, 16);
    private static final int IMAGE = Size.of(512, 8);

    private ArraySteps() {}

    /** A thousand in-place additions of 4 x 4 arrays. */
    static Runnable tinyAdds() {
        INDArray x = random(4, 4);
        INDArray y = random(4, 4);
        return repeated(TINY_CALLS, () -> x.addi(y));
    }

    private static Runnable repeated(int calls, Runnable call) {
        return () -> {
            for (int i = 0; i < calls; i++) {
                call.run();
            }
            Native.synchronize();
        };
    }

    private static INDArray random(long... shape) {
        return Nd4j.rand(FLOAT, shape);
    }

    private static INDArray matrix() {
        return random(SIDE, SIDE);
    }

    private static INDArray evenColumns(INDArray matrix) {
        return matrix.get(NDArrayIndex.all(), NDArrayIndex.interval(0, 2, SIDE));
    }

    private static int[] randomRows() {
        return new Random(1).ints(SIDE, 0, SIDE).toArray();
    }

    private static INDArray rowIndices() {
        return Nd4j.createFromArray(randomRows()).castTo(INT64);
    }

    private static Runnable unary(BiConsumer<INDArray, INDArray> call) {
        INDArray x = matrix();
        INDArray z = matrix();
        return repeated(CALLS, () -> call.accept(x, z));
    }

    /** The first call allocates the outputs, and the others reuse them. */
    private static Runnable custom(String name, int[] ints, INDArray... inputs) {
        DynamicCustomOp op = DynamicCustomOp.builder(name).addInputs(inputs).addIntegerArguments(ints).build();
        return repeated(CALLS, () -> Nd4j.exec(op));
    }

    private static Runnable add(INDArray x, INDArray y) {
        INDArray z = Nd4j.createUninitialized(x.dataType(), x.shape());
        return repeated(CALLS, () -> x.add(y, z));
    }

    private static Runnable addRow() {
        INDArray row = random(SIDE);
        return unary((x, z) -> Nd4j.exec(new BroadcastAddOp(x, row, z, 1)));
    }

    private static Runnable sum(INDArray x, int... axes) {
        INDArray z = x.sum(axes);
        return repeated(CALLS, () -> x.sum(z, axes));
    }

    private static Runnable variance() {
        INDArray x = matrix();
        INDArray z = random(SIDE);
        return repeated(CALLS, () -> Nd4j.getExecutioner().exec(new Variance(x, z, true, 1)));
    }

    private static Runnable cast() {
        INDArray half = matrix().castTo(FLOAT16);
        return unary((x, z) -> half.assign(x));
    }

    private static Runnable pullRows() {
        int[] rows = randomRows();
        return unary((x, z) -> Nd4j.pullRows(x, z, 1, rows));
    }

    private static Runnable resize() {
        return custom("resize_bilinear", new int[] {IMAGE, IMAGE}, random(Size.of(64, 2), IMAGE / 2, IMAGE / 2, 4));
    }

    private static Runnable product(DataType type, long... shape) {
        return custom("matmul", new int[0], Nd4j.randn(type, shape), Nd4j.randn(type, shape));
    }
}

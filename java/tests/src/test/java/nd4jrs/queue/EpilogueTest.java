package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Random;
import java.util.function.Consumer;
import java.util.function.IntBinaryOperator;
import nd4jrs.Native;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** A sum and a ReLU join the product that they follow. The values are small integers, so every result is exact. */
final class EpilogueTest {
    private static final WorkspaceConfiguration ROOMY = WorkspaceConfiguration.builder().initialSize(1 << 20).build();

    private final Random random = new Random(1);

    @ParameterizedTest
    @CsvSource({"1, 70, 12, c", "9, 70, 2, c", "6, 70, 6, c", "6, 70, 6, f", "7, 80, 13, f", "4, 3000, 8, c"})
    void theyTakeNoLaunchOfTheirOwn(int rows, int depth, int columns, char order) {
        Layer layer = new Layer(rows, depth, columns, order);
        int[][] bias = integers(rows, columns);
        INDArray matrix = array(bias);
        INDArray inOtherOrder = matrix.dup('f');
        long alone = layer.launches(z -> {}, (i, j) -> layer.product(i, j));
        long withRow = layer.launches(z -> Transforms.relu(z.addiRowVector(matrix.getRow(0, true)), false),
                (i, j) -> Math.max(layer.product(i, j) + bias[0][j], 0));
        long withColumn = layer.launches(z -> z.addiColumnVector(matrix.getColumn(0, true)),
                (i, j) -> layer.product(i, j) + bias[i][0]);
        assertEquals(alone, withRow);
        // ND4J adds a vector of one element as a number, which has no address for a kernel to read.
        assertEquals(rows > 1 ? alone : alone + 1, withColumn);
        assertEquals(alone, layer.launches(z -> z.addi(inOtherOrder), (i, j) -> layer.product(i, j) + bias[i][j]));

        // These cannot join as they stand, and must come out right all the same.
        layer.launches(z -> Transforms.relu(z, false).addi(matrix),
                (i, j) -> Math.max(layer.product(i, j), 0) + bias[i][j]);
        layer.launches(z -> z.addi(matrix).addi(matrix), (i, j) -> layer.product(i, j) + 2 * bias[i][j]);
        layer.launches(z -> z.addi(z), (i, j) -> 2 * layer.product(i, j));
        layer.launches(z -> z.addi(matrix.mul(3)), (i, j) -> layer.product(i, j) + 3 * bias[i][j]);
        layer.launches(z -> {
            INDArray before = z.dup();
            z.addi(matrix).subi(before);
        }, (i, j) -> bias[i][j]);
        layer.launches(z -> {
            z.addi(matrix);
            matrix.assign(0).addi(100).sumNumber();
        }, (i, j) -> layer.product(i, j) + bias[i][j]);
    }

    private int[][] integers(int rows, int columns) {
        int[][] values = new int[rows][];
        for (int i = 0; i < rows; i++) {
            values[i] = random.ints(columns, -9, 10).toArray();
        }
        return values;
    }

    private static INDArray array(int[][] values) {
        return Nd4j.createFromArray(values).castTo(FLOAT);
    }

    private final class Layer {
        private final int[][] inputs;
        private final int[][] weights;
        private final char order;

        Layer(int rows, int depth, int columns, char order) {
            inputs = integers(rows, depth);
            weights = integers(depth, columns);
            this.order = order;
        }

        int product(int row, int column) {
            int sum = 0;
            for (int k = 0; k < weights.length; k++) {
                sum += inputs[row][k] * weights[k][column];
            }
            return sum;
        }

        /** Checks the product after its tail, and returns the launches of both. */
        long launches(Consumer<INDArray> tail, IntBinaryOperator expected) {
            INDArray x = array(inputs);
            INDArray w = array(weights);
            Native.synchronize();
            long before = Native.counter("launches");
            try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(ROOMY, "epilogue")) {
                INDArray z = Nd4j.createUninitialized(FLOAT, new long[] {x.rows(), w.columns()}, order);
                tail.accept(x.mmuli(w, z));
                z.getFloat(0, 0);
                long launches = Native.counter("launches") - before;
                for (int i = 0; i < z.rows(); i++) {
                    float[] wanted = new float[z.columns()];
                    float[] found = new float[z.columns()];
                    for (int j = 0; j < wanted.length; j++) {
                        wanted[j] = expected.applyAsInt(i, j);
                        found[j] = z.getFloat(i, j);
                    }
                    assertArrayEquals(wanted, found, 0, "row " + i + " in " + scope.getId());
                }
                return launches;
            }
        }
    }
}

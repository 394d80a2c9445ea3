package nd4jrs.bench;

import static java.util.Map.entry;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.eigen.Eigen;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.inverse.InvertMatrix;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Short programs on arrays. Each ends by reading its result, or the mean of a large one, so that none of its work can
 * be left undone. {@code bench/torch_programs.py} has the twins.
 */
final class ProgramRows {
    static final Map<String, Supplier<Runnable>> ROWS = Map.ofEntries(
            entry("expression", ProgramRows::expression),
            entry("row_loop", ProgramRows::rowLoop),
            entry("distances", ProgramRows::distances),
            entry("cholesky", () -> onMatrix(positiveDefinite(Size.of(4096, 8)), Nd4j.linalg()::cholesky)),
            entry("invert", () -> onMatrix(normal(Size.of(2048, 8)), a -> InvertMatrix.invert(a, false))),
            entry("svd", () -> onMatrix(normal(Size.of(1024, 8)), a -> Nd4j.linalg().svd(a, false, true))),
            entry("eigh", () -> onMatrix(symmetric(Size.of(1024, 8)),
                    a -> Eigen.symmetricGeneralizedEigenvalues(a.dup(), true))),
            entry("upload", ProgramRows::upload),
            entry("download", ProgramRows::download),
            entry("scalars", ProgramRows::scalars));

    /** The floats in 256 MB. */
    private static final int TRANSFER = Size.of(64 << 20, 64);

    private ProgramRows() {}

    private static void readMean(INDArray result) {
        Steps.check(result.meanNumber().doubleValue());
    }

    /** Each step changes an input, so that its result cannot be remembered from the step before. */
    private static INDArray touched(INDArray matrix) {
        matrix.get(NDArrayIndex.interval(0, 1), NDArrayIndex.interval(0, 1)).addi(1e-3);
        return matrix;
    }

    private static Runnable expression() {
        int rows = Size.of(4096, 4);
        Supplier<INDArray> random = () -> Nd4j.rand(FLOAT, rows, 2 * rows);
        INDArray a = random.get();
        INDArray b = random.get();
        INDArray c = random.get();
        INDArray d = random.get().addi(1);
        return () -> Steps.check(Transforms.tanh(touched(a).mul(b).add(c).div(d)).sumNumber().doubleValue());
    }

    private static Runnable rowLoop() {
        INDArray table = Nd4j.rand(FLOAT, Size.of(2000, 4), 128);
        INDArray mean = table.mean(0);
        return () -> {
            INDArray squares = Nd4j.zeros(FLOAT, 128);
            touched(table);
            for (int row = 0; row < table.rows(); row++) {
                INDArray difference = table.getRow(row).sub(mean);
                squares.addi(difference.mul(difference));
            }
            readMean(squares);
        };
    }

    private static Runnable distances() {
        int points = Size.of(8192, 8);
        INDArray others = Nd4j.rand(FLOAT, points, 128);
        return onMatrix(Nd4j.rand(FLOAT, points, 128), a -> Transforms.allEuclideanDistances(a, others, 1));
    }

    private static INDArray normal(int size) {
        return Nd4j.randn(FLOAT, size, size);
    }

    private static INDArray symmetric(int size) {
        INDArray half = normal(size);
        return half.add(half.transpose());
    }

    private static INDArray positiveDefinite(int size) {
        INDArray root = normal(size);
        return root.mmul(root.transpose()).divi(size).addi(Nd4j.eye(size));
    }

    private static Runnable onMatrix(INDArray a, UnaryOperator<INDArray> call) {
        return () -> readMean(call.apply(touched(a)));
    }

    private static Runnable upload() {
        float[] values = HostArray.uniform(TRANSFER).values();
        return () -> readMean(Nd4j.createFromArray(values));
    }

    /** The addition leaves the only current copy on the GPU. */
    private static Runnable download() {
        INDArray x = Nd4j.rand(FLOAT, TRANSFER);
        return () -> Steps.check(x.addi(1).toFloatVector()[0]);
    }

    private static Runnable scalars() {
        INDArray x = Nd4j.zeros(FLOAT, Size.of(10_000, 200));
        return () -> {
            double sum = 0;
            for (long i = 0; i < x.length(); i++) {
                x.putScalar(i, i);
                sum += x.getDouble(i);
                if (i % 100 == 99) {
                    x.addi(1);
                }
            }
            Steps.check(sum + x.getDouble(0L));
        };
    }
}

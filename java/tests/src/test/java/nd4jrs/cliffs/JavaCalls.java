package nd4jrs.cliffs;

import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.ImagePreProcessingScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;

/** The calls that programs make around ops. Each takes a matrix that was last written on the GPU. */
final class JavaCalls {
    private static final int NARROW = 10;
    private static final int MERGED = 8;

    private final Map<String, List<Series>> series = new TreeMap<>();

    JavaCalls() {
        read("toFloatVector", Float.BYTES, x -> x.reshape(-1).toFloatVector());
        read("toDoubleVector", Double.BYTES, x -> x.reshape(-1).toDoubleVector());
        read("toFloatMatrix", Float.BYTES, INDArray::toFloatMatrix);
        read("toDoubleMatrix", Double.BYTES, INDArray::toDoubleMatrix);
        add("Evaluation.eval", 2, 0, x -> new Evaluation().eval(x, x));
        add("RegressionEvaluation.eval", 2, 0, x -> new RegressionEvaluation().eval(x, x));
        add("DataSet.merge", 4 * MERGED, 0, x -> DataSet.merge(Collections.nCopies(MERGED, new DataSet(x, x))));
        add("DataSet.shuffle", 4, 0, x -> new DataSet(x, x.dup()).shuffle(1));
        // These ops have no case that can grow.
        add("CheckNumerics", 2, 0, x -> Nd4j.exec(DynamicCustomOp.builder("check_numerics")
                .addInputs(x, Nd4j.scalar("x")).build())[0].close());
        add("AlphaDropoutBp", 3, 0, x -> Nd4j.exec(DynamicCustomOp.builder("alpha_dropout_bp").addInputs(x, x)
                .addFloatingPointArguments(0.5, 3.0, 5.0, 7.0).addIntegerArguments(11).build())[0].close());
        add("bitmapEncode and bitmapDecode", 4, 0,
                x -> Nd4j.getExecutioner().bitmapDecode(Nd4j.getExecutioner().bitmapEncode(x, 0.5), x));
        normaliser(NormalizerStandardize::new, 3);
        normaliser(NormalizerMinMaxScaler::new, 3);
        normaliser(ImagePreProcessingScaler::new, 2);
    }

    Map<String, List<Series>> series() {
        return series;
    }

    private void normaliser(Supplier<DataNormalization> kind, int passes) {
        add(kind.get().getClass().getSimpleName(), passes, 0, x -> {
            DataNormalization normaliser = kind.get();
            normaliser.fit(new DataSet(x, x));
            normaliser.transform(x);
        });
    }

    /** The call brings the matrix to the host, and returns so many bytes for each element. */
    private void read(String name, int resultBytes, Consumer<INDArray> call) {
        add(name, 0, resultBytes, call);
    }

    /** The call must move the matrix so many times in the GPU's memory. */
    private void add(String name, int passes, int resultBytes, Consumer<INDArray> call) {
        List<Series> layouts = new ArrayList<>();
        layouts.add(new Series("typical", 2, n -> new Call(4 * n, 2 * n, passes, resultBytes, call)));
        layouts.add(new Series("one long axis", 1, n -> new Call(4 * n, NARROW, passes, resultBytes, call)));
        series.put(name, layouts);
    }

    private static final class Call implements Work {
        private final INDArray matrix;
        private final int passes;
        private final int resultBytes;
        private final Consumer<INDArray> call;

        Call(long rows, long columns, int passes, int resultBytes, Consumer<INDArray> call) {
            matrix = Nd4j.rand(FLOAT, rows, columns);
            this.passes = passes;
            this.resultBytes = resultBytes;
            this.call = call;
        }

        @Override
        public void run() {
            Nd4j.getAffinityManager().tagLocation(matrix, AffinityManager.Location.DEVICE);
            call.accept(matrix);
        }

        @Override
        public long elements() {
            return matrix.length() * Math.max(passes, 2);
        }

        @Override
        public long deviceBytes() {
            return passes * matrix.length() * FLOAT.width();
        }

        @Override
        public long busBytes() {
            return resultBytes == 0 ? 0 : matrix.length() * FLOAT.width();
        }

        @Override
        public long heapBytes() {
            return resultBytes * matrix.length();
        }

        @Override
        public Map<String, Object> call() {
            return Map.of("inputs", List.of(Recipe.ofUnits(matrix)), "ints", List.of(), "floats", List.of(),
                    "flags", List.of(), "type", FLOAT, "shape", matrix.shape(), "results", List.of());
        }

        @Override
        public void close() {
            matrix.close();
        }

        @Override
        public String toString() {
            return "[" + matrix.rows() + "," + matrix.columns() + "]";
        }
    }
}

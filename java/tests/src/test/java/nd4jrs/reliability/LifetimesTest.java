package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToDoubleFunction;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.blas.Lapack;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterUpdate.UpdateOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.ops.transforms.Transforms;

/** No call lets the collector free memory that the library still uses. */
@InChildJvms
final class LifetimesTest {
    private static final int THREADS = 3;
    /** Longer runs are asked for with this variable. */
    private static final String ROUNDS = System.getenv().getOrDefault("ND4J_RS_TEST_ROUNDS", "25");

    @Test
    void everyKindOfCallSurvivesConstantCollections() throws IOException {
        collecting(new Jvm()).run(Temporaries.class, ROUNDS, ".*").assertSuccess();
    }

    @Test
    void soDoTheStockClassesTablesWithTheLibraryAlone(@TempDir Path folder) throws IOException {
        collecting(Jvm.withLibraryAlone(folder))
                .run(Temporaries.class, ROUNDS, "pullRows|average|accumulate|tear|shuffle").assertSuccess();
    }

    /** With a tiny young generation, and with early compiling, since compiled code lets go of objects soonest. */
    private static Jvm collecting(Jvm jvm) {
        return jvm.env("JAVA_TOOL_OPTIONS", "-Xmn2m -XX:CompileThresholdScaling=0.05");
    }

    /** Runs calls whose operands nothing else refers to. Each is given a number, and must return it. */
    static final class Temporaries {
        private static volatile Object garbage;

        public static void main(String[] args) {
            Nd4j.zeros(1);
            Fixtures.start(() -> {
                while (true) {
                    garbage = new byte[400_000];
                    LockSupport.parkNanos(300_000);
                }
            });
            long before = collections();
            int rounds = Integer.parseInt(args[0]);
            Fixtures.inParallel(THREADS, thread -> {
                Map<String, IntToDoubleFunction> calls = calls();
                calls.keySet().removeIf(name -> !name.matches(args[1]));
                Random random = new Random(thread);
                for (int round = 0; round < rounds; round++) {
                    calls.forEach((name, call) -> {
                        int number = 2 + random.nextInt(98);
                        assertEquals(number, call.applyAsDouble(number), 1e-3, name);
                    });
                }
            });
            assertTrue(collections() - before >= rounds, "only " + (collections() - before) + " collections ran");
        }

        private static long collections() {
            return ManagementFactory.getGarbageCollectorMXBeans().stream()
                    .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
        }

        private static Map<String, IntToDoubleFunction> calls() {
            Map<String, IntToDoubleFunction> calls = new LinkedHashMap<>();
            addOps(calls);
            addUtilities(calls);
            addLinearAlgebra(calls);
            addAccesses(calls);
            return calls;
        }

        private static void addOps(Map<String, IntToDoubleFunction> calls) {
            calls.put("transform", n -> Transforms.abs(pair(-n, 0)).getDouble(0));
            calls.put("scalar", n -> pair(0, 0).add(n).getDouble(0));
            calls.put("extras", n -> n * pair(n, 0).scan(Conditions.equals(n)).doubleValue());
            calls.put("broadcast", n -> diagonal(0).addRowVector(pair(n, 0)).getDouble(0));
            calls.put("reduction", n -> diagonal(n).sum(1).getDouble(0));
            calls.put("distance", n -> pair(n, 1).distance1(pair(0, 1)));
            calls.put("random", n -> Nd4j.rand(n, n + 1e-4, Nd4j.getRandom(), 2).getDouble(0));
            calls.put("custom", n -> Nd4j.concat(0, pair(0, 1), pair(n, 0)).getDouble(2));
            calls.put("context", n -> {
                OpContext context = Nd4j.getExecutioner().buildContext();
                context.setInputArrays(pair(n, 0), pair(0, 1));
                context.setOutputArrays(pair(0, 0));
                return Nd4j.exec(DynamicCustomOp.builder("add").build(), context)[0].getDouble(0);
            });
        }

        @SuppressWarnings("deprecation") // EmbeddingLayer still calls scatterUpdate.
        private static void addUtilities(Map<String, IntToDoubleFunction> calls) {
            INDArray table = Nd4j.arange(100).castTo(FLOAT).reshape(100, 1).repeat(1, 2);
            MultiLayerNetwork embedding = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().list()
                    .layer(new EmbeddingLayer.Builder().nIn(100).nOut(2).activation(Activation.IDENTITY).build())
                    .build());
            embedding.init();
            embedding.getLayer(0).getParam("W").assign(table);

            calls.put("embedding", n -> embedding.output(pair(1, n).reshape(2, 1)).getDouble(1, 0));
            calls.put("pullRows", n -> Nd4j.pullRows(table, 1, 1, n).getDouble(1, 0));
            calls.put("average", n -> Nd4j.averageAndPropagate(List.of(pair(n - 1, 0), pair(n + 1, 0))).getDouble(0));
            calls.put("accumulate", n -> Nd4j.accumulate(pair(n - 1, 0), pair(1, 0)).getDouble(0));
            calls.put("tear", n -> Nd4j.tear(diagonal(n), 1)[0].getDouble(0));
            calls.put("specialConcat", n -> Nd4j.specialConcat(0, pair(0, 1), pair(n, 0)).getDouble(2));
            calls.put("sort", n -> Nd4j.sort(pair(n, 1), true).getDouble(1));
            calls.put("inspectArray", n -> Nd4j.getExecutioner().inspectArray(pair(n, 0)).getMaxValue());
            calls.put("shuffle", n -> {
                INDArray rows = diagonal(n);
                Nd4j.shuffle(rows, new Random(n), 1);
                return rows.sumNumber().doubleValue() - 1;
            });
            calls.put("scatterUpdate", n -> {
                INDArray target = diagonal(0);
                Nd4j.getExecutioner().scatterUpdate(
                        UpdateOp.ADD, target, Nd4j.createFromArray(1), pair(n, 0).reshape(1, 2), new int[] {1});
                return target.getDouble(1, 0);
            });
        }

        private static void addLinearAlgebra(Map<String, IntToDoubleFunction> calls) {
            Lapack lapack = Nd4j.getBlasWrapper().lapack();
            calls.put("dot", n -> Nd4j.getBlasWrapper().dot(pair(n, 1), pair(1, 0)));
            calls.put("nrm2", n -> Nd4j.getBlasWrapper().nrm2(pair(n, 0)));
            calls.put("mmul", n -> diagonal(n).mmul(diagonal(1)).getDouble(0));
            calls.put("symm", n -> {
                INDArray product = Nd4j.create(FLOAT, new long[] {2, 2}, 'f');
                Nd4j.getBlasWrapper().level3().symm('f', 'L', 'U', 1, diagonal(n), diagonal(1), 0, product);
                return product.getDouble(0);
            });
            calls.put("gesvd", n -> {
                INDArray values = pair(0, 0);
                lapack.gesvd(diagonal(n), values, diagonal(0), diagonal(0));
                return values.getDouble(0);
            });
            calls.put("geqrf", n -> {
                INDArray q = diagonal(n);
                INDArray r = diagonal(0);
                lapack.geqrf(q, r);
                return q.mmul(r).getDouble(0);
            });
        }

        private static void addAccesses(Map<String, IntToDoubleFunction> calls) {
            calls.put("put", n -> pair(0, 0).putScalar(1, n).getDouble(1));
            calls.put("read", n -> diagonal(n).castTo(INT64).toDoubleMatrix()[0][0]);
            calls.put("copy", n -> pair(n, 0).castTo(DOUBLE).data().dup().getDouble(0));
            calls.put("asNio", n -> pair(n, 0).data().asNioFloat().get(0));
            calls.put("indexer", n -> pair(n, 0).data().indexer().getDouble(0));
            calls.put("npy", n -> Nd4j.createNpyFromByteArray(Nd4j.toNpyByteArray(pair(n, 0))).getDouble(0));
            calls.put("string", n -> Integer.parseInt(Nd4j.create("0", "" + n).getString(1)));
        }

        private static INDArray pair(float first, float second) {
            return Nd4j.createFromArray(first, second);
        }

        /** With this number and 1 on its diagonal. */
        private static INDArray diagonal(float first) {
            return Nd4j.createFromArray(new float[][] {{first, 0}, {0, 1}});
        }
    }
}

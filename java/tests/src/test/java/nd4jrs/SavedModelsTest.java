package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import nd4jrs.examples.SequenceModels;
import nd4jrs.examples.Transformer;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A model saved on either backend loads on the other, and predicts the same. */
@Tag(TestSetup.CPU_BACKEND)
final class SavedModelsTest {
    private static final int SYMBOLS = 5;
    private static final int TIME = 4;

    @Test
    void modelsCrossBetweenTheBackends(@TempDir Path fromGpu, @TempDir Path fromCpu) throws IOException {
        trainAndSave(fromGpu);
        Jvm.onCpuBackend().run(OnCpu.class, fromGpu.toString(), fromCpu.toString()).assertSuccess();
        loadAndCompare(fromCpu);
    }

    private static void trainAndSave(Path folder) throws IOException {
        MultiLayerNetwork network = SequenceModels.lstm(FLOAT, SYMBOLS, 4);
        network.fit(new DataSet(sequences(), Nd4j.nn.softmax(sequences(), 1)));
        network.save(file(folder, "lstm.zip"));
        Nd4j.saveBinary(network.output(sequences()), file(folder, "lstm.bin"));

        SameDiff graph = new Transformer(FLOAT, 8, 2, TIME).build(1, SYMBOLS);
        Transformer.fit(graph, Stream.of(new DataSet(tokens(), Nd4j.nn.softmax(tokens(), 1))));
        graph.save(file(folder, "transformer.fb"), true);
        Nd4j.saveBinary(logits(graph), file(folder, "transformer.bin"));
    }

    private static void loadAndCompare(Path folder) throws IOException {
        MultiLayerNetwork network = MultiLayerNetwork.load(file(folder, "lstm.zip"), true);
        assertSame(file(folder, "lstm.bin"), network.output(sequences()));
        assertSame(file(folder, "transformer.bin"), logits(SameDiff.load(file(folder, "transformer.fb"), true)));
    }

    private static void assertSame(File saved, INDArray predictions) throws IOException {
        INDArray expected = Nd4j.readBinary(saved);
        assertArrayEquals(expected.shape(), predictions.shape());
        assertArrayEquals(expected.dup('c').data().asFloat(), predictions.dup('c').data().asFloat(), 1e-5f);
    }

    private static INDArray logits(SameDiff graph) {
        return graph.outputSingle(Map.of(Transformer.INPUT, tokens()), Transformer.LOGITS);
    }

    private static INDArray tokens() {
        double[] values = new Random(1).doubles(2 * TIME * SYMBOLS).toArray();
        return Nd4j.createFromArray(values).castTo(FLOAT).reshape(2 * TIME, SYMBOLS);
    }

    private static INDArray sequences() {
        return tokens().reshape(2, SYMBOLS, TIME);
    }

    private static File file(Path folder, String name) {
        return folder.resolve(name).toFile();
    }

    static final class OnCpu {
        public static void main(String[] args) throws IOException {
            loadAndCompare(Path.of(args[0]));
            trainAndSave(Path.of(args[1]));
        }
    }
}

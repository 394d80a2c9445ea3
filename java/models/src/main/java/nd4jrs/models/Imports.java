package nd4jrs.models;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import org.deeplearning4j.nn.modelimport.keras.KerasModelImport;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.samediff.frameworkimport.onnx.importer.OnnxFrameworkImporter;

/** Imported models must predict as on the CPU backend, which leaves its answers beside their files. */
final class Imports {
    /** A fraction of the largest expected magnitude. */
    private static final double TOLERANCE = 1e-4;
    /** The last of so many calls of a graph runs from the recording of its plan. */
    private static final int CALLS_TO_REPLAY = 4;

    private final Path folder;

    Imports(Path folder) {
        this.folder = folder;
    }

    Map<String, Check> checks() {
        Map<String, Check> checks = new TreeMap<>();
        checks.put("Keras", this::keras);
        for (String file : folder.toFile().list((parent, name) -> name.endsWith(".onnx"))) {
            String name = file.substring(0, file.lastIndexOf('.'));
            checks.put(name, () -> onnx(name));
        }
        return checks;
    }

    private String keras() throws Exception {
        MultiLayerNetwork network =
                KerasModelImport.importKerasSequentialModelAndWeights(file("Keras.h5").getPath(), false);
        return compareWithCpu("Keras", network.output(Inputs.uniform(4, 28, 20, 3)));
    }

    /** Also asks ONNX Runtime, since a fault in the importer would spoil the answers of both backends alike. */
    private String onnx(String name) throws IOException {
        INDArray tokens = Nd4j.createFromNpyFile(file("tokens.npy"));
        Map<String, INDArray> inputs = Map.of("input_ids", tokens,
                "attention_mask", tokens.gt(0).castTo(DataType.INT64), "token_type_ids", Nd4j.zerosLike(tokens));
        SameDiff graph = new OnnxFrameworkImporter().runImport(file(name + ".onnx").getPath(), inputs, false);
        String seen = null;
        for (int call = 0; call < CALLS_TO_REPLAY; call++) {
            INDArray output = graph.outputSingle(inputs, "last_hidden_state");
            seen = compareWithCpu(name, output) + ", "
                    + compare(output, Nd4j.createFromNpyFile(file(name + ".onnxruntime.npy")), "ONNX Runtime");
        }
        return seen;
    }

    private String compareWithCpu(String name, INDArray output) throws IOException {
        File record = file(name + ".cpu");
        if (Nd4j.getEnvironment().isCPU() && !record.exists()) {
            Nd4j.saveBinary(output, record);
        }
        return compare(output, Nd4j.readBinary(record), "the CPU backend");
    }

    private static String compare(INDArray output, INDArray expected, String source) {
        Check.require(Arrays.equals(output.shape(), expected.shape()), "the shape is " + Arrays.toString(output.shape())
                + ", but " + Arrays.toString(expected.shape()) + " from " + source);
        // In Java, so that the backend under test does not judge itself.
        double[] ours = output.ravel().toDoubleVector();
        double[] theirs = expected.ravel().toDoubleVector();
        double error = 0;
        double largest = 0;
        for (int i = 0; i < ours.length; i++) {
            error = Math.max(error, Math.abs(ours[i] - theirs[i]));
            largest = Math.max(largest, Math.abs(theirs[i]));
        }
        String seen = String.format("%.1e from %s", error / largest, source);
        Check.require(error / largest <= TOLERANCE, seen);
        return seen;
    }

    private File file(String name) {
        return folder.resolve(name).toFile();
    }
}

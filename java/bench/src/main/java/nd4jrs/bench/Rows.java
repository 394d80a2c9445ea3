package nd4jrs.bench;

import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import nd4jrs.Compiled;
import nd4jrs.examples.Models;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/** Every row by name. Each makes a step that ends by waiting for the GPU. {@code bench/rows.py} has their titles. */
final class Rows {
    private static final Map<String, Supplier<Runnable>> ALL = new TreeMap<>();

    static {
        ALL.put("lenet", () -> new TrainingStep(Models.lenet(FLOAT, 1e-3), Size.of(64, 2)));
        ALL.put("mlp", () -> new TrainingStep(Models.mlp(FLOAT, 1e-3), Size.of(128, 2)));
        ALL.put("mlp_output", Rows::mlpOutput);
        ALL.put("mlp_compiled", () -> Steps.compiled(Compiled.of(Models.mlp(FLOAT, 1e-3)), 1, Models.PIXELS));
        ALL.put("tiny_add", ArraySteps::tinyAdds);
        ALL.putAll(SequenceRows.ROWS);
        ALL.putAll(ImageRows.ROWS);
        ALL.putAll(TransformerRows.ROWS);
        ALL.putAll(ProgramRows.ROWS);
        ALL.putAll(ArraySteps.ROWS);
    }

    private Rows() {}

    static Runnable step(String row) {
        if (!ALL.containsKey(row)) {
            Benchmarks.refuse("no row is named " + row + "; there are " + ALL.keySet());
        }
        return ALL.get(row).get();
    }

    private static Runnable mlpOutput() {
        MultiLayerNetwork network = Models.mlp(FLOAT, 1e-3);
        HostArray image = HostArray.uniform(1, Models.PIXELS);
        return () -> Steps.read(network.output(image.upload()));
    }
}

package nd4jrs.samediff;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.shape.Gather;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

/** {@code fit} has a session of its own, and must get our gradients too, without a trace in the user's graph. */
class EmbeddingTest {
    /** Word 2 comes twice, and word 1 never. */
    private static final DataSet BATCH = new DataSet(Nd4j.createFromArray(2, 0, 2),
            Nd4j.createFromArray(1.0, 2.0, 3.0, 4.0, 5.0, 6.0).reshape(3, 2));

    @Test
    void fitTrainsATableFromItsFirstStep() {
        SameDiff graph = lookup();
        graph.fit(BATCH);
        // Half the squared error at a rate of 0.25 moves a row by a quarter of the sum of its errors.
        assertArrayEquals(new double[] {0.75, 1, 0, 0, 1.5, 2}, table(graph), 1e-12);
    }

    @Test
    void aTrainedGraphIsSavedWithItsOwnOpsAndTrainsOn(@TempDir Path folder) throws IOException {
        SameDiff graph = lookup();
        graph.fit(BATCH);
        File file = folder.resolve("graph.fb").toFile();
        graph.save(file, true);

        SameDiff loaded = SameDiff.load(file, true);
        assertEquals(Gather.class, graph.getVariableOutputOp("rows").getClass());
        assertEquals(Gather.class, loaded.getVariableOutputOp("rows").getClass());
        loaded.fit(BATCH);
        assertArrayEquals(new double[] {1.3125, 1.75, 0, 0, 2.25, 3}, table(loaded), 1e-12);
    }

    private static SameDiff lookup() {
        SameDiff graph = SameDiff.create();
        SDVariable words = graph.placeHolder("words", DataType.INT32, -1);
        SDVariable targets = graph.placeHolder("targets", DataType.DOUBLE, -1, 2);
        SDVariable rows = graph.gather("rows", graph.var("table", Nd4j.zeros(DataType.DOUBLE, 3, 2)), words, 0);
        graph.setLossVariables(graph.math.square(rows.sub(targets)).sum().mul(0.5));
        graph.setTrainingConfig(TrainingConfig.builder().updater(new Sgd(0.25))
                .dataSetFeatureMapping("words").dataSetLabelMapping("targets").build());
        return graph;
    }

    private static double[] table(SameDiff graph) {
        return graph.getArrForVarName("table").ravel().toDoubleVector();
    }
}

package nd4jrs.operating;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.util.stream.IntStream;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.deeplearning4j.nn.conf.dropout.Dropout;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.schedule.ScheduleType;
import org.nd4j.linalg.schedule.StepSchedule;

/** Where the library's messages go. */
@Tag(TestSetup.EMULATOR)
@InChildJvms
final class LogsTest {
    private static final String LOGGER = "org.slf4j.simpleLogger.";
    private static final String REFUSAL = "GPU 0 (CUDA emulator) cannot be used";

    @Test
    void theyGoThroughSlf4jAndADebugLineComesOnce() throws IOException {
        String output = withABadCard().run(Products.class).assertSuccess().assertPrinted("WARN nd4jrs - " + REFUSAL)
                .output();
        assertEquals(1, output.lines().filter(line -> line.startsWith("DEBUG nd4jrs - gemm")).count(), output);
    }

    @Test
    void theSettingSendsThemToStandardError() throws IOException {
        withABadCard().env("ND4J_RS_LOG", "warn").run(Products.class).assertSuccess().assertPrinted(" WARN " + REFUSAL)
                .assertNotPrinted("nd4jrs - " + REFUSAL).assertNotPrinted("gemm");
    }

    @Test
    void dropoutOnAScheduleIsDeclinedQuietly() throws IOException {
        String output = Jvm.onEmulator().run(Dropouts.class).assertSuccess().assertNotPrinted("schedule").output();
        assertEquals(1, output.lines().filter(line -> line.startsWith("WARN")).count(), output);
    }

    private static Jvm withABadCard() {
        return Jvm.onEmulator().env("ND4J_RS_EMULATOR_CAPABILITY", "3.7,8.0").env("ND4J_RS_LOG", null)
                .property(LOGGER + "showLogName", "true").property(LOGGER + "log.nd4jrs", "debug");
    }

    static final class Products {
        public static void main(String[] args) {
            INDArray matrix = Nd4j.rand(FLOAT, 8, 8);
            IntStream.range(0, 3).forEach(i -> matrix.add(i).mmul(matrix).getFloat(0));
        }
    }

    static final class Dropouts {
        public static void main(String[] args) {
            INDArray ones = Nd4j.ones(FLOAT, 200);
            for (int layer = 0; layer < 2; layer++) {
                Dropout dropout = new Dropout(new StepSchedule(ScheduleType.ITERATION, 0.5, 0.5, 1));
                INDArray kept = dropout.applyDropout(ones, ones.ulike(), 1, 0, LayerWorkspaceMgr.noWorkspaces());
                assertEquals(4, kept.maxNumber().floatValue());
            }
            // A real failure of the helper is still logged.
            Dropout plain = new Dropout(0.5);
            try {
                plain.applyDropout(ones, Nd4j.create(FLOAT, 3), 0, 0, LayerWorkspaceMgr.noWorkspaces());
            } catch (RuntimeException e) {
                // DL4J's own code refuses the shapes too.
            }
        }
    }
}

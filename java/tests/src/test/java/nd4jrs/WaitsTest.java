package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import nd4jrs.bench.TrainingStep;
import nd4jrs.examples.Models;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import nd4jrs.support.WarmSteps;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The host runs ahead of the GPU, and stops only to read a result. */
final class WaitsTest {
    @ParameterizedTest
    @CsvSource({"lenet, 56", "mlp, 46"})
    void aWarmStepWaitsOnceAndAllocatesNothing(String model, String mostLaunches) throws IOException {
        // In a child, because this JVM runs without the allocator's cache, where every free waits.
        new Jvm().run(Steps.class, model, mostLaunches).assertSuccess();
    }

    /** The exact count is the emulator's, since a GPU with more multiprocessors splits more of the products. */
    @ParameterizedTest
    @CsvSource({"lenet, 32", "mlp, 21"})
    @Tag(TestSetup.EMULATOR)
    void aWarmStepMakesFewLaunches(String model, String mostLaunches) throws IOException {
        Jvm.onEmulator().run(Steps.class, model, mostLaunches).assertSuccess();
    }

    @Test
    void workingOutAShapeDownloadsNothing() {
        INDArray input = Nd4j.ones(FLOAT, 6).reshape(2, 3).addi(1);
        long before = Native.counter("downloads");
        var shapes = new DynamicCustomOp("softmax", new INDArray[] {input}, null).calculateOutputShape();
        assertArrayEquals(new long[] {2, 3}, shapes.get(0).getShape());
        assertEquals(before, Native.counter("downloads"));
    }

    @Test
    void workingOutAShapeKeepsAHostWrite() {
        INDArray input = Nd4j.zeros(FLOAT, 3).putScalar(1, 5);
        new DynamicCustomOp("softmax", new INDArray[] {input}, null).calculateOutputShape();
        assertEquals(5, input.getDouble(1));
        assertEquals(5, input.sumNumber().doubleValue());
    }

    /** Counts what each warm training step costs. */
    static final class Steps {
        public static void main(String[] args) {
            MultiLayerNetwork network = "lenet".equals(args[0]) ? Models.lenet(FLOAT, 1e-3) : Models.mlp(FLOAT, 1e-3);
            WarmSteps.check(new TrainingStep(network, 4), Integer.parseInt(args[1]));
        }
    }
}

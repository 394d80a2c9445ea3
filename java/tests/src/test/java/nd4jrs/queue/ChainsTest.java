package nd4jrs.queue;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import nd4jrs.Native;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Runs of launches go to the driver as CUDA graphs. */
final class ChainsTest {
    private static final int ROUNDS = 12;
    private static final int PRODUCTS = 5;
    private static final int OUT_OF_MEMORY = 2;

    @Test
    void aChainIsSetAnewForEachRun() throws IOException {
        new Jvm().env("ND4J_RS_FORCE", "graphs").run(Powers.class).assertSuccess().assertPrinted(ROUNDS + " chains");
    }

    @Test
    @Tag(TestSetup.EMULATOR)
    void launchesGoOneByOneOnceAGraphHasFailed() throws IOException {
        Jvm.onEmulator().env("ND4J_RS_FORCE", "graphs").env("ND4J_RS_EMULATOR_FAIL", "cuGraphLaunch:7:" + OUT_OF_MEMORY)
                .run(Powers.class).assertSuccess().assertPrinted("6 chains");
    }

    /** Each round has other sizes, addresses and values. */
    static final class Powers {
        public static void main(String[] args) {
            for (int side = 2; side < 2 + ROUNDS; side++) {
                INDArray ones = Nd4j.create(FLOAT, side, side).addi(1);
                INDArray power = ones;
                for (int i = 0; i < PRODUCTS; i++) {
                    power = power.mmul(ones);
                }
                assertEquals(Math.pow(side, PRODUCTS), power.getDouble(side - 1, 0));
            }
            System.out.println(Native.counter("chains") + " chains");
        }
    }
}

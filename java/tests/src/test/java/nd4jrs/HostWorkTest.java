package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** An op that computes on the host leaves the GPU to other threads. */
final class HostWorkTest {
    /** An attempt fails if this thread is not scheduled in time. Were the lock held, every one would. */
    private static final int ATTEMPTS = 20;

    @Test
    void anOpGetsThroughBetweenTheDownloadAndTheUploadOfAnother() {
        assertTrue(IntStream.range(0, ATTEMPTS).anyMatch(attempt -> overtakes()));
    }

    private static boolean overtakes() {
        INDArray matrix = Nd4j.randn(DOUBLE, 48, 48);
        INDArray mine = Nd4j.rand(DOUBLE, 1000L);
        Native.synchronize();
        long downloads = Native.counter("downloads");
        long uploads = Native.counter("uploads");
        CompletableFuture<INDArray[]> eig = CompletableFuture
                .supplyAsync(() -> Nd4j.exec(DynamicCustomOp.builder("eig").addInputs(matrix).build()));
        while (Native.counter("downloads") == downloads && !eig.isDone()) {
            Thread.yield();
        }
        mine.assign(2).muli(mine);
        boolean isFirst = Native.counter("uploads") == uploads;

        assertEquals(4000, mine.sumNumber().doubleValue());
        assertEquals(Nd4j.diag(matrix).sumNumber().doubleValue(), eig.join()[0].sum(0).getDouble(0), 1e-10);
        return isFirst;
    }
}

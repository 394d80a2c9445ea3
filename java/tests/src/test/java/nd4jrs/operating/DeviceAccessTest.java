package nd4jrs.operating;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.stream.IntStream;
import nd4jrs.DeviceAccess;
import nd4jrs.Gpu;
import nd4jrs.support.Driver;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.memory.enums.MirroringPolicy;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A program's own work on our stream comes between the ops before it and those after it. Here it is a copy. */
final class DeviceAccessTest {
    @Test
    void itSeesEarlierOpsAndLaterOnesSeeIt() {
        INDArray source = Nd4j.createFromArray(1f, 2f, 3f).muli(10);
        INDArray target = Nd4j.zeros(FLOAT, 2, 3);
        INDArray before = target.add(1);
        long waits = Gpu.current().getWaits();
        copy(source, target.getRow(1));
        source.assign(0);
        INDArray after = target.add(1);
        assertEquals(waits, Gpu.current().getWaits());
        assertArrayEquals(new float[] {1, 1, 1, 1, 1, 1}, before.ravel().toFloatVector());
        assertArrayEquals(new float[] {1, 1, 1, 11, 21, 31}, after.ravel().toFloatVector());
    }

    @Test
    void largeResultsThatNobodyHasReadAreThere() {
        int length = 1 << 20;
        INDArray ones = Nd4j.ones(FLOAT, length);
        INDArray target = ones.mul(2);
        INDArray before = target.add(1);
        copy(ones.mul(3).add(4), target);
        assertEquals(3, before.getFloat(length - 1));
        assertEquals(7, target.getFloat(length - 1));
    }

    @Test
    void hostWritesArriveAndHostCopiesAreRefreshed() {
        INDArray source = Nd4j.zeros(FLOAT, 300).putScalar(299, 5);
        INDArray read = Nd4j.ones(FLOAT, 300);
        assertEquals(1, read.getFloat(299));
        INDArray viewed = Nd4j.ones(FLOAT, 300);
        viewed.data().pointer();
        for (INDArray target : new INDArray[] {read, viewed}) {
            copy(source, target);
            assertEquals(5, target.getFloat(299));
            assertEquals(5, target.sumNumber().floatValue());
        }
    }

    @Test
    void arraysMayBeInAWorkspace() {
        for (MirroringPolicy policy : MirroringPolicy.values()) {
            var configuration = WorkspaceConfiguration.builder().initialSize(1 << 16).policyMirroring(policy).build();
            MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "lent");
            try (workspace) {
                INDArray target = Nd4j.zeros(FLOAT, 2);
                copy(Nd4j.createFromArray(1f, 2f).add(1), target);
                assertArrayEquals(new float[] {2, 3}, target.toFloatVector(), policy.name());
            }
            Nd4j.getWorkspaceManager().destroyWorkspace(workspace);
        }
    }

    @Test
    void aLongRunOfLaunchesComesFirst() {
        INDArray counts = Nd4j.zeros(FLOAT, 4, 4);
        INDArray identity = Nd4j.eye(4).castTo(FLOAT);
        IntStream.range(0, 40).forEach(i -> counts.assign(counts.mmul(identity)).addi(1));
        INDArray target = counts.ulike();
        copy(counts, target);
        assertEquals(40 * 16, target.sumNumber().floatValue());
    }

    @Test
    void misuseIsRefused() {
        INDArray array = Nd4j.ones(FLOAT, 8);
        INDArray closed = array.dup();
        closed.close();
        assertThrows(IllegalStateException.class, () -> DeviceAccess.to(array, closed));
        assertThrows(IllegalArgumentException.class, () -> DeviceAccess.to(Nd4j.create("text")));
        INDArray empty = Nd4j.empty(FLOAT);
        DeviceAccess access = DeviceAccess.to(array, array, empty);
        assertEquals(0, access.address(empty));
        assertThrows(IllegalArgumentException.class, () -> access.address(array.dup()));
        access.close();
        access.close();
        assertThrows(IllegalStateException.class, () -> access.address(array));
    }

    private static void copy(INDArray source, INDArray target) {
        try (DeviceAccess access = DeviceAccess.to(source, target)) {
            Driver.call("cuCtxSetCurrent", access.context());
            long bytes = source.length() * Float.BYTES;
            Driver.call("cuMemcpyAsync", access.address(target), access.address(source), bytes, access.stream());
        }
    }
}

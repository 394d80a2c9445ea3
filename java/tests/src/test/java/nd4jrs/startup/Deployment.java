package nd4jrs.startup;

import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** An application that needs most of the card, and leaves a model and its thread's workspace behind. */
public final class Deployment {
    static final long CARD_BYTES = 128 << 20;

    private Deployment() {}

    public static void main(String[] args) {
        Nd4j.getEnvironment();
        long free = NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceFreeMemory(0);
        if (free < CARD_BYTES * 7 / 8) {
            throw new AssertionError("the predecessor has left only " + free + " bytes");
        }
        INDArray model = Nd4j.createUninitialized(DataType.INT8, CARD_BYTES / 3);
        // It is old by the time that it is dropped.
        Nd4j.getMemoryManager().purgeCaches();
        for (int request = 0; request < 2; request++) {
            try (MemoryWorkspace scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace("requests")) {
                Nd4j.createFromArray(new byte[(int) CARD_BYTES / 4]);
                System.out.println(model.length() + " bytes of model, " + scope.getCurrentSize() + " of workspace");
            }
        }
    }
}

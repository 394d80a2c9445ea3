package nd4jrs.examples;

import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** The device that ND4J runs on. */
public final class Device {
    private Device() {}

    /** Its name, as the driver gives it. */
    public static String name() {
        int device = Nd4j.getAffinityManager().getDeviceForCurrentThread();
        return NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceName(device);
    }

    /** The memory that we hold on the first device: arrays, workspaces and the cache. */
    public static long heldBytes() {
        long cached = NativeOpsHolder.getInstance().getDeviceNativeOps().getCachedMemory(0);
        return cached + Nd4j.getEnvironment().getDeviceCouner(0);
    }

    /** Whether it is the emulator, whose speed says nothing of a GPU's. */
    public static boolean isEmulator() {
        return "CUDA emulator".equals(name());
    }
}

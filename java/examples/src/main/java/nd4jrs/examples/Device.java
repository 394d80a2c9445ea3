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

    /** Whether it is the emulator, whose speed says nothing of a GPU's. */
    public static boolean isEmulator() {
        return "CUDA emulator".equals(name());
    }
}

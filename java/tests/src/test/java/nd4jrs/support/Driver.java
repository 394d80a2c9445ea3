package nd4jrs.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.jna.Function;

/** Calls the CUDA driver that ND4J is running on, as other code in the process would. */
public final class Driver {
    private Driver() {}

    /** Fails unless the call succeeds. Pass a handle, an address or a size as a {@code long}. */
    public static void call(String name, Object... arguments) {
        String library = System.getenv().getOrDefault("ND4J_RS_DRIVER", "libcuda.so.1");
        assertEquals(0, Function.getFunction(library, name).invokeInt(arguments), name);
    }

    /** The emulator's own count of the bytes that copies have taken through the host's memory. */
    public static long hostTraffic() {
        long[] bytes = {0};
        call("emulatorGetHostTraffic", bytes);
        return bytes[0];
    }
}

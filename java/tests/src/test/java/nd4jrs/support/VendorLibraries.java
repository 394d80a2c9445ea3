package nd4jrs.support;

import java.io.IOException;
import java.util.Locale;
import nd4jrs.Native;
import org.nd4j.linalg.factory.Nd4j;

/** Which of NVIDIA's libraries a child JVM finds. It asks one, so that {@link InChildJvms} tests can use it. */
public final class VendorLibraries {
    private static final String MARK = "started: ";
    private static String startLine;

    private VendorLibraries() {}

    public static void main(String[] args) {
        Nd4j.getEnvironment();
        System.out.println(MARK + Native.start());
    }

    /** Takes a name as settings spell it, such as "cublas". */
    public static synchronized boolean has(String library) throws IOException {
        if (startLine == null) {
            startLine = new Jvm().run(VendorLibraries.class).assertSuccess().output().lines()
                    .filter(line -> line.startsWith(MARK)).findFirst().orElseThrow().toLowerCase(Locale.ROOT);
        }
        return startLine.contains(library + " ");
    }
}

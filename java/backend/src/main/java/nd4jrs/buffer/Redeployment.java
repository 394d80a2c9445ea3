package nd4jrs.buffer;

import java.io.Flushable;
import java.io.IOException;
import nd4jrs.Native;
import org.slf4j.LoggerFactory;

/**
 * Lets a redeployed application have its predecessor's device memory.
 *
 * <p>Each class loader gets its own copy of the library, and an old copy stays loaded with its own cache. The copies
 * share only the JDK's types. So each has a thread that is {@link Flushable}, and a new copy flushes the others'.
 */
public final class Redeployment {
    /** Once set, there is a copy in this JVM. */
    private static final String STARTED = "nd4jrs.started";

    private Redeployment() {}

    /** Has every other copy collect its garbage, and give back all that its live arrays do not use. */
    public static void flushPredecessors() {
        if (System.setProperty(STARTED, "true") == null) {
            return;
        }
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getClass() != Contact.class && thread.getClass().getName().equals(Contact.class.getName())) {
                try {
                    ((Flushable) thread).flush();
                } catch (IOException | RuntimeException | LinkageError e) {
                    LoggerFactory.getLogger("nd4jrs").warn("An earlier copy in this JVM keeps its device memory", e);
                }
            }
        }
    }

    /** The thread by which later copies find this one. */
    static final class Contact extends Thread implements Flushable {
        Contact(Runnable work, String name) {
            super(work, name);
        }

        @Override
        public void flush() {
            Native.emptyCache();
        }
    }
}

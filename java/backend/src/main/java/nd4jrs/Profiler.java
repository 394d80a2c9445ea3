package nd4jrs;

import java.nio.charset.StandardCharsets;

/**
 * Times the ops of all threads, on the host and on the GPU, from {@link #start} to {@link #stop}.
 *
 * <pre>{@code
 * Profile profile = Profiler.run(() -> {
 *     try (Profiler.Range range = Profiler.range("one step")) {
 *         network.fit(batch);
 *     }
 * });
 * System.out.print(profile.table());
 * profile.writeTrace(Paths.get("trace.json"));
 * }</pre>
 *
 * <p>Profiles may nest and overlap. They do not change what is fused or dropped, but they slow each launch. If ND4J
 * has fallen back to the CPU, a profile is empty.
 */
public final class Profiler implements AutoCloseable {
    /** The library's number for no profile and for no range. */
    private static final long NONE = 0;

    private final long id = RustCudaBackend.isRunning() ? begin() : NONE;
    private Profile result;

    private Profiler() {}

    /** Starts a profile. Ops that were called earlier are no part of it, even if they have not run yet. */
    public static Profiler start() {
        return new Profiler();
    }

    /** Profiles a piece of code. */
    public static Profile run(Runnable code) {
        try (Profiler profiler = start()) {
            code.run();
            return profiler.stop();
        }
    }

    /**
     * Names what this thread does until the range is closed, in the trace of each running profile and in Nsight. With
     * neither, it costs one native call. It spans the calls of ops, whose work may reach the GPU later.
     *
     * @param name any text
     */
    public static Range range(String name) {
        byte[] text = name.getBytes(StandardCharsets.UTF_8);
        return new Range(RustCudaBackend.isRunning() ? beginRange(text) : NONE);
    }

    /** Waits until the ops that have been called have run, and ends the profile. A second call has the same result. */
    public synchronized Profile stop() {
        if (result == null) {
            result = id == NONE ? Profile.EMPTY : new Profile(end(id));
        }
        return result;
    }

    /** The same as {@link #stop}, which still gives the result afterwards. */
    @Override
    public void close() {
        stop();
    }

    /** The driver can still give the last launches' times in a shutdown hook. On Windows, it cannot after that. */
    static void finishWholeRunAtExit() {
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(Profiler::finishWholeRun, "nd4j-cuda-rs profile"));
        } catch (IllegalStateException e) {
            // The JVM is exiting already, and the library will finish by itself.
        }
    }

    /** A named stretch of a program. Any thread may close it. */
    public static final class Range implements AutoCloseable {
        private final long id;

        private Range(long id) {
            this.id = id;
        }

        @Override
        public void close() {
            if (id != NONE) {
                endRange(id);
            }
        }
    }

    private static native long begin();

    /** Returns what {@link Profile} is made from. */
    private static native byte[] end(long id);

    private static native long beginRange(byte[] name);

    /** Ignores a range that has ended. */
    private static native void endRange(long id);

    private static native void finishWholeRun();
}

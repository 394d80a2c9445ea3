package nd4jrs;

import org.slf4j.Logger;

/** What the native library offers beyond ND4J's own interface. Usable once ND4J has started on the GPU. */
public final class Native {
    private Native() {}

    /**
     * Starts the driver and the devices, unless they are running already.
     *
     * @return one line that names the devices and the routes in use
     * @throws RuntimeException with the reason, if no GPU is usable
     */
    public static native String start();

    /** Waits for all queued work. ND4J's {@code commit()} does not, so use this around timed code. */
    public static native void synchronize();

    /** Collects garbage, and returns to the driver all the device memory that no live array or workspace uses. */
    public static native void emptyCache();

    /**
     * Reads a process-wide counter.
     *
     * @param name {@code waits}, {@code launches}, {@code allocations} (from the driver), {@code uploads},
     *     {@code downloads}, {@code overtakes}, {@code prefetches} (parts of uploads that started early),
     *     {@code cublas}, {@code cudnn} or {@code cusolver} (calls),
     *     {@code replays}, {@code collections} (of garbage), {@code peer_bytes} or {@code staged_bytes} (between GPUs:
     *     directly, or through the host), {@code multiplications} (asked of products and factorisations),
     *     {@code kernel_bytes} (of the ranges that kernels read or write) or {@code op_plans} (ops whose plans
     *     were remembered)
     */
    public static native long counter(String name);

    /** Lists the legacy ops that are built, one {@code family number name} a line. */
    public static native String legacyOps();

    /** The ordinal of the {@link Precision} that this thread's ops get. */
    static native int precision();

    /** Sets this thread's precision, and returns the one before. Each is an ordinal, or -1 for the setting's. */
    static native int choosePrecision(int code);

    /** From now on, the library calls {@code virtualChoice} of this class for threads that have chosen nothing. */
    static native void askForPrecision(Class<?> precision);

    /** The library's version, which must be that of these classes. */
    static native String version();

    /** Adds jars in which to look for NVIDIA's libraries. It counts only before {@link #start}. */
    static native void searchIn(String classPath);

    /** Gives a class loader a class, which no Java API allows on every version of Java. */
    static native void defineClass(ClassLoader loader, byte[] classFile);

    /** Has the library call {@link Log#log} for messages up to a level, unless {@code ND4J_RS_LOG} is set. */
    static native void logTo(Class<?> log, int level);

    /** Replaces the final field {@code log} of a class, which no Java API allows. */
    static native void replaceLogger(Class<?> owner, Logger logger);

    /** Keeps this thread, new threads and those that ask for a device to the first {@code count} of these. */
    static native void allowOnly(long[] devices, int count);

    /** Prints the doctor's report, with what Java has found, one item a line. Returns whether ND4J will run. */
    static native boolean examine(String facts, String problems, boolean asJson);
}

package nd4jrs;

/**
 * How far FLOAT products and convolutions may round. {@code ND4J_RS_PRECISION} chooses for the program, and a scope
 * for one thread:
 *
 * <pre>{@code
 * try (Precision.Scope exact = Precision.FLOAT32.enter()) {
 *     covariance = x.transpose().mmul(x);
 * }
 * }</pre>
 *
 * <p>An op keeps the precision in which it was called, whenever its result is read. If ND4J has fallen back to the CPU,
 * a scope does nothing.
 */
public enum Precision {
    /** As accurate as float32. */
    FLOAT32,
    /** Factors may be rounded to 10 bits of mantissa. */
    TF32,
    /** Factors, and what flows between layers, may be rounded to 7 bits of mantissa. */
    BF16;

    /** The library's code for a thread that follows the setting. Those of the others are their ordinals. */
    private static final int UNCHOSEN = -1;
    private static final Precision[] BY_CODE = values();
    /** The jar is compiled for Java 8, which has no {@code Thread.isVirtual}. */
    private static final String VIRTUAL_THREAD = "java.lang.VirtualThread";
    /** The library keeps choices by system thread, and virtual threads share those. So it asks for theirs. */
    private static final ThreadLocal<Integer> VIRTUAL_CHOICE = ThreadLocal.withInitial(() -> UNCHOSEN);

    /** What this thread's ops get on its device. That is {@link #FLOAT32} on a card that lacks the one asked for. */
    public static Precision current() {
        return RustCudaBackend.isRunning() ? BY_CODE[Native.precision()] : FLOAT32;
    }

    /** Gives this thread's ops this precision until the scope closes. Scopes nest. */
    public Scope enter() {
        return new Scope(choose(ordinal()));
    }

    /** Returns the code that held before. */
    private static int choose(int code) {
        if (!RustCudaBackend.isRunning()) {
            return UNCHOSEN;
        }
        if (!VIRTUAL_THREAD.equals(Thread.currentThread().getClass().getName())) {
            return Native.choosePrecision(code);
        }
        Native.askForPrecision(Precision.class);
        int outer = VIRTUAL_CHOICE.get();
        VIRTUAL_CHOICE.set(code);
        return outer;
    }

    /** The library calls this. */
    private static int virtualChoice() {
        return VIRTUAL_CHOICE.get();
    }

    /** Closing it brings back the precision that held when it was entered. */
    public static final class Scope implements AutoCloseable {
        private final Thread owner = Thread.currentThread();
        private final int outer;
        private boolean isClosed;

        private Scope(int outer) {
            this.outer = outer;
        }

        @Override
        public void close() {
            if (Thread.currentThread() != owner) {
                throw new IllegalStateException("a precision scope must be closed by the thread that entered it, "
                        + owner.getName());
            }
            if (!isClosed) {
                isClosed = true;
                choose(outer);
            }
        }
    }
}

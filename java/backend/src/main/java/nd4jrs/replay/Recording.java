package nd4jrs.replay;

import java.util.Arrays;
import java.util.function.Supplier;
import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.Reclaimer;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * One call's work on the GPU, as a CUDA graph. The natives are in {@code src/jni/natives/recordings.rs}.
 *
 * <p>Arrays travel as three words each: a handle, an offset and a length in bytes. They must be {@link Dense}, and
 * those without data are left out.
 */
final class Recording {
    private static final int WORDS_PER_ARRAY = 3;
    /** Frames of these packages say less about a refusal than their caller's does. */
    private static final String[] PLUMBING = {"java.", "jdk.", "sun.", "org.nd4j.", "org.bytedeco.", "nd4jrs.array.",
        "nd4jrs.blas.", "nd4jrs.buffer.", "nd4jrs.exec.", "nd4jrs.memory.", Recording.class.getName()};
    /** Where the thread was when its tape was refused. */
    private static final ThreadLocal<StackTraceElement> REFUSED_AT = new ThreadLocal<>();

    private final long key;
    /** Each makes an array for one result. */
    private final Supplier<?>[] results;

    private Recording(long key, INDArray[] results) {
        this.key = key;
        this.results = Arrays.stream(results).map(Recording::makerOf).toArray(Supplier<?>[]::new);
        Reclaimer.runAfter(this, () -> delete(key));
    }

    /** Says why a call cannot be replayed. The call itself has run rightly. */
    static final class Refusal extends Exception {
        private static final long serialVersionUID = 1;

        Refusal(String reason) {
            super(reason, null, false, false);
        }
    }

    /** Starts to note this thread's work. The inputs must be new arrays. {@link #cancel} must follow, come what may. */
    static void start(INDArray[] inputs) {
        REFUSED_AT.remove();
        long[] words = new long[WORDS_PER_ARRAY * inputs.length];
        start(words, pack(inputs, words, 0));
        Reachability.fence(inputs);
    }

    /** Makes a recording of the thread's work since {@link #start}, which gave these results. */
    static Recording finish(INDArray[] results) throws Refusal {
        if (hasStrings(results)) {
            throw new Refusal("it gives strings");
        }
        long[] words = new long[WORDS_PER_ARRAY * results.length];
        try {
            return new Recording(finish(words, pack(results, words, 0)), results);
        } catch (RuntimeException e) {
            String reason = String.valueOf(e.getMessage()).replaceFirst("^finish: ", "");
            throw new Refusal(REFUSED_AT.get() == null ? reason : reason + ", at " + REFUSED_AT.get());
        } finally {
            Reachability.fence(results);
        }
    }

    static boolean hasStrings(INDArray[] arrays) {
        return Arrays.stream(arrays).anyMatch(array -> array != null && array.isS());
    }

    /** Returns null if the recording has been deleted, or an array that it uses has been closed or moved. */
    INDArray[] replay(INDArray[] inputs) {
        INDArray[] outputs = new INDArray[results.length];
        for (int i = 0; i < outputs.length; i++) {
            outputs[i] = (INDArray) results[i].get();
        }
        long[] words = new long[WORDS_PER_ARRAY * (inputs.length + outputs.length)];
        int middle = pack(inputs, words, 0);
        boolean hasRun = replay(key, words, pack(outputs, words, middle), middle / WORDS_PER_ARRAY);
        Reachability.fence(inputs);
        Reachability.fence(this);
        return hasRun ? outputs : null;
    }

    /** Frees it now. A replay that is under way still finishes. */
    void delete() {
        delete(key);
    }

    private static Supplier<INDArray> makerOf(INDArray result) {
        if (!Dense.hasData(result)) {
            INDArray empty = result == null ? null : result.detach();
            return () -> empty;
        }
        DataType type = result.dataType();
        char order = result.ordering();
        long[] shape = result.shape().clone();
        return () -> Nd4j.createUninitializedDetached(type, order, shape);
    }

    /** Returns where the words end. */
    private static int pack(INDArray[] arrays, long[] words, int start) {
        int next = start;
        for (INDArray array : arrays) {
            if (Dense.hasData(array)) {
                words[next++] = Buffers.handleOf(array.data());
                words[next++] = Buffers.offsetOf(array.data());
                words[next++] = array.length() * array.data().getElementSize();
            }
        }
        return next;
    }

    /** The library calls this. */
    private static void noteRefusal() {
        Arrays.stream(new Throwable().getStackTrace())
                .filter(frame -> Arrays.stream(PLUMBING).noneMatch(frame.getClassName()::startsWith))
                .findFirst().filter(frame -> !frame.getClassName().equals(Replays.class.getName()))
                .ifPresent(REFUSED_AT::set);
    }

    private static native void start(long[] inputs, int length);

    /** Drops the thread's tape, if it has one. */
    static native void cancel();

    private static native long finish(long[] results, int length);

    private static native boolean replay(long key, long[] arrays, int length, int inputs);

    /** Ignores a key that has been deleted. */
    private static native void delete(long key);
}

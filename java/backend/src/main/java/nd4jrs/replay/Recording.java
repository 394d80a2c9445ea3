package nd4jrs.replay;

import java.util.Arrays;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import nd4jrs.array.Unfilled;
import nd4jrs.buffer.Buffers;
import nd4jrs.buffer.Reclaimer;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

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

    /** A call that has run rightly, with its recording or else the reason why it has none. */
    static final class Attempt {
        INDArray[] results;
        Recording recording;
        String refusal;

        private void finish() {
            if (hasStrings(results)) {
                refusal = "it gives strings";
                return;
            }
            long[] words = new long[WORDS_PER_ARRAY * results.length];
            try {
                recording = new Recording(Recording.finish(words, pack(results, words, 0)), results);
            } catch (RuntimeException e) {
                String reason = String.valueOf(e.getMessage()).replaceFirst("^finish: ", "");
                refusal = REFUSED_AT.get() == null ? reason : reason + ", at " + REFUSED_AT.get();
            }
        }
    }

    /** Runs the body, and tries to record it. The inputs must be new arrays. */
    static Attempt attempt(UnaryOperator<INDArray[]> body, INDArray[] inputs) {
        Attempt attempt = new Attempt();
        if (hasStrings(inputs)) {
            attempt.results = body.apply(inputs);
            attempt.refusal = "it takes strings";
            return attempt;
        }
        REFUSED_AT.remove();
        long[] words = new long[WORDS_PER_ARRAY * inputs.length];
        tape(words, pack(inputs, words, 0), () -> {
            attempt.results = Dense.views(body.apply(inputs));
            attempt.finish();
        });
        return attempt;
    }

    private static boolean hasStrings(INDArray[] arrays) {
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
        return () -> Unfilled.detached(type, order, shape);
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

    /**
     * Notes this thread's work while the body runs. The tape is the system thread's, and with a native call on its
     * stack a virtual thread can neither leave that nor share it.
     */
    private static native void tape(long[] inputs, int length, Runnable body);

    /** Ends the tape, and returns the recording's key. It throws the reason if there can be none. */
    private static native long finish(long[] results, int length);

    private static native boolean replay(long key, long[] arrays, int length, int inputs);

    /** Ignores a key that has been deleted. */
    private static native void delete(long key);
}

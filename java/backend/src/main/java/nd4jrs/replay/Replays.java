package nd4jrs.replay;

import java.util.function.UnaryOperator;
import nd4jrs.RustCudaBackend;
import nd4jrs.replay.Recording.Attempt;
import nd4jrs.replay.Variants.Variant;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A function from arrays to arrays, whose work on the GPU is recorded once for each shape of its inputs, and then
 * replayed as a CUDA graph without running the function.
 *
 * <p>The body gets copies of the inputs, and the caller gets copies of its results. Arrays that existed before the call
 * are read and updated in place by each replay. All else that the body takes from Java is fixed when it is recorded:
 * numbers, branches, and which arrays it uses. A body that a replay would get wrong in a way that the library can see,
 * such as one that reads a result on the host, is refused, and runs as usual.
 *
 * <p>Any number of threads may call it, and they may run the body at the same time.
 */
public final class Replays implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Replays.class);
    /** One function's work is part of the recording of another that calls it. */
    private static final ThreadLocal<Boolean> IS_RECORDING = ThreadLocal.withInitial(() -> false);

    private final String name;
    private final UnaryOperator<INDArray[]> body;
    private final Variants variants = new Variants();
    private final boolean isOnGpu = Nd4j.getBackend() instanceof RustCudaBackend;
    private volatile String refusal;

    /** The name is for the log. */
    public Replays(String name, UnaryOperator<INDArray[]> body) {
        this.name = name;
        this.body = body;
        if (!isOnGpu) {
            refuse("ND4J is not running on a GPU");
        }
    }

    /** Gives what the body gives for these inputs, in new arrays. Null and empty arrays pass as they are. */
    public INDArray[] call(INDArray... inputs) {
        if (!isOnGpu || IS_RECORDING.get()) {
            return run(inputs);
        }
        INDArray[] dense = Dense.views(inputs);
        Variant variant = variants.of(new Signature(dense));
        Recording recording = variant.use();
        if (recording != null) {
            INDArray[] results = recording.replay(dense);
            if (results != null) {
                return results;
            }
            variants.drop(variant, recording);
        }
        return variants.claim(variant) ? record(variant, dense) : run(dense);
    }

    private INDArray[] run(INDArray[] inputs) {
        return Dense.copies(body.apply(Dense.copies(inputs)));
    }

    private INDArray[] record(Variant variant, INDArray[] inputs) {
        Attempt attempt = null;
        IS_RECORDING.set(true);
        try {
            attempt = Recording.attempt(body, Dense.copies(inputs));
        } finally {
            IS_RECORDING.set(false);
            variants.settle(variant, attempt == null ? null : attempt.recording);
        }
        if (attempt.recording == null) {
            refuse(attempt.refusal);
        } else {
            refusal = null;
        }
        return Dense.copies(attempt.results);
    }

    private void refuse(String reason) {
        refusal = name + " is not replayed, since " + reason;
        LOG.debug(refusal);
    }

    /** Why the latest attempt to record the body failed. Null if it succeeded, or there has been none. */
    public String refusal() {
        return refusal;
    }

    /** Frees the recordings. Later calls run the body. */
    @Override
    public void close() {
        variants.close();
    }
}

package nd4jrs;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import nd4jrs.buffer.Buffers;
import nd4jrs.replay.Replays;
import org.deeplearning4j.nn.api.Model;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A compiled network on one device: a copy of the network, its recordings, and the queue of its callers.
 *
 * <p>The device's lock favours whoever is running, which is best for throughput, and starves some of a crowd. So the
 * crowd waits here, asleep and in order of arrival, and only a few at a time go on to the device.
 */
final class Replica {
    /** Enough to keep the GPU busy while one thread is being woken and another reads its result. */
    private static final int MAX_CALLERS = 3;
    private static final long MAX_FETCHED_BYTES = 64 << 10;

    private final Semaphore turns = new Semaphore(MAX_CALLERS, true);
    private final InferenceCopy copy;
    private final Replays replays;
    /** The original's, or null if it has none. */
    private final DataBuffer parameters;
    /** Their version when they were last loaded. Negative if that cannot be told. */
    private volatile long loaded = -1;

    /**
     * A call takes the inputs, and with {@code isMasked} then as many masks. DL4J masks a layer's output before the
     * batch norm that follows, so nothing is folded for those.
     */
    Replica(Model network, boolean isMasked) {
        copy = outsideWorkspaces(() -> InferenceCopy.of(network, !isMasked));
        parameters = network.numParams() == 0 ? null : network.params().data();
        replays = new Replays("the network", arrays -> outsideWorkspaces(() -> {
            int inputs = isMasked ? arrays.length / 2 : arrays.length;
            INDArray[] masks = isMasked ? Arrays.copyOfRange(arrays, inputs, arrays.length) : null;
            return copy.output(Arrays.copyOf(arrays, inputs), masks);
        }));
    }

    INDArray[] call(INDArray[] arrays) {
        if (parameters != null && isStale(Buffers.version(parameters))) {
            load();
        }
        turns.acquireUninterruptibly();
        try {
            INDArray[] outputs = replays.call(arrays);
            if (turns.hasQueuedThreads()) {
                // Otherwise the crowd would only move on to wait for the GPU, where each thread keeps a core busy.
                Arrays.stream(outputs).filter(Replica::isSmall)
                        .forEach(output -> Nd4j.getAffinityManager().ensureLocation(output, Location.HOST));
            }
            return outputs;
        } finally {
            turns.release();
        }
    }

    private static boolean isSmall(INDArray output) {
        return !output.isEmpty() && output.length() * output.dataType().width() <= MAX_FETCHED_BYTES;
    }

    private boolean isStale(long version) {
        return version < 0 || version != loaded;
    }

    /** Takes every turn, so that no call sees half of the new parameters. */
    private void load() {
        turns.acquireUninterruptibly(MAX_CALLERS);
        try {
            long version = Buffers.version(parameters);
            if (isStale(version)) {
                outsideWorkspaces(() -> {
                    copy.load();
                    return loaded = version;
                });
            }
        } finally {
            turns.release(MAX_CALLERS);
        }
    }

    private static <T> T outsideWorkspaces(Supplier<T> body) {
        MemoryWorkspace outside = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces();
        try {
            return body.get();
        } finally {
            outside.close();
        }
    }

    /** Null if there is none. */
    String refusal() {
        String reason = replays.refusal();
        List<String> layers = reason == null ? null : copy.layersIn(reason);
        return layers == null || layers.isEmpty() ? reason : reason + ", in layer " + String.join(" or ", layers);
    }

    void close() {
        replays.close();
    }
}

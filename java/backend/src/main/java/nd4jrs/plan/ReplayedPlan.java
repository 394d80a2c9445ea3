package nd4jrs.plan;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import nd4jrs.replay.Replays;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/**
 * A plan that is recorded and replayed once it has been used again.
 *
 * <p>A recording keeps the memory of a whole run, and each thread has its own plans. So the process admits only so many
 * recordings. One gives up its place only after it has long been idle: a server that sees more lengths than there are
 * places runs the others from their plans, and does not keep recording anew.
 */
@Needs(Feature.SESSION_VALUES)
final class ReplayedPlan {
    private static final int MAX_RECORDINGS = 64;
    private static final int MAX_SHARE_OF_MEMORY = 8;
    private static final long IDLE_CALLS = 2000;

    private static final AtomicLong CALLS = new AtomicLong();
    /** It is also the lock for admitting and evicting. */
    private static final List<WeakReference<ReplayedPlan>> ADMITTED = new ArrayList<>();

    final Plan plan;

    private final String name;
    private boolean mayReplay;
    private volatile long lastCall;
    private volatile Replays replays;

    ReplayedPlan(String name, Plan plan, boolean mayReplay) {
        this.name = name;
        this.plan = plan;
        this.mayReplay = mayReplay;
    }

    INDArray[] run(INDArray[] placeholders) {
        boolean isRepeat = lastCall != 0;
        lastCall = CALLS.incrementAndGet();
        if (isRepeat && mayReplay && replays == null) {
            admit();
        }
        synchronized (this) {
            if (replays != null && replays.refusal() != null) {
                mayReplay = false;
                stopReplaying();
            }
            return replays == null ? plan.run(placeholders) : replays.call(placeholders);
        }
    }

    boolean isReplayed() {
        return replays != null;
    }

    /** Frees the recording's memory, if there is one. */
    synchronized void stopReplaying() {
        if (replays != null) {
            replays.close();
            replays = null;
        }
    }

    /** Recordings keep their places in the order of their last use, as far as they fit beside this one. */
    private void admit() {
        int device = Nd4j.getAffinityManager().getDeviceForCurrentThread();
        long room = NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceTotalMemory(device)
                / MAX_SHARE_OF_MEMORY;
        long peakBytes = plan.peakBytes;
        long weightBytes = plan.weightBytes;
        if (peakBytes + weightBytes > room) {
            return;
        }
        synchronized (ADMITTED) {
            Map<Long, ReplayedPlan> latestFirst = new TreeMap<>(Comparator.reverseOrder());
            ADMITTED.stream().map(WeakReference::get).filter(other -> other != null && other.isReplayed())
                    .forEach(other -> latestFirst.put(other.lastCall, other));
            int count = 1;
            for (ReplayedPlan other : latestFirst.values()) {
                peakBytes += other.plan.peakBytes;
                weightBytes = Math.max(weightBytes, other.plan.weightBytes);
                if (++count > MAX_RECORDINGS || peakBytes + weightBytes > room) {
                    if (lastCall - other.lastCall < IDLE_CALLS) {
                        return;
                    }
                    other.stopReplaying();
                }
            }
            replays = new Replays(name, plan::run);
            latestFirst.put(lastCall, this);
            ADMITTED.clear();
            latestFirst.values().stream().filter(ReplayedPlan::isReplayed).map(WeakReference::new)
                    .forEach(ADMITTED::add);
        }
    }
}

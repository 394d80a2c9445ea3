package nd4jrs.plan;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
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

    private long bytesWith(List<ReplayedPlan> others) {
        return plan.peakBytes + others.stream().mapToLong(other -> other.plan.peakBytes).sum()
                + others.stream().mapToLong(other -> other.plan.weightBytes).reduce(plan.weightBytes, Math::max);
    }

    private void admit() {
        int device = Nd4j.getAffinityManager().getDeviceForCurrentThread();
        long room = NativeOpsHolder.getInstance().getDeviceNativeOps().getDeviceTotalMemory(device)
                / MAX_SHARE_OF_MEMORY;
        synchronized (ADMITTED) {
            List<ReplayedPlan> others = new ArrayList<>();
            ADMITTED.stream().map(WeakReference::get).filter(Objects::nonNull).filter(other -> other.replays != null)
                    .forEach(others::add);
            while (others.size() >= MAX_RECORDINGS || bytesWith(others) > room) {
                ReplayedPlan idlest = others.stream().min(Comparator.comparingLong(o -> o.lastCall)).orElse(this);
                if (bytesWith(Collections.emptyList()) > room || lastCall - idlest.lastCall < IDLE_CALLS) {
                    return;
                }
                idlest.stopReplaying();
                others.remove(idlest);
            }
            replays = new Replays(name, plan::run);
            others.add(this);
            ADMITTED.clear();
            others.forEach(other -> ADMITTED.add(new WeakReference<>(other)));
        }
    }
}

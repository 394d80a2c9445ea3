package nd4jrs.replay;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A function's recordings, one for each signature, and the rules for when to make one.
 *
 * <p>Recording a call costs about as much as running it. So a signature is recorded only once it has come again, and
 * the wait doubles each time that this leads to nothing. Where a recording must make room, the wait is longer still. A
 * server whose shapes keep changing therefore spends only a small share of its time on recording.
 */
final class Variants {
    static final int MAX_RECORDINGS = 64;
    private static final int MAX_SIGNATURES = 4096;
    /** The first call loads kernels and fills caches, which a replay must not repeat. */
    private static final int FIRST_WAIT = 2;
    private static final int WAIT_TO_EVICT = 16;
    private static final int MAX_WAIT = 1 << 16;

    private final Map<Signature, Variant> variants = new ConcurrentHashMap<>();
    private final List<Variant> recorded = new ArrayList<>();
    private boolean isClosed;

    /** Replaying takes no lock. All else is done under that of the {@link Variants}. */
    static final class Variant {
        private volatile Recording recording;
        /** Races only blur these two. */
        private long lastUse;
        private int replays;
        private int calls;
        private int wait = FIRST_WAIT;
        private boolean isBeingRecorded;

        /** Null if there is none. */
        Recording use() {
            Recording current = recording;
            if (current != null) {
                lastUse = System.nanoTime();
                replays = Math.min(replays + 1, MAX_WAIT);
            }
            return current;
        }
    }

    Variant of(Signature signature) {
        Variant variant = variants.get(signature);
        return variant == null ? add(signature) : variant;
    }

    private synchronized Variant add(Signature signature) {
        if (variants.size() >= MAX_SIGNATURES) {
            variants.values().removeIf(variant -> variant.recording == null && !variant.isBeingRecorded);
        }
        return variants.computeIfAbsent(signature, unused -> new Variant());
    }

    /** Counts a call that is not replayed. If it returns true, the caller records that call, and then settles. */
    synchronized boolean claim(Variant variant) {
        if (isClosed || variant.isBeingRecorded || variant.recording != null) {
            return false;
        }
        int wait = recorded.size() < MAX_RECORDINGS ? variant.wait : Math.max(variant.wait, WAIT_TO_EVICT);
        variant.isBeingRecorded = ++variant.calls >= wait;
        return variant.isBeingRecorded;
    }

    /** The recording is null if none could be made. */
    synchronized void settle(Variant variant, Recording recording) {
        variant.isBeingRecorded = false;
        variant.replays = 0;
        if (recording == null) {
            startWaiting(variant);
        } else if (isClosed) {
            recording.delete();
        } else {
            if (recorded.size() >= MAX_RECORDINGS) {
                Variant oldest = recorded.stream().min(Comparator.comparingLong(other -> other.lastUse)).get();
                drop(oldest, oldest.recording);
            }
            variant.lastUse = System.nanoTime();
            variant.recording = recording;
            recorded.add(variant);
        }
    }

    /** Does nothing if the variant has another recording by now. */
    synchronized void drop(Variant variant, Recording recording) {
        if (variant.recording == recording) {
            variant.recording = null;
            recorded.remove(variant);
            recording.delete();
            startWaiting(variant);
        }
    }

    private static void startWaiting(Variant variant) {
        boolean hasPaidOff = variant.replays > variant.wait;
        variant.wait = hasPaidOff ? FIRST_WAIT : Math.min(2 * variant.wait, MAX_WAIT);
        variant.calls = 0;
    }

    synchronized void close() {
        isClosed = true;
        new ArrayList<>(recorded).forEach(variant -> drop(variant, variant.recording));
    }
}

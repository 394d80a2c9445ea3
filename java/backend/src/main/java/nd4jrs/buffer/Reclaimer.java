package nd4jrs.buffer;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;

/**
 * Deletes handles once they have been collected.
 *
 * <p>ND4J's {@code DeallocatorService} does the same for the stock buffers, but it files each under a string that it
 * builds for the purpose, which is a third of the cost of creating an array.
 *
 * <p>The collector copies and reports each phantom reference that it can reach, and a loop drops arrays by the hundred
 * thousand between two collections. So handles form {@link Cohort}s, and a handle's own reference is reachable only
 * through its cohort, which is reachable only through its handles. A cohort that dies whole is reported once. In one
 * that survives, each dead handle is reported by itself, so no handle waits for another.
 */
public final class Reclaimer {
    private static final long[] BATCH = new long[256];
    private static final int COHORT_SIZE = 32;
    /** ND4J's two switches for programs that free all memory themselves. */
    private static final boolean IS_OFF = Boolean.getBoolean("org.nd4j.noarraygc")
            || Boolean.getBoolean("org.bytedeco.javacpp.nopointergc");

    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
    /** The head of a circular list, which keeps the entries reachable. It is also the list's lock. */
    private static final Entry PENDING = new Entry(null, null, null);
    /** The cohort that new handles join. The list's lock guards it. */
    private static Cohort youngest;

    static {
        Thread thread = new Redeployment.Contact(Reclaimer::run, "nd4j-cuda-rs reclaimer");
        thread.setDaemon(true);
        thread.setContextClassLoader(null);
        thread.start();
    }

    private Reclaimer() {}

    static void deleteAfter(Handle owner, long handle) {
        if (IS_OFF) {
            return;
        }
        synchronized (PENDING) {
            if (youngest == null || youngest.size == COHORT_SIZE) {
                youngest = new Cohort();
                link(new Entry(youngest, youngest.handles, null));
            }
            youngest.add(owner, handle);
        }
    }

    /** Runs an action once an object has been collected. Until then, all that the action refers to stays reachable. */
    public static void runAfter(Object object, Runnable action) {
        link(new Entry(object, null, action));
    }

    private static void link(Entry entry) {
        synchronized (PENDING) {
            entry.previous = PENDING;
            entry.next = PENDING.next;
            entry.next.previous = entry;
            PENDING.next = entry;
        }
    }

    private static void unlink(Entry entry) {
        synchronized (PENDING) {
            entry.previous.next = entry.next;
            entry.next.previous = entry.previous;
        }
        // A dead entry in the old generation would otherwise keep its young neighbours alive.
        entry.previous = null;
        entry.next = null;
    }

    /** Deletes the handles that the collector has reported so far. */
    public static void drain() {
        reclaimFrom(COLLECTED.poll());
    }

    private static void run() {
        while (true) {
            try {
                reclaimFrom(COLLECTED.remove());
            } catch (InterruptedException e) {
                // Programs and test runners interrupt all threads. The arrays still need freeing.
                continue;
            }
        }
    }

    /** The lock makes {@link #drain} wait for the handles that the thread has taken and not yet deleted. */
    private static synchronized void reclaimFrom(Reference<?> first) {
        int count = 0;
        for (Reference<?> next = first; next != null; next = COLLECTED.poll()) {
            count = next instanceof Member ? ((Member) next).reclaim(count) : ((Entry) next).reclaim(count);
            if (count + COHORT_SIZE > BATCH.length) {
                Handle.delete(BATCH, count);
                count = 0;
            }
        }
        if (count > 0) {
            Handle.delete(BATCH, count);
        }
    }

    /** Moves a handle to the batch, unless it has gone already. Returns the batch's new length. */
    private static int take(long[] handles, int index, int count) {
        BATCH[count] = handles[index];
        handles[index] = 0;
        return BATCH[count] == 0 ? count : count + 1;
    }

    /** Handles that were made one after another. */
    static final class Cohort {
        private final long[] handles = new long[COHORT_SIZE];
        private final Member[] members = new Member[COHORT_SIZE];
        private int size;

        private void add(Handle owner, long handle) {
            owner.cohort = this;
            handles[size] = handle;
            members[size] = new Member(owner, handles, members, size);
            size++;
        }
    }

    /** It must not refer to its cohort, which would then outlive its last handle for as long as this is queued. */
    private static final class Member extends PhantomReference<Object> {
        private final long[] handles;
        private final Member[] members;
        private final int index;

        Member(Handle owner, long[] handles, Member[] members, int index) {
            super(owner, COLLECTED);
            this.handles = handles;
            this.members = members;
            this.index = index;
        }

        int reclaim(int count) {
            members[index] = null;
            return take(handles, index, count);
        }
    }

    /** Stands for a cohort's handles, or for an action. */
    private static final class Entry extends PhantomReference<Object> {
        final long[] handles;
        final Runnable action;
        Entry previous = this;
        Entry next = this;

        Entry(Object object, long[] handles, Runnable action) {
            super(object, COLLECTED);
            this.handles = handles;
            this.action = action;
        }

        int reclaim(int count) {
            unlink(this);
            if (action != null) {
                action.run();
                return count;
            }
            int length = count;
            for (int index = 0; index < handles.length; index++) {
                length = take(handles, index, length);
            }
            return length;
        }
    }
}

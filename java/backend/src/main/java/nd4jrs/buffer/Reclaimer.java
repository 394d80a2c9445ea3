package nd4jrs.buffer;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;

/**
 * Deletes handles once they have been collected.
 *
 * <p>ND4J's {@code DeallocatorService} does the same for the stock buffers, but it files each under a string that it
 * builds for the purpose, which is a third of the cost of creating an array.
 */
public final class Reclaimer {
    private static final long[] BATCH = new long[128];
    /** ND4J's two switches for programs that free all memory themselves. */
    private static final boolean IS_OFF = Boolean.getBoolean("org.nd4j.noarraygc")
            || Boolean.getBoolean("org.bytedeco.javacpp.nopointergc");

    private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
    /** The head of a circular list, which keeps the entries reachable. It is also the list's lock. */
    private static final Entry PENDING = new Entry(null, 0, null);

    static {
        Thread thread = new Redeployment.Contact(Reclaimer::run, "nd4j-cuda-rs reclaimer");
        thread.setDaemon(true);
        thread.setContextClassLoader(null);
        thread.start();
    }

    private Reclaimer() {}

    static void deleteAfter(Handle owner, long handle) {
        if (!IS_OFF) {
            link(new Entry(owner, handle, null));
        }
    }

    /** Runs an action once an object has been collected. Until then, all that the action refers to stays reachable. */
    public static void runAfter(Object object, Runnable action) {
        link(new Entry(object, 0, action));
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
        reclaimFrom((Entry) COLLECTED.poll());
    }

    private static void run() {
        while (true) {
            try {
                reclaimFrom((Entry) COLLECTED.remove());
            } catch (InterruptedException e) {
                // Programs and test runners interrupt all threads. The arrays still need freeing.
                continue;
            }
        }
    }

    /** The lock makes {@link #drain} wait for the handles that the thread has taken and not yet deleted. */
    private static synchronized void reclaimFrom(Entry first) {
        int count = 0;
        for (Entry entry = first; entry != null; entry = (Entry) COLLECTED.poll()) {
            unlink(entry);
            if (entry.action == null) {
                BATCH[count++] = entry.handle;
            } else {
                entry.action.run();
            }
            if (count == BATCH.length) {
                Handle.delete(BATCH, count);
                count = 0;
            }
        }
        if (count > 0) {
            Handle.delete(BATCH, count);
        }
    }

    private static final class Entry extends PhantomReference<Object> {
        final long handle;
        final Runnable action;
        Entry previous = this;
        Entry next = this;

        Entry(Object object, long handle, Runnable action) {
            super(object, COLLECTED);
            this.handle = handle;
            this.action = action;
        }
    }
}

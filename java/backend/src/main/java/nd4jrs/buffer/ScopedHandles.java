package nd4jrs.buffer;

import java.util.ArrayList;
import java.util.List;

/**
 * The handles of the arrays in a workspace's present scope.
 *
 * <p>They are deleted together when their values die. Having the collector report each one would cost more than most
 * ops do, and would leave the library's tables full of dead handles until the next collection.
 */
public final class ScopedHandles {
    /** A scope that never closes must not collect handles for ever. */
    private static final int MAX_COUNT = 1 << 14;

    private final List<Handle> handles = new ArrayList<>();
    private long[] dead = new long[0];

    /** If the workspace is collected with its scope open, its handles go too. */
    public ScopedHandles(Object workspace) {
        Reclaimer.runAfter(workspace, this::leaveToCollector);
    }

    synchronized void add(Handle handle) {
        if (handles.size() == MAX_COUNT) {
            leaveToCollector();
        }
        handles.add(handle);
    }

    /** For when the scope's epoch has moved on, so that no buffer will use them again. */
    public synchronized void delete() {
        if (dead.length < handles.size()) {
            dead = new long[2 * handles.size()];
        }
        int count = 0;
        for (Handle handle : handles) {
            if (handle.isShared()) {
                handle.deleteWhenCollected();
            } else {
                dead[count++] = handle.address();
            }
        }
        handles.clear();
        if (count > 0) {
            Handle.delete(dead, count);
        }
    }

    /** For a scope whose values outlive it. */
    public synchronized void leaveToCollector() {
        handles.forEach(Handle::deleteWhenCollected);
        handles.clear();
    }
}

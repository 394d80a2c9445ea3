package nd4jrs;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import nd4jrs.buffer.Reclaimer;
import org.nd4j.linalg.api.memory.deallocation.DeallocatableReference;
import org.nd4j.linalg.api.memory.deallocation.DeallocatorService;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Frees the arrays and workspaces that a garbage collection has found, so that the library need not guess when ND4J's
 * own threads have got round to it.
 *
 * <p>The library asks in the middle of a call, perhaps with a lock that a deallocator wants. So the work is done on
 * another thread, and the wait for it has a limit.
 */
final class Garbage {
    private static final long MAX_WAIT_MILLIS = 1000;
    private static final long IDLE_SECONDS = 10;
    private static final ExecutorService WORKER =
            new ThreadPoolExecutor(0, 1, IDLE_SECONDS, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Garbage::daemon);

    private Garbage() {}

    /** The library calls this once the JVM has queued the collected references. Returns whether all are freed. */
    static boolean free() {
        try {
            return WORKER.submit(Garbage::drain).get(MAX_WAIT_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } catch (ExecutionException | TimeoutException e) {
            return false;
        }
    }

    private static boolean drain() throws ReflectiveOperationException {
        Reclaimer.drain();
        DeallocatorService service = Nd4j.getDeallocatorService();
        Map<?, ?> registered = (Map<?, ?>) field(service, "referenceMap");
        // With periodic collections on, one of the service's threads sleeps for seconds between looks at its queue.
        for (ReferenceQueue<?> queue : (ReferenceQueue<?>[]) field(service, "queues")) {
            if (queue != null) {
                deallocateAll(queue, registered);
            }
        }
        // The service's threads strike a reference off only after they have freed its memory.
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(MAX_WAIT_MILLIS);
        for (Map.Entry<?, ?> entry : registered.entrySet()) {
            while (((Reference<?>) entry.getValue()).get() == null && registered.containsKey(entry.getKey())) {
                if (System.nanoTime() - deadline > 0) {
                    return false;
                }
                Thread.yield();
            }
        }
        return true;
    }

    private static void deallocateAll(ReferenceQueue<?> queue, Map<?, ?> registered) {
        for (Reference<?> next = queue.poll(); next != null; next = queue.poll()) {
            DeallocatableReference reference = (DeallocatableReference) next;
            try {
                reference.getDeallocator().deallocate();
            } finally {
                registered.remove(reference.getId());
            }
        }
    }

    private static Object field(DeallocatorService service, String name) throws ReflectiveOperationException {
        Field field = DeallocatorService.class.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(service);
    }

    private static Thread daemon(Runnable work) {
        Thread thread = new Thread(work, "nd4j-cuda-rs garbage");
        thread.setDaemon(true);
        return thread;
    }
}

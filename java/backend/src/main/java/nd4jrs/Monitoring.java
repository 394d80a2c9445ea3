package nd4jrs;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.nd4j.linalg.api.memory.AllocationsTracker;
import org.nd4j.linalg.api.memory.DeviceAllocationsTracker;
import org.nd4j.linalg.api.memory.enums.AllocationKind;

/** Puts each GPU's figures where tools look for them: in JMX, and in ND4J's {@code AllocationsTracker}. */
final class Monitoring {
    /** A server that the program supplies might need a lock which the starting thread holds. */
    private static final long MAX_WAIT_MILLIS = 2000;

    private static volatile Thread registration;

    private Monitoring() {}

    /** The platform's MBean server is slow to start, so it does that beside ND4J. */
    static void start(List<Gpu> gpus, boolean withBeans) {
        replaceTrackers(gpus);
        if (withBeans) {
            registration = new Thread(() -> register(gpus), "nd4j-cuda-rs JMX");
            registration.setDaemon(true);
            registration.start();
        }
    }

    static void awaitBeans() {
        try {
            if (registration != null) {
                registration.join(MAX_WAIT_MILLIS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void register(List<Gpu> gpus) {
        try {
            Beans.register(gpus);
        } catch (Exception | LinkageError e) {
            Log.info("The GPUs' figures are not in JMX: " + e);
        }
    }

    @SuppressWarnings("unchecked")
    private static void replaceTrackers(List<Gpu> gpus) {
        try {
            Field field = AllocationsTracker.class.getDeclaredField("devices");
            field.setAccessible(true);
            Map<Integer, Object> trackers = (Map<Integer, Object>) field.get(AllocationsTracker.getInstance());
            gpus.forEach(gpu -> trackers.put(gpu.getId(), new Tracker(gpu)));
        } catch (ReflectiveOperationException | RuntimeException e) {
            Log.info("ND4J's AllocationsTracker will count workspaces alone: " + e);
        }
    }

    /** Apart, since a trimmed runtime may lack {@code java.management}. */
    private static final class Beans {
        private static final String NAME = "nd4jrs:type=Gpu,device=";

        static void register(List<Gpu> gpus) throws JMException {
            MBeanServer server = ManagementFactory.getPlatformMBeanServer();
            // Each class loader that has the jar has a copy of the library, with figures of its own.
            int copies = server.queryNames(new ObjectName(NAME + "0,*"), null).size();
            String suffix = copies == 0 ? "" : ",copy=" + (copies + 1);
            for (Gpu gpu : gpus) {
                server.registerMBean(gpu, new ObjectName(NAME + gpu.getId() + suffix));
            }
        }
    }

    /** ND4J tells its tracker of workspaces, and the rest of what is live belongs to arrays. */
    private static final class Tracker extends DeviceAllocationsTracker {
        private final Gpu gpu;

        Tracker(Gpu gpu) {
            this.gpu = gpu;
        }

        @Override
        public long getState(AllocationKind kind) {
            if (kind != AllocationKind.GENERAL && kind != AllocationKind.WORKSPACE) {
                return super.getState(kind);
            }
            long live = gpu.getLiveBytes();
            long inWorkspaces = Math.min(live, super.getState(AllocationKind.WORKSPACE));
            return kind == AllocationKind.WORKSPACE ? inWorkspaces : live - inWorkspaces;
        }
    }
}

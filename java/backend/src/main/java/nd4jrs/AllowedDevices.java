package nd4jrs;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.nd4j.jita.conf.Configuration;
import org.nd4j.jita.conf.CudaEnvironment;

/**
 * The list of available devices in ND4J's {@code Configuration}. ND4J's {@code useDevices} and {@code banDevice} edit
 * that list and do nothing more, so this one tells the library.
 */
final class AllowedDevices extends ArrayList<Integer> {
    private static final long serialVersionUID = 1;

    private AllowedDevices(List<Gpu> gpus) {
        gpus.forEach(gpu -> super.add(gpu.getId()));
    }

    static void install(List<Gpu> gpus) {
        try {
            Field field = Configuration.class.getDeclaredField("availableDevices");
            field.setAccessible(true);
            field.set(CudaEnvironment.getInstance().getConfiguration(), new AllowedDevices(gpus));
        } catch (ReflectiveOperationException | RuntimeException e) {
            Log.warn("ND4J's useDevice, useDevices and banDevice will have no effect (" + e + "). Choose GPUs with "
                    + "CUDA_VISIBLE_DEVICES.");
        }
    }

    /** ND4J lists every device at its first allocation, which may come after the program has chosen. */
    @Override
    public boolean add(Integer device) {
        return false;
    }

    /** {@code useDevices} clears the list, and ends with this. */
    @Override
    public boolean addAll(Collection<? extends Integer> devices) {
        boolean hasChanged = super.addAll(devices);
        tellLibrary(this);
        return hasChanged;
    }

    /** {@code banDevice} ends with this. The library refuses to lose the last device, and the list then keeps it. */
    @Override
    public boolean remove(Object device) {
        List<Integer> rest = new ArrayList<>(this);
        rest.remove(device);
        tellLibrary(rest);
        return super.remove(device);
    }

    private static void tellLibrary(List<Integer> devices) {
        Native.allowOnly(devices.stream().mapToLong(Integer::longValue).toArray(), devices.size());
    }
}

package nd4jrs;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import org.slf4j.Logger;

/**
 * Declines a call that DL4J gives a layer helper no other way to refuse. DL4J then uses its own code, but first logs
 * the exception as a failure of cuDNN. So the calling class gets a logger that passes on everything else.
 */
final class Declined extends UnsupportedOperationException {
    private static final long serialVersionUID = 1;

    Declined(Class<?> caller, String reason) {
        super(reason);
        try {
            keepOutOfLog(caller);
        } catch (ReflectiveOperationException | RuntimeException e) {
            // DL4J's warning is harmless, and shows why it could not be avoided.
            addSuppressed(e);
        }
    }

    private static synchronized void keepOutOfLog(Class<?> caller) throws ReflectiveOperationException {
        Field field = caller.getDeclaredField("log");
        field.setAccessible(true);
        Object logger = field.get(null);
        if (logger instanceof Filtered) {
            return;
        }
        Class<?>[] types = {Filtered.class};
        Object filtered = Proxy.newProxyInstance(Declined.class.getClassLoader(), types, (proxy, method, arguments) -> {
            boolean isOurs = arguments != null && Arrays.stream(arguments).anyMatch(Declined.class::isInstance);
            try {
                return isOurs ? null : method.invoke(logger, arguments);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
        Native.replaceLogger(caller, (Logger) filtered);
    }

    private interface Filtered extends Logger {}
}

package nd4jrs;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.helpers.NOPLogger;

/** The messages of the jar and of the native library. */
final class Log {
    private static final Logger LOGGER = LoggerFactory.getLogger("nd4jrs");
    /** The library knows a level by its place here. */
    private static final List<Consumer<String>> LEVELS =
            Arrays.asList(LOGGER::error, LOGGER::warn, LOGGER::info, LOGGER::debug, LOGGER::trace);
    private static final int INFO = 2;

    private Log() {}

    static void info(String message) {
        LOGGER.info(message);
    }

    /** Many programs have no logger at all, and would otherwise never learn why they run on the CPU. */
    static void warn(String message) {
        if (LOGGER instanceof NOPLogger) {
            System.err.println("nd4j-cuda-rs: " + message);
        } else {
            LOGGER.warn(message);
        }
    }

    /**
     * Has the library log here, unless there is no logger. Its debug and trace messages cost time in every op, so it
     * makes them only if they are enabled now.
     */
    static void receiveFromLibrary() {
        if (!(LOGGER instanceof NOPLogger)) {
            Native.logTo(Log.class, INFO + (LOGGER.isDebugEnabled() ? 1 : 0) + (LOGGER.isTraceEnabled() ? 1 : 0));
        }
    }

    /** Called by the library. */
    static void log(int level, String message) {
        LEVELS.get(level).accept(message);
    }
}

package nd4jrs;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.helpers.NOPLogger;

/** Start-up's messages. */
final class Log {
    private static final Logger LOGGER = LoggerFactory.getLogger("nd4jrs");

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
}

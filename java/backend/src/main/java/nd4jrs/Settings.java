package nd4jrs;

import java.util.Arrays;
import java.util.Locale;

/** Reads the few settings that Java needs, as the library reads the rest. */
final class Settings {
    private Settings() {}

    /** The value of the property {@code nd4j.rs.name}, or else of the variable {@code ND4J_RS_NAME}, or else "". */
    static String get(String name) {
        String variable = System.getenv().getOrDefault(variableOf(name), "");
        return System.getProperty("nd4j.rs." + name, variable).trim();
    }

    /** A switch that is on by default. */
    static boolean isOn(String name) {
        String value = get(name).toLowerCase(Locale.ROOT);
        if (Arrays.asList("0", "false", "off", "no").contains(value)) {
            return false;
        }
        if (Arrays.asList("", "1", "true", "on", "yes").contains(value)) {
            return true;
        }
        throw new IllegalStateException(variableOf(name) + " is \"" + value + "\". Set it to 1 or 0.");
    }

    /** A switch that is off by default. */
    static boolean isChosen(String name) {
        return !get(name).isEmpty() && isOn(name);
    }

    private static String variableOf(String name) {
        return "ND4J_RS_" + name.toUpperCase(Locale.ROOT);
    }
}

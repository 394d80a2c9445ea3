package nd4jrs;

import java.util.Locale;

/** Reads the few settings that Java needs, as the library reads the rest. */
final class Settings {
    private Settings() {}

    /** The value of the property {@code nd4j.rs.name}, or else of the variable {@code ND4J_RS_NAME}, or else "". */
    static String get(String name) {
        String variable = System.getenv().getOrDefault("ND4J_RS_" + name.toUpperCase(Locale.ROOT), "");
        return System.getProperty("nd4j.rs." + name, variable).trim();
    }
}

package nd4jrs.bench;

/** The sizes of a row: the real ones, or tiny ones with which {@code scripts/bench --check} tries it anywhere. */
final class Size {
    static final boolean IS_TINY = Boolean.getBoolean("nd4jrs.bench.tiny");

    private Size() {}

    static int of(int real, int tiny) {
        return IS_TINY ? tiny : real;
    }
}

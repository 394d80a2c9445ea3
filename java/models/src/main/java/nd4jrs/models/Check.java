package nd4jrs.models;

/** Runs one model, and throws if it misbehaves. */
interface Check {
    /** Returns what it saw, in a line. */
    String run() throws Exception;

    static void require(boolean holds, String seen) {
        if (!holds) {
            throw new AssertionError(seen);
        }
    }
}

package nd4jrs.cliffs;

/** Something to time, at one size. Its text gives its shapes. */
interface Work extends AutoCloseable {
    void run();

    /** Of its inputs and outputs. */
    long elements();

    /** The least that it must read and write in the GPU's memory. Asked after a run. */
    long deviceBytes();

    /** The least that it must bring to the host. */
    default long busBytes() {
        return 0;
    }

    @Override
    void close();
}

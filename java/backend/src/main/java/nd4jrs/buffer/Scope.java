package nd4jrs.buffer;

/** A workspace that tells when the values in it are gone. */
public interface Scope {
    /** Counts the times that all its values were discarded. A buffer is readable while this stays as it was. */
    long epoch();

    /** Takes the handles of the buffers that it serves. */
    ScopedHandles handles();
}

package nd4jrs.buffer;

import java.util.Arrays;
import java.util.function.IntFunction;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * Reads FLOAT elements as doubles, or as the rows of a matrix. They pass through one chunk that stays in the cache, so
 * the heap gets only the result.
 */
public final class FloatReads {
    /** So few come through the library's pinned memory. */
    private static final int CHUNK_ELEMENTS = 1 << 18;

    private FloatReads() {}

    /** Takes the elements from number {@code first} on, which are at the start of the chunk. */
    private interface Sink {
        void accept(int first, float[] chunk, int count);
    }

    /** Makes the row that starts at some element of a chunk. */
    private interface Row<R> {
        R at(float[] chunk, int start);
    }

    public static boolean canRead(DataBuffer buffer) {
        return buffer instanceof DeviceBuffer && buffer.dataType() == DataType.FLOAT;
    }

    public static float[][] floatRows(DataBuffer buffer, int columns) {
        return rows(buffer, columns, float[][]::new,
                (chunk, start) -> Arrays.copyOfRange(chunk, start, start + columns));
    }

    public static double[][] doubleRows(DataBuffer buffer, int columns) {
        return rows(buffer, columns, double[][]::new,
                (chunk, start) -> widen(chunk, start, new double[columns], 0, columns));
    }

    private static <R> R[] rows(DataBuffer buffer, int columns, IntFunction<R[]> newMatrix, Row<R> row) {
        R[] matrix = newMatrix.apply((int) (buffer.length() / columns));
        inChunks(buffer, columns, (first, chunk, count) -> {
            // A large matrix starts in the old generation, where the collector must note each separate store.
            R[] part = newMatrix.apply(count / columns);
            Arrays.setAll(part, index -> row.at(chunk, index * columns));
            System.arraycopy(part, 0, matrix, first / columns, part.length);
        });
        return matrix;
    }

    static void widen(DataBuffer buffer, double[] values) {
        inChunks(buffer, 1, (first, chunk, count) -> widen(chunk, 0, values, first, count));
    }

    private static double[] widen(float[] source, int from, double[] target, int to, int count) {
        for (int i = 0; i < count; i++) {
            target[to + i] = source[from + i];
        }
        return target;
    }

    /** Each chunk has whole rows. */
    private static void inChunks(DataBuffer source, int columns, Sink sink) {
        DeviceBuffer buffer = (DeviceBuffer) source;
        int length = Math.toIntExact(buffer.length());
        float[] chunk = new float[Math.min(length, Math.max(CHUNK_ELEMENTS / columns, 1) * columns)];
        int first = 0;
        while (first < length) {
            int count = Math.min(length - first, chunk.length);
            buffer.hostHandle().read(buffer.byteOffset(first, count), chunk, count, Float.BYTES);
            sink.accept(first, chunk, count);
            first += count;
        }
    }
}

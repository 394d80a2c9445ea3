package nd4jrs.buffer;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntToLongFunction;

/** Moves elements that need converting, through a byte array of bounded size. */
final class Chunks {
    /** Each chunk that is read may cost a wait for the GPU, but a larger one would not come through pinned memory. */
    private static final int MAX_BYTES = 4 << 20;

    private Chunks() {}

    /** Takes the bits of an element. */
    interface Sink {
        void accept(int index, long bits);
    }

    /** Fills a range of an array, as streams and NIO buffers do. */
    interface Source<E extends Exception> {
        void read(byte[] target, int start, int length) throws E;
    }

    private interface Step<E extends Exception> {
        void run(long first, ByteBuffer chunk, int bytes) throws E;
    }

    /** Passes on the bits of each element. */
    static void forEach(HandleBuffer buffer, Sink sink) {
        int width = buffer.getElementSize();
        inChunks(buffer, buffer.length(), (first, chunk, bytes) -> {
            download(buffer, first, chunk, bytes);
            for (int i = 0; i < bytes / width; i++) {
                sink.accept((int) first + i, get(chunk, i, width));
            }
        });
    }

    /** Sets the bits of the first elements. */
    static void fill(HandleBuffer buffer, int count, IntToLongFunction bitsAt) {
        int width = buffer.getElementSize();
        inChunks(buffer, count, (first, chunk, bytes) -> {
            for (int i = 0; i < bytes / width; i++) {
                put(chunk, i, width, bitsAt.applyAsLong((int) first + i));
            }
            upload(buffer, first, chunk, bytes);
        });
    }

    /** A few elements, in the machine's byte order. */
    static byte[] encode(long[] bits, int width) {
        ByteBuffer bytes = ByteBuffer.allocate(bits.length * width).order(ByteOrder.nativeOrder());
        for (int i = 0; i < bits.length; i++) {
            put(bytes, i, width, bits[i]);
        }
        return bytes.array();
    }

    /** Writes all elements in big-endian order. */
    static void write(HandleBuffer buffer, OutputStream out) throws IOException {
        inChunks(buffer, buffer.length(), (first, chunk, bytes) -> {
            download(buffer, first, chunk, bytes);
            convertOrder(chunk.array(), bytes, buffer.getElementSize(), ByteOrder.BIG_ENDIAN);
            out.write(chunk.array(), 0, bytes);
        });
    }

    /** Replaces all elements. */
    static <E extends Exception> void read(HandleBuffer buffer, Source<E> source, ByteOrder order) throws E {
        inChunks(buffer, buffer.length(), (first, chunk, bytes) -> {
            source.read(chunk.array(), 0, bytes);
            convertOrder(chunk.array(), bytes, buffer.getElementSize(), order);
            upload(buffer, first, chunk, bytes);
        });
    }

    /** Converts elements from the machine's byte order to another, or back. */
    static void convertOrder(byte[] elements, int bytes, int width, ByteOrder order) {
        if (width > 1 && order != ByteOrder.nativeOrder()) {
            ByteBuffer from = ByteBuffer.wrap(elements).order(ByteOrder.nativeOrder());
            ByteBuffer to = ByteBuffer.wrap(elements).order(order);
            for (int i = 0; i < bytes / width; i++) {
                put(to, i, width, get(from, i, width));
            }
        }
    }

    private static <E extends Exception> void inChunks(HandleBuffer buffer, long count, Step<E> step) throws E {
        int width = buffer.getElementSize();
        // Checks the whole range before any of it changes.
        buffer.byteOffset(0, count);
        ByteBuffer chunk = ByteBuffer.allocate((int) Math.min(count * width, MAX_BYTES)).order(ByteOrder.nativeOrder());
        for (long first = 0; first < count; first += MAX_BYTES / width) {
            step.run(first, chunk, (int) Math.min((count - first) * width, MAX_BYTES));
        }
    }

    private static void download(HandleBuffer buffer, long first, ByteBuffer chunk, int bytes) {
        buffer.hostHandle().read(buffer.byteOffset(first, 0), chunk.array(), bytes, 1);
    }

    private static void upload(HandleBuffer buffer, long first, ByteBuffer chunk, int bytes) {
        buffer.handle().write(buffer.byteOffset(first, 0), chunk.array(), bytes, 1);
    }

    private static long get(ByteBuffer chunk, int index, int width) {
        switch (width) {
            case Byte.BYTES: return chunk.get(index);
            case Short.BYTES: return chunk.getShort(index * width);
            case Integer.BYTES: return chunk.getInt(index * width);
            default: return chunk.getLong(index * width);
        }
    }

    private static ByteBuffer put(ByteBuffer chunk, int index, int width, long bits) {
        switch (width) {
            case Byte.BYTES: return chunk.put(index, (byte) bits);
            case Short.BYTES: return chunk.putShort(index * width, (short) bits);
            case Integer.BYTES: return chunk.putInt(index * width, (int) bits);
            default: return chunk.putLong(index * width, bits);
        }
    }
}

package nd4jrs.array;

import java.nio.LongBuffer;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** A cache by lists of numbers, which drops what was used least recently once it holds too many bytes. */
final class Lru<V> {
    private final Map<LongBuffer, V> entries = new LinkedHashMap<>(16, 0.75f, true);
    private final long maxBytes;
    private final ToLongFunction<V> sizeOf;
    private long bytes;

    Lru(long maxBytes, ToLongFunction<V> sizeOf) {
        this.maxBytes = maxBytes;
        this.sizeOf = sizeOf;
    }

    /** The key must not change afterwards. The newest entry stays, however large it is. */
    V get(long[] key, Supplier<V> make) {
        LongBuffer wrapped = LongBuffer.wrap(key);
        synchronized (this) {
            V known = entries.get(wrapped);
            if (known != null) {
                return known;
            }
        }
        return add(wrapped, make.get());
    }

    private synchronized V add(LongBuffer key, V value) {
        V known = entries.putIfAbsent(key, value);
        if (known != null) {
            return known;
        }
        bytes += sizeOf.applyAsLong(value);
        for (Iterator<V> oldest = entries.values().iterator(); bytes > maxBytes && entries.size() > 1;) {
            bytes -= sizeOf.applyAsLong(oldest.next());
            oldest.remove();
        }
        return value;
    }

    synchronized long bytes() {
        return bytes;
    }

    synchronized void clear() {
        entries.clear();
        bytes = 0;
    }
}

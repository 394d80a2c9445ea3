package nd4jrs.array;

import java.util.Arrays;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.jcublas.CachedShapeInfoProvider;

/**
 * Remembers the shape infos in recent use, in front of {@link RecentShapeInfos}.
 *
 * <p>Each array and view asks for one. That cache builds a key and takes a lock, and this one does neither. Shape
 * infos stay on the host here, so one serves every device.
 */
public class ShapeInfoCache extends CachedShapeInfoProvider {
    private static final int SLOT_BITS = 12;

    /** Threads share it with no lock, which is safe because an entry's fields are final. */
    private final Entry[] slots = new Entry[1 << SLOT_BITS];

    /** Called by ND4J, which finds this class in the backend's configuration. */
    public ShapeInfoCache() {
        provider = new RecentShapeInfos();
    }

    @Override
    public Pair<DataBuffer, long[]> createShapeInformation(long[] shape, long[] stride, long step, char order,
            DataType type, boolean isEmpty) {
        long traits = (long) order << 16 | type.ordinal() << 1 | (isEmpty ? 1 : 0);
        long hash = (Arrays.hashCode(shape) * 1021L + Arrays.hashCode(stride)) * 1021 + step + traits * 1021;
        int slot = (int) (hash * 0x9E3779B97F4A7C15L >>> Long.SIZE - SLOT_BITS);
        Entry entry = slots[slot];
        if (entry == null || !entry.matches(shape, stride, step, traits)) {
            entry = new Entry(shape, stride, step, traits,
                    super.createShapeInformation(shape, stride, step, order, type, isEmpty));
            slots[slot] = entry;
        }
        return entry.shapeInfo;
    }

    @Override
    public void purgeCache() {
        Arrays.fill(slots, null);
        super.purgeCache();
    }

    private static final class Entry {
        final long[] shape;
        final long[] stride;
        final long step;
        /** The order, the type and whether it is empty. */
        final long traits;
        final Pair<DataBuffer, long[]> shapeInfo;

        Entry(long[] shape, long[] stride, long step, long traits, Pair<DataBuffer, long[]> shapeInfo) {
            this.shape = shape.clone();
            this.stride = stride.clone();
            this.step = step;
            this.traits = traits;
            this.shapeInfo = shapeInfo;
        }

        boolean matches(long[] otherShape, long[] otherStride, long otherStep, long otherTraits) {
            return traits == otherTraits && step == otherStep && Arrays.equals(shape, otherShape)
                    && Arrays.equals(stride, otherStride);
        }
    }
}

package nd4jrs.array;

import java.util.Arrays;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.BaseShapeInfoProvider;
import org.nd4j.linalg.api.shape.options.ArrayOptionsHelper;
import org.nd4j.linalg.api.shape.options.ArrayType;

/** Makes shape infos, and keeps the last 16,384 that were asked for. The stock cache keeps every one for good. */
final class RecentShapeInfos extends BaseShapeInfoProvider {
    /** With its buffer and its handle. */
    private static final long BYTES_EACH = 1 << 10;

    private final Lru<Pair<DataBuffer, long[]>> recent = new Lru<>(16 << 20, shapeInfo -> BYTES_EACH);

    @Override
    public Pair<DataBuffer, long[]> createShapeInformation(long[] shape, long[] stride, long step, char order,
            DataType type, boolean isEmpty) {
        long extras = ArrayOptionsHelper.setOptionBit(0L, type);
        return createShapeInformation(shape, stride, step, order,
                isEmpty ? ArrayOptionsHelper.setOptionBit(extras, ArrayType.EMPTY) : extras);
    }

    @Override
    public Pair<DataBuffer, long[]> createShapeInformation(long[] shape, long[] stride, long step, char order,
            long extras) {
        long knownStep = Math.max(step, 0);
        long[] traits = {extras, knownStep, order, shape.length};
        long[] key = Arrays.copyOf(traits, traits.length + shape.length + stride.length);
        System.arraycopy(shape, 0, key, traits.length, shape.length);
        System.arraycopy(stride, 0, key, traits.length + shape.length, stride.length);
        return recent.get(key, () -> super.createShapeInformation(shape, stride, knownStep, order, extras));
    }

    @Override
    public long getCachedBytes() {
        return recent.bytes();
    }

    @Override
    public void purgeCache() {
        recent.clear();
    }
}

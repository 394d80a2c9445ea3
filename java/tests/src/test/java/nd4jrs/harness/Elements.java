package nd4jrs.harness;

import java.nio.ByteBuffer;
import org.bytedeco.javacpp.indexer.HalfIndexer;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * How elements are held outside ND4J: one {@code long} each. A floating-point element is the bits of a double, already
 * rounded to its type. An integer is its value, so that 64-bit ones stay exact.
 */
public final class Elements {
    private Elements() {}

    public static long fromDouble(DataType type, double value) {
        switch (type) {
            case DOUBLE:
                return Double.doubleToLongBits(value);
            case FLOAT:
                return Double.doubleToLongBits((float) value);
            case HALF:
                return Double.doubleToLongBits(HalfIndexer.toFloat(HalfIndexer.fromFloat((float) value)));
            case BFLOAT16:
                return Double.doubleToLongBits(Float.intBitsToFloat(Float.floatToIntBits((float) value) & ~0xffff));
            default:
                return fromLong(type, Math.round(value));
        }
    }

    /** Wraps around where the value does not fit an integer type. */
    public static long fromLong(DataType type, long value) {
        if (type.isFPType()) {
            return fromDouble(type, value);
        }
        if (type == DataType.BOOL) {
            return value == 0 ? 0 : 1;
        }
        return extend(type, value);
    }

    static double toDouble(DataType type, long element) {
        return type.isFPType() ? Double.longBitsToDouble(element) : element;
    }

    public static String format(DataType type, long element) {
        return type.isFPType() ? Double.toString(toDouble(type, element)) : Long.toString(element);
    }

    static void store(DataType type, ByteBuffer memory, int index, long element) {
        long bits = encode(type, element);
        int width = type.width();
        for (int i = 0; i < width; i++) {
            memory.put(index * width + i, (byte) (bits >> 8 * i));
        }
    }

    static long load(DataType type, ByteBuffer memory, int index) {
        long bits = 0;
        int width = type.width();
        for (int i = 0; i < width; i++) {
            bits |= (memory.get(index * width + i) & 0xffL) << 8 * i;
        }
        return decode(type, bits);
    }

    private static long encode(DataType type, long element) {
        float value = (float) Double.longBitsToDouble(element);
        switch (type) {
            case FLOAT:
                return Float.floatToIntBits(value);
            case HALF:
                return HalfIndexer.fromFloat(value);
            case BFLOAT16:
                return Float.floatToIntBits(value) >>> 16;
            default:
                return element;
        }
    }

    private static long decode(DataType type, long bits) {
        switch (type) {
            case DOUBLE:
                return bits;
            case FLOAT:
                return Double.doubleToLongBits(Float.intBitsToFloat((int) bits));
            case HALF:
                return Double.doubleToLongBits(HalfIndexer.toFloat((int) bits));
            case BFLOAT16:
                return Double.doubleToLongBits(Float.intBitsToFloat((int) bits << 16));
            default:
                return extend(type, bits);
        }
    }

    private static long extend(DataType type, long bits) {
        int unused = Long.SIZE - Byte.SIZE * type.width();
        return type.isSigned() ? bits << unused >> unused : bits << unused >>> unused;
    }
}

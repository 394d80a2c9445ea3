package nd4jrs.buffer;

import org.bytedeco.javacpp.indexer.Bfloat16Indexer;
import org.bytedeco.javacpp.indexer.HalfIndexer;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * Converts between Java's numbers and the bits of an element, which are in the low bytes of a {@code long}.
 *
 * <p>The rounding is the CPU backend's: JavaCPP's for 16-bit floats, and Java's casts for the rest. Its treatment of
 * UINT64 as signed is not kept.
 */
public final class Encoding {
    private static final double TWO_TO_THE_63 = 0x1p63;

    private Encoding() {}

    /** The bits of the element that stands for a value. */
    public static long fromDouble(DataType type, double value) {
        switch (type) {
            case DOUBLE: return Double.doubleToRawLongBits(value);
            case FLOAT: return Float.floatToRawIntBits((float) value);
            case HALF: return HalfIndexer.fromFloat((float) value);
            case BFLOAT16: return Bfloat16Indexer.fromFloat((float) value);
            case BOOL: return value != 0 ? 1 : 0;
            case UINT64: return value < TWO_TO_THE_63 ? (long) value : (long) (value - TWO_TO_THE_63) | Long.MIN_VALUE;
            case LONG: case UINT32: return (long) value;
            default: return (int) value;
        }
    }

    static long fromLong(DataType type, long value) {
        switch (type) {
            case DOUBLE: return Double.doubleToRawLongBits(value);
            case FLOAT: case HALF: case BFLOAT16: return fromDouble(type, (float) value);
            case BOOL: return value != 0 ? 1 : 0;
            default: return value;
        }
    }

    static double toDouble(DataType type, long bits) {
        switch (type) {
            case DOUBLE: return Double.longBitsToDouble(bits);
            case FLOAT: return Float.intBitsToFloat((int) bits);
            case HALF: return HalfIndexer.toFloat((short) bits);
            case BFLOAT16: return Bfloat16Indexer.toFloat((short) bits);
            // Halving keeps the lowest bit, so that it still breaks a tie in rounding.
            case UINT64: return bits >= 0 ? bits : 2.0 * (bits >>> 1 | bits & 1);
            default: return toLong(type, bits);
        }
    }

    static long toLong(DataType type, long bits) {
        switch (type) {
            case DOUBLE: case FLOAT: case HALF: case BFLOAT16: return (long) toDouble(type, bits);
            case BOOL: return (byte) bits != 0 ? 1 : 0;
            case BYTE: return (byte) bits;
            case SHORT: return (short) bits;
            case INT: return (int) bits;
            case UBYTE: return bits & 0xff;
            case UINT16: return bits & 0xffff;
            case UINT32: return bits & 0xffffffffL;
            default: return bits;
        }
    }

    static int toInt(DataType type, long bits) {
        return isFloat(type) ? (int) toDouble(type, bits) : (int) toLong(type, bits);
    }

    static boolean isFloat(DataType type) {
        return type == DataType.FLOAT || type == DataType.DOUBLE || type == DataType.FLOAT16
                || type == DataType.BFLOAT16;
    }

    /** Whether the elements are integers of this many bytes, so that a Java array of such has the same bits. */
    static boolean isInteger(DataType type, int width) {
        return type.width() == width && type != DataType.BOOL && !isFloat(type);
    }
}

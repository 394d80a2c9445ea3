package nd4jrs.sweep;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.UINT16;
import static org.nd4j.linalg.api.buffer.DataType.UINT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT64;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.serde.base64.Nd4jBase64;
import org.nd4j.serde.binary.BinarySerde;

/** Each of ND4J's ways to copy or store an array gives back the extremes of each type, to Java and to ops. */
final class RoundTripsTest {
    @TempDir
    private File folder;

    private interface Trip {
        INDArray take(INDArray array) throws IOException, ClassNotFoundException;
    }

    @Test
    void copies() throws Exception {
        check(INDArray::dup);
        check(INDArray::unsafeDuplication);
        check(array -> Nd4j.create(array.dup('c').data().dup(), array.shape()));
        check(array -> Nd4j.getAffinityManager().replicateToDevice(0, array.dup()));
    }

    @Test
    void streams() throws Exception {
        check(array -> Nd4j.fromByteArray(Nd4j.toByteArray(array)));
        check(array -> Nd4jBase64.fromBase64(Nd4jBase64.base64String(array)));
        check(array -> {
            Nd4j.saveBinary(array, new File(folder, "array"));
            return Nd4j.readBinary(new File(folder, "array"));
        });
    }

    @Test
    void javaSerialisation() throws Exception {
        check(array -> (INDArray) serialised(array));
        check(array -> Nd4j.create((DataBuffer) serialised(array.dup('c').data()), array.shape()));
    }

    @Test
    void byteBuffers() throws Exception {
        check(array -> BinarySerde.toArray(BinarySerde.toByteBuffer(array)));
    }

    @Test
    void compression() throws Exception {
        check(array -> Nd4j.getCompressor().decompress(Nd4j.getCompressor().compress(array, "GZIP")));
    }

    @Test
    void npy() throws Exception {
        // NumPy has no such type.
        check(array -> Nd4j.createNpyFromByteArray(Nd4j.toNpyByteArray(array)), BFLOAT16);
    }

    @Test
    void sameDiffConstants() throws Exception {
        // On any backend, ND4J refuses to load the last two, and swaps the bytes of the first two.
        check(this::throughGraph, BFLOAT16, UINT16, UINT32, UINT64);
    }

    @Test
    void strings() throws IOException {
        String[] words = {"", "naïve", "日本語"};
        INDArray strings = Nd4j.create(words);
        INDArray loaded = throughGraph(strings);
        INDArray copiedByAnOp = Nd4j.create("", "x".repeat(20), "").assign(loaded);
        for (INDArray array : List.of(strings, strings.dup(), loaded, copiedByAnOp)) {
            assertArrayEquals(words, IntStream.range(0, 3).mapToObj(array::getString).toArray());
        }
    }

    private INDArray throughGraph(INDArray array) throws IOException {
        SameDiff graph = SameDiff.create();
        graph.constant("constant", array.dup());
        graph.save(new File(folder, "graph"), false);
        return SameDiff.load(new File(folder, "graph"), false).getArrForVarName("constant");
    }

    private static Object serialised(Object object) throws IOException, ClassNotFoundException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(object);
        }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    private static void check(Trip trip, DataType... exceptions) throws IOException, ClassNotFoundException {
        for (DataType type : Sweep.TYPES) {
            if (Set.of(exceptions).contains(type)) {
                continue;
            }
            double[] values = extremes(type);
            INDArray matrix = Nd4j.create(Nd4j.createTypedBuffer(values, type), new long[] {2, 2});
            INDArray lastRow = Nd4j.vstack(matrix, matrix).slice(3);
            for (INDArray array : List.of(matrix, matrix.dup('f'), lastRow)) {
                double[] expected = array == lastRow ? Arrays.copyOfRange(values, 2, 4) : values;
                INDArray back = trip.take(array);
                assertEquals(type, back.dataType());
                assertArrayEquals(array.shape(), back.shape(), type.name());
                assertArrayEquals(expected, back.castTo(DataType.DOUBLE).dup('c').data().asDouble(), type.name());
                assertEquals(expected[expected.length - 1], back.getDouble(back.length() - 1), type.name());
            }
        }
    }

    /** Four values that the type holds exactly, and that a narrower or otherwise signed type would not. */
    private static double[] extremes(DataType type) {
        double range = Math.scalb(1.0, 8 * type.width());
        // A double has 53 bits.
        double step = type.width() == 8 ? 2048 : 1;
        switch (type) {
            case BOOL: return new double[] {1, 0, 0, 1};
            case HALF: return new double[] {-65504, 0x1p-20, 2.5, 65504};
            case BFLOAT16: return new double[] {-0x1p127, 0x1p-100, 2.5, 0x1.fep127};
            case FLOAT: return new double[] {-Float.MAX_VALUE, Float.MIN_NORMAL, 2.5, 1 + 0x1p-23};
            case DOUBLE: return new double[] {-Double.MAX_VALUE, Double.MIN_NORMAL, 2.5, 1 + 0x1p-52};
            case UBYTE: case UINT16: case UINT32: case UINT64: return new double[] {0, 1, range / 2, range - step};
            default: return new double[] {-range / 2, -1, 1, range / 2 - step};
        }
    }
}

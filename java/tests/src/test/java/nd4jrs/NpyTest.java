package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.bytedeco.javacpp.Pointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** NumPy's files, built here byte by byte from the format's description. */
final class NpyTest {
    private static final INDArray MATRIX = Nd4j.createFromArray(new float[][] {{1, 2, 3}, {4, 5, 6}});

    @TempDir
    private Path folder;

    @Test
    void everyVersionByteOrderAndArrayOrderLoads() throws IOException {
        for (int version = 1; version <= 3; version++) {
            assertLoads(MATRIX, npy(version, "<f4", false, "2, 3", floats(ByteOrder.LITTLE_ENDIAN, 1, 2, 3, 4, 5, 6)));
            assertLoads(MATRIX, npy(version, ">f4", true, "2, 3", floats(ByteOrder.BIG_ENDIAN, 1, 4, 2, 5, 3, 6)));
        }
    }

    @Test
    void everyTypeLoads() throws IOException {
        assertLoads(Nd4j.createFromArray(true, false), npy(1, "|b1", false, "2,", new byte[] {1, 0}));
        assertLoads(Nd4j.createFromArray(-2f).castTo(FLOAT16), npy(1, ">f2", false, "1,", new byte[] {-64, 0}));
        assertLoads(Nd4j.createFromArray(2.0), npy(1, ">f8", false, "1,", Arrays.copyOf(new byte[] {64}, 8)));
        for (DataType type : DataType.values()) {
            if (type.isIntType()) {
                String code = (type.isSigned() ? "<i" : "<u") + type.width();
                byte[] data = Arrays.copyOf(new byte[] {100}, type.width());
                assertLoads(Nd4j.createFromArray(100).castTo(type), npy(1, code, false, "1,", data));
            }
        }
    }

    @Test
    void scalarsAndEmptyArraysLoad() throws IOException {
        assertLoads(Nd4j.scalar(7f), npy(1, "<f4", false, "", floats(ByteOrder.LITTLE_ENDIAN, 7)));
        assertLoads(Nd4j.create(FLOAT, 0), npy(1, "<f4", false, "0,", new byte[0]));
        assertLoads(Nd4j.create(INT64, 2, 0), npy(1, ">i8", true, "2, 0", new byte[0]));
    }

    @Test
    void arraysAreWrittenAsNumpyWritesThem() {
        assertArrayEquals(npy(1, "<f4", false, "2, 3", floats(ByteOrder.LITTLE_ENDIAN, 1, 2, 3, 4, 5, 6)),
                Nd4j.toNpyByteArray(MATRIX));
        assertArrayEquals(npy(1, "<f4", true, "2, 3", floats(ByteOrder.LITTLE_ENDIAN, 1, 4, 2, 5, 3, 6)),
                Nd4j.toNpyByteArray(MATRIX.dup('f')));
        assertArrayEquals(npy(1, "<f4", false, "2,", floats(ByteOrder.LITTLE_ENDIAN, 2, 5)),
                Nd4j.toNpyByteArray(MATRIX.getColumn(1)));
        assertArrayEquals(npy(1, "<f4", false, "3,", floats(ByteOrder.LITTLE_ENDIAN, 4, 5, 6)),
                Nd4j.toNpyByteArray(MATRIX.getRow(1)));
        assertArrayEquals(npy(1, "|b1", false, "", new byte[] {1}), Nd4j.toNpyByteArray(Nd4j.scalar(true)));
        assertArrayEquals(npy(1, "<f8", false, "0, 2", new byte[0]), Nd4j.toNpyByteArray(Nd4j.create(DOUBLE, 0, 2)));
        assertRefused("NumPy has no type for BFLOAT16", () -> Nd4j.toNpyByteArray(MATRIX.castTo(BFLOAT16)));

        INDArray permuted = Nd4j.arange(24).reshape(2, 3, 4).permute(1, 0, 2);
        assertEquals(permuted, Nd4j.createNpyFromByteArray(Nd4j.toNpyByteArray(permuted)));
    }

    @Test
    void theNativesThatTakeAHeaderAgree() {
        NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
        Pointer file = Nd4j.convertToNumpy(MATRIX);
        assertEquals(MATRIX, Nd4j.getNDArrayFactory().createFromNpyHeaderPointer(file));
        Pointer loaded = natives.loadNpyFromHeader(file);
        assertEquals(MATRIX, Nd4j.createFromNpyPointer(loaded));
        natives.deleteNPArrayStruct(loaded);
        Pointer written = natives.numpyFromNd4j(MATRIX.data().pointer(), MATRIX.shapeInfoDataBuffer().pointer(), 4);
        assertEquals(MATRIX, Nd4j.createFromNpyPointer(written));
        natives.releaseNumpy(written);
    }

    @Test
    void badFilesAreRefusedWithTheCause() throws IOException {
        assertRefused("needs 24 bytes of data, but it has 20", npy(1, "<f4", false, "2, 3", new byte[20]));
        assertRefused("needs 4398046511104 bytes", npy(1, "<f4", false, "1048576, 1048576", new byte[4]));
        assertRefused("too many elements", npy(1, "<f4", false, "4294967296, 4294967296", new byte[4]));
        assertRefused("ends inside its header", Arrays.copyOf(npy(1, "<f4", false, "1,", new byte[4]), 40));
        assertRefused("expected a size", npy(1, "<f4", false, "-1,", new byte[4]));
        assertRefused("no type for NumPy's '<c8'", npy(1, "<c8", false, "1,", new byte[8]));
        assertRefused("no type for NumPy's '|O'", npy(1, "|O", false, "1,", new byte[8]));
        assertRefused("version 4.0", npy(4, "<f4", false, "1,", new byte[4]));
        assertRefused("not an npy file", "1.0, 2.0, 3.0".getBytes(StandardCharsets.UTF_8));
        assertRefused("ends inside its header", new byte[0]);
    }

    @Test
    void archivesLoadWhetherCompressedOrNot() throws Exception {
        Map<String, byte[]> files = Map.of(
                "gr\u00f6sse", npy(1, ">f4", true, "2, 3", floats(ByteOrder.BIG_ENDIAN, 1, 4, 2, 5, 3, 6)),
                "flag", npy(2, "|b1", false, "", new byte[] {1}));
        for (int method : new int[] {ZipEntry.STORED, ZipEntry.DEFLATED}) {
            assertEquals(Map.of("gr\u00f6sse", MATRIX, "flag", Nd4j.scalar(true)),
                    Nd4j.createFromNpzFile(saved(npz(method, files))));
        }
    }

    @Test
    void badArchivesAreRefusedWithTheCause() throws IOException {
        File lying = saved(npz(ZipEntry.DEFLATED, Map.of("x", npy(1, "<f8", false, "1099511627776,", new byte[8]))));
        assertRefused("x.npy: the npy file is truncated", () -> Nd4j.createFromNpzFile(lying));

        byte[] whole = npz(ZipEntry.STORED, Map.of("x", npy(1, "|u1", false, "200,", new byte[200])));
        File cut = saved(Arrays.copyOf(whole, 300));
        assertRefused("not a whole npz file", () -> Nd4j.createFromNpzFile(cut));
        whole[300] ^= 1;
        File flipped = saved(whole);
        assertRefused("checksum", () -> Nd4j.createFromNpzFile(flipped));
    }

    private void assertLoads(INDArray expected, byte[] npy) throws IOException {
        for (INDArray loaded : List.of(Nd4j.createFromNpyFile(saved(npy)), Nd4j.createNpyFromByteArray(npy))) {
            assertEquals(expected.dataType(), loaded.dataType());
            assertArrayEquals(expected.shape(), loaded.shape());
            assertEquals(expected.isEmpty(), loaded.isEmpty());
            assertEquals(expected, loaded);
        }
    }

    private void assertRefused(String cause, byte[] npy) throws IOException {
        File file = saved(npy);
        assertRefused(cause, () -> Nd4j.createFromNpyFile(file));
        if (npy.length > 0) {
            assertRefused(cause, () -> Nd4j.createNpyFromByteArray(npy));
        }
    }

    private static void assertRefused(String cause, Executable code) {
        String message = assertThrows(RuntimeException.class, code).getMessage();
        assertTrue(message.contains(cause), message);
    }

    private File saved(byte[] bytes) throws IOException {
        return Files.write(Files.createTempFile(folder, "array", null), bytes).toFile();
    }

    private static byte[] npy(int version, String type, boolean isFortran, String shape, byte[] data) {
        int start = version == 1 ? 10 : 12;
        String dictionary = String.format("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type,
                isFortran ? "True" : "False", shape);
        byte[] header = String.format("%-" + (127 - start) + "s\n", dictionary).getBytes(StandardCharsets.UTF_8);
        ByteBuffer file = ByteBuffer.allocate(128 + data.length).order(ByteOrder.LITTLE_ENDIAN);
        file.put("\u0093NUMPY".getBytes(StandardCharsets.ISO_8859_1)).putShort((short) version).putInt(header.length);
        return file.position(start).put(header).put(data).array();
    }

    private static byte[] npz(int method, Map<String, byte[]> files) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (Map.Entry<String, byte[]> file : files.entrySet()) {
                CRC32 checksum = new CRC32();
                checksum.update(file.getValue());
                ZipEntry entry = new ZipEntry(file.getKey() + ".npy");
                entry.setMethod(method);
                entry.setSize(file.getValue().length);
                entry.setCrc(checksum.getValue());
                zip.putNextEntry(entry);
                zip.write(file.getValue());
            }
        }
        return bytes.toByteArray();
    }

    private static byte[] floats(ByteOrder order, float... numbers) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * numbers.length).order(order);
        bytes.asFloatBuffer().put(numbers);
        return bytes.array();
    }
}

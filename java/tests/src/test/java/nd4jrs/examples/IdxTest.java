package nd4jrs.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reading MNIST's IDX files, good and bad. */
final class IdxTest {
    private static final String IMAGES = "train-images-idx3-ubyte";
    private static final String LABELS = "train-labels-idx1-ubyte";

    @TempDir
    Path folder;

    @BeforeEach
    void writeTwoDigits() throws IOException {
        byte[] pixels = new byte[2 * 784];
        pixels[784 + 5] = (byte) 255;
        Files.write(folder.resolve(IMAGES), idx(pixels, 0x803, 2, 28, 28));
        Files.write(folder.resolve(LABELS), idx(new byte[] {3, 9}, 0x801, 2));
    }

    @Test
    void readsPlainFiles() throws IOException {
        assertTwoDigits();
    }

    @Test
    void readsGzippedFilesUnderEitherName() throws IOException {
        Files.write(folder.resolve(IMAGES + ".gz"), gzipped(IMAGES));
        Files.delete(folder.resolve(IMAGES));
        Files.write(folder.resolve(LABELS), gzipped(LABELS));
        assertTwoDigits();
    }

    @Test
    void namesAMissingFile() throws IOException {
        Files.delete(folder.resolve(LABELS));
        assertRefused("has neither " + LABELS);
    }

    @Test
    void refusesAnotherFormat() throws IOException {
        Files.writeString(folder.resolve(IMAGES), "<html>Not found</html>");
        assertRefused(IMAGES + ": not an IDX file");
    }

    @Test
    void refusesAnotherImageSize() throws IOException {
        Files.write(folder.resolve(IMAGES), idx(new byte[8], 0x803, 2, 2, 2));
        assertRefused("size 2 where 28");
    }

    @Test
    void refusesATruncatedFile() throws IOException {
        Files.write(folder.resolve(IMAGES), idx(new byte[784], 0x803, Integer.MAX_VALUE, 28, 28));
        assertRefused(IMAGES + ": the file is cut short");
        Files.write(folder.resolve(IMAGES), Arrays.copyOf(gzipped(IMAGES), 20));
        assertRefused(IMAGES + ": the file is cut short");
    }

    @Test
    void refusesAnEmptySet() throws IOException {
        Files.write(folder.resolve(LABELS), idx(new byte[0], 0x801, 0));
        assertRefused("claims 0 items");
    }

    @Test
    void refusesLabelsThatDoNotFit() throws IOException {
        Files.write(folder.resolve(LABELS), idx(new byte[] {3}, 0x801, 1));
        assertRefused("2 images but 1 labels");
        Files.write(folder.resolve(LABELS), idx(new byte[] {3, 10}, 0x801, 2));
        assertRefused("label 10");
    }

    private void assertTwoDigits() throws IOException {
        List<Digit> digits = Idx.read(folder, "train");
        assertEquals(List.of(3, 9), digits.stream().map(digit -> digit.label).collect(Collectors.toList()));
        assertEquals(0, digits.get(0).pixels[5]);
        assertEquals((byte) 255, digits.get(1).pixels[5]);
    }

    private void assertRefused(String messagePart) {
        String message = assertThrows(IOException.class, () -> Idx.read(folder, "train")).getMessage();
        assertTrue(message.contains(messagePart), message);
    }

    private byte[] gzipped(String name) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            Files.copy(folder.resolve(name), out);
        }
        return bytes.toByteArray();
    }

    private static byte[] idx(byte[] data, int... header) {
        ByteBuffer file = ByteBuffer.allocate(4 * header.length + data.length);
        IntStream.of(header).forEach(file::putInt);
        return file.put(data).array();
    }
}

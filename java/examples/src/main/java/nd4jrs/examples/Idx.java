package nd4jrs.examples;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Reads MNIST from its IDX files, gzipped or not. */
final class Idx {
    /** The magic number, less its last byte, which is the rank. */
    private static final int UNSIGNED_BYTES = 0x800;

    private Idx() {}

    /** Reads the images and labels of the set {@code train} or {@code t10k}. */
    static List<Digit> read(Path folder, String set) throws IOException {
        List<byte[]> images = items(find(folder, set + "-images-idx3-ubyte"), Models.SIDE, Models.SIDE);
        Path labelFile = find(folder, set + "-labels-idx1-ubyte");
        List<byte[]> labels = items(labelFile);
        if (images.size() != labels.size()) {
            throw new IOException(labelFile + ": " + images.size() + " images but " + labels.size() + " labels");
        }
        List<Digit> digits = new ArrayList<>();
        for (int i = 0; i < images.size(); i++) {
            int label = Byte.toUnsignedInt(labels.get(i)[0]);
            if (label >= Models.CLASSES) {
                throw new IOException(labelFile + ": label " + label + " of item " + i + " is not a digit");
            }
            digits.add(new Digit(images.get(i), label));
        }
        return digits;
    }

    private static Path find(Path folder, String name) throws IOException {
        return Stream.of(name, name + ".gz").map(folder::resolve).filter(Files::isRegularFile).findFirst()
                .orElseThrow(() -> new IOException(folder + " has neither " + name + " nor " + name + ".gz"));
    }

    private static List<byte[]> items(Path file, int... itemShape) throws IOException {
        try (InputStream raw = new BufferedInputStream(Files.newInputStream(file));
                DataInputStream in = new DataInputStream(unzipped(raw))) {
            int rank = itemShape.length + 1;
            if (in.readInt() != UNSIGNED_BYTES + rank) {
                throw new IOException("not an IDX file of unsigned bytes with rank " + rank);
            }
            int count = in.readInt();
            if (count <= 0) {
                throw new IOException("the header claims " + count + " items");
            }
            int itemBytes = 1;
            for (int expected : itemShape) {
                int size = in.readInt();
                if (size != expected) {
                    throw new IOException("the header gives size " + size + " where " + expected + " is needed");
                }
                itemBytes *= size;
            }
            // Item by item, so that a wrong count cannot exhaust the heap.
            List<byte[]> items = new ArrayList<>();
            while (items.size() < count) {
                byte[] item = new byte[itemBytes];
                in.readFully(item);
                items.add(item);
            }
            return items;
        } catch (EOFException e) {
            throw new IOException(file + ": the file is cut short", e);
        } catch (IOException e) {
            throw new IOException(file + ": " + e.getMessage(), e);
        }
    }

    /** Goes by the contents, since browsers unzip or rename these files as they please. */
    private static InputStream unzipped(InputStream in) throws IOException {
        in.mark(2);
        int magic = in.read() | in.read() << 8;
        in.reset();
        return magic == GZIPInputStream.GZIP_MAGIC ? new GZIPInputStream(in) : in;
    }
}

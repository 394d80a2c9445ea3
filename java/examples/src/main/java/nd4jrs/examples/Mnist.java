package nd4jrs.examples;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;

/** Digits to train on, and others to test on. */
final class Mnist {
    private static final int SAMPLE_TEST_DIGITS = 1000;

    final List<Digit> train;
    final List<Digit> test;

    private Mnist(List<Digit> train, List<Digit> test) {
        this.train = train;
        this.test = test;
    }

    /** From a folder of IDX files, or from the sample's CSV file. */
    static Mnist read(Path source) throws IOException {
        return Files.isDirectory(source) ? full(source) : sample(source);
    }

    /** The full set, from a folder of IDX files. */
    static Mnist full(Path folder) throws IOException {
        return new Mnist(Idx.read(folder, "train"), Idx.read(folder, "t10k"));
    }

    /** The sample: a gzipped CSV file whose rows are the pixels and then the label, sorted by label. */
    static Mnist sample(Path file) throws IOException {
        List<Digit> digits;
        try (BufferedReader csv = new BufferedReader(
                new InputStreamReader(new GZIPInputStream(Files.newInputStream(file)), StandardCharsets.US_ASCII))) {
            digits = csv.lines().map(Mnist::parse).collect(Collectors.toList());
        }
        Collections.shuffle(digits, new Random(1));
        return new Mnist(digits.subList(SAMPLE_TEST_DIGITS, digits.size()), digits.subList(0, SAMPLE_TEST_DIGITS));
    }

    private static Digit parse(String row) {
        String[] fields = row.split(",");
        byte[] pixels = new byte[Models.PIXELS];
        for (int i = 0; i < pixels.length; i++) {
            pixels[i] = (byte) Integer.parseInt(fields[i]);
        }
        return new Digit(pixels, Integer.parseInt(fields[Models.PIXELS]));
    }
}

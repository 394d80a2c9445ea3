package nd4jrs.startup;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import nd4jrs.support.TestSetup;

/** Reads and writes jars, as maps from the names of entries to their bytes. */
final class Jars {
    /** JavaCPP's name for this platform. */
    static final String PLATFORM = TestSetup.library().getParent().getFileName().toString().replaceAll("-$", "");
    static final String LIBRARY = "org/bytedeco/cuda/" + PLATFORM + "-/libjnind4jcuda.so";

    /** Every entry has one time, as in a reproducible build. */
    private static final long TIME = 1_000_000_000_000L;

    private Jars() {}

    /** Our classes, with the manifest that makes the doctor their main class. */
    static Map<String, byte[]> classes() throws IOException {
        Map<String, byte[]> entries = read(TestSetup.product().subList(0, 1));
        // The quick loop runs on folders of classes. The full suite has Maven's jar, and so tests its manifest.
        entries.putIfAbsent("META-INF/MANIFEST.MF", bytes("Manifest-Version: 1.0\nMain-Class: nd4jrs.Doctor\n"));
        return entries;
    }

    static Map<String, byte[]> natives() throws IOException {
        return read(TestSetup.product().subList(1, 2));
    }

    /** Merges jars and folders. Service files are joined, and of two other files with one name the first is kept. */
    static Map<String, byte[]> read(List<String> classpath) throws IOException {
        Map<String, byte[]> entries = new LinkedHashMap<>();
        for (String source : classpath) {
            if (Files.isDirectory(Path.of(source))) {
                for (Path file : filesUnder(Path.of(source))) {
                    add(entries, Path.of(source).relativize(file).toString(), Files.readAllBytes(file));
                }
                continue;
            }
            try (ZipFile jar = new ZipFile(source)) {
                for (ZipEntry entry : Collections.list(jar.entries())) {
                    add(entries, entry.getName(), jar.getInputStream(entry).readAllBytes());
                }
            }
        }
        return entries;
    }

    /** Returns the jar as a classpath. */
    static List<String> write(Path path, Map<String, byte[]> entries) throws IOException {
        Files.createDirectories(path.getParent());
        try (ZipOutputStream jar = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(path)))) {
            jar.setLevel(Deflater.NO_COMPRESSION);
            for (Map.Entry<String, byte[]> file : entries.entrySet()) {
                ZipEntry entry = new ZipEntry(file.getKey());
                entry.setTime(TIME);
                jar.putNextEntry(entry);
                jar.write(file.getValue());
            }
        }
        return List.of(path.toString());
    }

    /** Those entries of a classpath whose file names match. */
    static List<String> named(List<String> classpath, String pattern) {
        return classpath.stream().filter(entry -> Path.of(entry).getFileName().toString().matches(pattern))
                .collect(Collectors.toList());
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static void add(Map<String, byte[]> entries, String name, byte[] content) {
        entries.merge(name, content, (first, second) -> name.matches("META-INF/services/.+")
                ? bytes(new String(first, StandardCharsets.UTF_8) + "\n" + new String(second, StandardCharsets.UTF_8))
                : first);
    }

    private static List<Path> filesUnder(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(path -> Files.isRegularFile(path) && !Files.isSymbolicLink(path))
                    .collect(Collectors.toList());
        }
    }
}

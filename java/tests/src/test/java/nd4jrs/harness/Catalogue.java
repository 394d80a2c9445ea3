package nd4jrs.harness;

import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.examples.Models;

/** Finds the classes of cases among the compiled tests, so that no list of them has to be kept. */
final class Catalogue {
    private static final Pattern FAMILY_FILE = Pattern.compile("(\\w+Cases)(\\$.*)?\\.class");

    private Catalogue() {}

    static List<Cases> families() {
        return classFiles("cases").stream()
                .map(file -> file.getFileName().toString())
                .filter(file -> file.endsWith("Cases.class"))
                .map(file -> family("nd4jrs.cases." + file.replace(".class", "")))
                .collect(Collectors.toList());
    }

    static Cases family(String className) {
        try {
            var constructor = Class.forName(className).asSubclass(Cases.class).getDeclaredConstructor();
            constructor.setAccessible(true);
            return constructor.newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot create " + className, e);
        }
    }

    /** Changes with any code that the family's answers depend on: its own, and what all families share. */
    static String fingerprint(Cases family) {
        try (InputStream models = Models.class.getResourceAsStream("Models.class")) {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(models.readAllBytes());
            for (String folder : List.of("harness", "cases")) {
                for (Path file : classFiles(folder)) {
                    var owner = FAMILY_FILE.matcher(file.getFileName().toString());
                    if (!owner.matches() || owner.group(1).equals(family.name())) {
                        digest.update(Files.readAllBytes(file));
                    }
                }
            }
            return Long.toHexString(ByteBuffer.wrap(digest.digest()).getLong());
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new IllegalStateException("cannot fingerprint " + family.name(), e);
        }
    }

    private static List<Path> classFiles(String folder) {
        try (Stream<Path> files = Files.list(
                Path.of(Catalogue.class.getResource("Catalogue.class").toURI()).getParent().resolveSibling(folder))) {
            return files.sorted().collect(Collectors.toList());
        } catch (IOException | URISyntaxException e) {
            throw new IllegalStateException("cannot list the compiled classes of nd4jrs." + folder, e);
        }
    }
}

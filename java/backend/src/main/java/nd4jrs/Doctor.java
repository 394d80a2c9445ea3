package nd4jrs;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Says whether ND4J will run on this machine's GPU, and what to do if not.
 *
 * <p>It needs only the jar of natives, on the classpath or beside this jar. On a program's whole classpath it also
 * checks ND4J's version and JavaCPP's cache. The library does the rest of the work.
 */
public final class Doctor {
    private static final String USAGE = "Usage: java -jar nd4j-cuda-rs-" + Release.VERSION + ".jar [--json]\n"
            + "Exits with 0 if ND4J will run on the GPU, and with 1 if not.";
    private static final ClassLoader LOADER = Doctor.class.getClassLoader();

    private final List<String> facts = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();

    private Doctor() {}

    /** Takes {@code --json}, for a report that a program can read. */
    public static void main(String[] args) {
        String option = String.join(" ", args);
        if (option.equals("--help")) {
            System.out.println(USAGE);
        } else if (option.isEmpty() || option.equals("--json")) {
            System.exit(new Doctor().examine(!option.isEmpty()) ? 0 : 1);
        } else {
            System.err.println(USAGE);
            System.exit(2);
        }
    }

    private boolean examine(boolean asJson) {
        facts.add(Stream.of("java.vm.name", "java.version", "os.name", "os.version", "os.arch")
                .map(System::getProperty).collect(Collectors.joining(", ")));
        boolean loaded = false;
        if (LOADER.getResource("org/nd4j/linalg/jcublas/JCublasBackend.class") != null) {
            facts.add(VersionCheck.describe());
            loaded = attempt(VersionCheck::check) && attempt(() -> new RustCudaBackend().loadLibrary());
        } else {
            facts.add("ND4J is not on this classpath. To check it too, run nd4jrs.Doctor on the program's.");
        }
        if (loaded || isLoaded() || attempt(Doctor::loadCopy)) {
            return Native.examine(String.join("\n", facts), String.join("\n", problems), asJson);
        }
        System.out.println(asJson
                ? "{\"java\": " + json(facts) + ", \"will_run\": false, \"problems\": " + json(problems) + "}"
                : String.join("\n", problems) + "\n\nND4J will not run on the GPU.");
        return false;
    }

    private boolean attempt(Runnable step) {
        try {
            step.run();
            return true;
        } catch (RuntimeException | LinkageError e) {
            boolean isOurs = e.getClass() == IllegalStateException.class || e.getClass() == LinkageError.class;
            String problem = isOurs ? e.getMessage() : e.toString();
            if (!problems.contains(problem)) {
                problems.add(problem);
            }
            return false;
        }
    }

    private static boolean isLoaded() {
        try {
            return Native.version().equals(Release.VERSION);
        } catch (UnsatisfiedLinkError e) {
            return false;
        }
    }

    /** Loads a temporary copy of the library, without JavaCPP. */
    private static void loadCopy() {
        try (URLClassLoader loader = new URLClassLoader(jarsNearby(), LOADER);
                InputStream library = loader.getResourceAsStream(Release.libraryResource())) {
            if (library == null) {
                throw new IllegalStateException(Release.missingLibrary());
            }
            Path folder = Files.createTempDirectory("nd4j-rs-doctor");
            Path copy = folder.resolve(Release.LIBRARY);
            folder.toFile().deleteOnExit();
            copy.toFile().deleteOnExit();
            Files.copy(library, copy);
            System.load(copy.toAbsolutePath().toString());
        } catch (IOException | URISyntaxException | UnsatisfiedLinkError e) {
            throw new IllegalStateException("A temporary copy of " + Release.LIBRARY + " does not load (" + e
                    + "). Set -Djava.io.tmpdir to a writable folder that lets programs run.", e);
        }
        Release.checkLoadedLibrary();
    }

    /** Maven keeps the jar of natives in the same folder as this one, and Gradle in a folder next to it. */
    private static URL[] jarsNearby() throws IOException, URISyntaxException {
        URL self = Doctor.class.getProtectionDomain().getCodeSource().getLocation();
        File folder = new File(self.toURI()).getParentFile();
        List<File> folders = new ArrayList<>(Arrays.asList(folder));
        File parent = folder.getParentFile();
        File[] neighbours = parent != null && parent.getName().equals(Release.VERSION) ? parent.listFiles() : null;
        folders.addAll(neighbours == null ? Collections.emptyList() : Arrays.asList(neighbours));
        List<URL> jars = new ArrayList<>();
        for (File candidate : folders) {
            jars.add(new File(candidate, Release.classifierJar()).toURI().toURL());
        }
        return jars.toArray(new URL[0]);
    }

    private static String json(List<String> texts) {
        return texts.stream().map(text -> text.chars().mapToObj(Doctor::escaped).collect(Collectors.joining()))
                .collect(Collectors.joining("\", \"", "[\"", "\"]"));
    }

    private static String escaped(int unit) {
        boolean isPlain = unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\';
        return isPlain ? String.valueOf((char) unit) : String.format("\\u%04x", unit);
    }
}

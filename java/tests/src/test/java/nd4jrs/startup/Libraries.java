package nd4jrs.startup;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Builds tiny real libraries, to stand where NVIDIA's would. */
final class Libraries {
    /** Code that tells when its library is loaded. */
    static final String ANNOUNCE = "int puts(const char*); int fflush(void*);"
            + "__attribute__((constructor)) static void announce() { puts(\"WRONG COPY\"); fflush(0); }";

    private Libraries() {}

    /** A library for Windows if the name ends in {@code .dll}. It imports the others by their bare names. */
    static Path build(Path path, String code, Path... imports) throws IOException {
        Files.createDirectories(path.getParent());
        List<String> command = new ArrayList<>(path.toString().endsWith(".dll")
                ? List.of("x86_64-w64-mingw32-g++", "-static-libgcc", "-static-libstdc++")
                : List.of(System.getenv().getOrDefault("CXX", "c++"), "-fPIC", "-Wl,-soname," + path.getFileName()));
        command.addAll(List.of("-shared", "-o", path.toString(), "-xc++", "-", "-xnone"));
        Arrays.stream(imports).map(Path::toString).forEach(command::add);
        Process compiler = new ProcessBuilder(command).redirectErrorStream(true).start();
        compiler.getOutputStream().write(Jars.bytes("extern \"C\" { " + code + " }"));
        compiler.getOutputStream().close();
        String messages = new String(compiler.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(0, compiler.onExit().join().exitValue(), messages);
        return path;
    }

    /** A library that others can import. */
    static Path dependency(Path path) throws IOException {
        return build(path, "int needed() { return 1; }");
    }

    static Path importing(Path path, Path dependency) throws IOException {
        return build(path, "int needed(); int user() { return needed(); }", dependency);
    }

    /** Writes the first half of a library. */
    static Path truncated(Path path, Path whole) throws IOException {
        byte[] bytes = Files.readAllBytes(whole);
        Files.createDirectories(path.getParent());
        return Files.write(path, Arrays.copyOf(bytes, Math.min(bytes.length / 2, 1 << 14)));
    }
}

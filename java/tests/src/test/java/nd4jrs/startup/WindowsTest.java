package nd4jrs.startup;

import static nd4jrs.startup.FirstOp.assertRefused;
import static nd4jrs.startup.FirstOp.assertRuns;
import static nd4jrs.support.Jvm.windowsPath;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Doctor;
import nd4jrs.reliability.DesktopCard;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The library for Windows, in a Windows JVM under wine, on the emulator. */
@Tag(TestSetup.WINDOWS)
final class WindowsTest {
    private static final String CUBLAS = "cublas64_12.dll";

    @TempDir
    Path folder;

    @Test
    void lenetTrainsToTheScoresOfTheCpuBackend() throws IOException {
        Training.record();
        withCublas().property("nd4jrs.test.records", windowsPath(TestSetup.records()))
                .run(TestMain.class, Training.LENET).assertSuccess();
    }

    @Test
    void aCardThatIsSharedWithTheDesktopDoesNotSpill() throws IOException {
        DesktopCard.check(windows());
    }

    @Test
    void aUserFolderMayHaveASpaceAndAnAccent() throws IOException {
        Path home = folder.resolve("José María");
        copy(CUBLAS, home.resolve(".venv/Lib/site-packages/nvidia/cublas/bin"));
        Path natives = copy(nativesJar(), home.resolve(".m2"));
        assertRuns(windows().without(List.of(built(nativesJar()))).with(List.of(natives.toString()))
                .property(Jvm.JAVACPP_CACHE, windowsPath(home.resolve(".javacpp/cache")))
                .env("VIRTUAL_ENV", windowsPath(home.resolve(".venv"))).env("ND4J_RS_REQUIRE", "cublas"))
                .assertPrinted("cuBLAS 12 (pip)");
    }

    @Test
    void theDoctorRunsFromItsJar() throws IOException {
        copy(nativesJar(), folder);
        Path jar = folder.resolve("nd4j-cuda-rs-" + DoctorTest.VERSION + ".jar");
        Jars.write(jar, Jars.classes());
        withCublas().runJar(jar).assertSuccess().assertPrinted("for windows-x86_64").assertPrinted("self-test: passed");
    }

    @Test
    void theDriverComesFromTheSystemFolderAlone() throws IOException {
        Libraries.build(folder.resolve("nvcuda.dll"), Libraries.ANNOUNCE);
        Jvm jvm = windows().env("ND4J_RS_DRIVER", null).env("WINEPATH", windowsPath(folder));
        assertRefused(jvm, "No NVIDIA driver was found: nvcuda.dll").assertNotPrinted("WRONG COPY");

        Path driver = copy("nvcuda.dll", TestSetup.windows().resolve("wine/drive_c/windows/system32"));
        try {
            assertRuns(jvm).assertNotPrinted("WRONG COPY");
        } finally {
            Files.delete(driver);
        }
    }

    @Test
    void staleDllsOnThePathShadowNothing() throws IOException {
        Path stale = folder.resolve("FrameViewSDK");
        // The last two are among those that JavaCPP would preload.
        for (String name : List.of(CUBLAS, "cublasLt64_12.dll", "cublas64_11.dll", "cudart64_110.dll")) {
            Libraries.build(stale.resolve(name), Libraries.ANNOUNCE);
        }
        assertRuns(withCublas().env("WINEPATH", windowsPath(stale))).assertNotPrinted("WRONG COPY");

        Path cublas = cublas(folder.resolve("own"), 12);
        doctor(cublas.getParent(), stale).assertPrinted("cuBLAS: 12 loads from " + windowsPath(cublas))
                .assertPrinted("rejected: " + windowsPath(stale.resolve(CUBLAS))).assertNotPrinted("WRONG COPY");
    }

    @Test
    void aDllThatIsAlreadyLoadedIsNamed() throws IOException {
        Path stale = Libraries.dependency(folder.resolve("stale/cublasLt64_12.dll"));
        windows().env("ND4J_RS_CUDA_PATH", windowsPath(cublas(folder.resolve("own"), 12).getParent()))
                .run(LoadFirst.class, windowsPath(stale)).assertPrinted("is shadowed by " + windowsPath(stale));
    }

    @Test
    void aMissingOrTruncatedDllIsNamed() throws IOException {
        cublas(folder, 12);
        Path light = folder.resolve("cublasLt64_12.dll");
        Libraries.truncated(light, light);
        doctor(folder, folder).assertPrinted("needs " + windowsPath(light) + ", which is truncated or damaged");
        Files.delete(light);
        doctor(folder, folder).assertPrinted(CUBLAS + " needs cublasLt64_12.dll, which is not beside it");
    }

    @Test
    void cudnn8GetsZlibFromThePathOrSaysWhyNot() throws IOException {
        Path own = cublas(folder.resolve("own"), 11).getParent();
        Path zlib = Libraries.dependency(folder.resolve("tools/zlibwapi.dll"));
        Libraries.build(own.resolve("cudnn64_8.dll"), "long long cudnnGetCudartVersion() { return 11080; }");
        for (String part : List.of("ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train")) {
            Libraries.importing(own.resolve("cudnn_" + part + "64_8.dll"), zlib);
        }
        doctor(own, own).assertPrinted("needs zlibwapi.dll, which is not beside it");
        doctor(own, zlib.getParent()).assertPrinted("cuDNN: 8 loads from");

        // The optional header's magic number says that the file is for 32 bits.
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(zlib)).order(ByteOrder.LITTLE_ENDIAN);
        Files.write(zlib, bytes.putShort(bytes.getInt(0x3c) + 24, (short) 0x10b).array());
        doctor(own, zlib.getParent()).assertPrinted("needs " + windowsPath(zlib) + ", which is built for a 32-bit");
    }

    @Test
    void theFolderOfAToolkitTellsItsVersion() throws IOException {
        Path newest = cublas(folder.resolve("CUDA/v13.0/bin/x64"), 13);
        Path runtime = Libraries.dependency(folder.resolve("CUDA/v11.8/bin/cudart64_110.dll"));
        cublas(folder.resolve("CUDA/v12.8/bin"), 12);
        String toolkits = Stream.of("v13.0", "v12.8", "v11.8").map(name -> windowsPath(folder.resolve("CUDA/" + name)))
                .collect(Collectors.joining(";"));
        windows().env("CUDA_PATH", toolkits).run(Doctor.class, "--json").assertSuccess()
                .assertPrinted(newest.getFileName().toString()).assertPrinted("needs a driver for CUDA 13")
                .assertPrinted("\"cuda\": \"12.8\"").assertPrinted(runtime.getFileName().toString())
                .assertPrinted("is built for CUDA 11, but the libraries in use are for CUDA 12");
    }

    private static Path cublas(Path folder, int major) throws IOException {
        Path light = Libraries.dependency(folder.resolve("cublasLt64_" + major + ".dll"));
        return Libraries.importing(folder.resolve("cublas64_" + major + ".dll"), light);
    }

    private static Jvm.Result doctor(Path cudaPath, Path path) throws IOException {
        return windows().env("ND4J_RS_CUDA_PATH", windowsPath(cudaPath)).env("WINEPATH", windowsPath(path))
                .run(Doctor.class).assertSuccess();
    }

    private static Jvm withCublas() {
        return windows().env("ND4J_RS_CUDA_PATH", windowsPath(TestSetup.windows())).env("ND4J_RS_REQUIRE", "cublas");
    }

    private static Jvm windows() {
        Jvm jvm = new Jvm().underWine().without(TestSetup.product().subList(1, 2));
        return jvm.without(Jars.named(jvm.classpath(), "javacpp-.*-linux.*"))
                .with(List.of(built(nativesJar()), built("javacpp-1.5.7-windows-x86_64.jar")))
                .env("ND4J_RS_DRIVER", windowsPath(built("nvcuda.dll"))).env("ND4J_RS_CUDA_PATH", null)
                .env("CUDA_PATH", null).env("VIRTUAL_ENV", null);
    }

    private static String nativesJar() {
        return "nd4j-cuda-rs-" + DoctorTest.VERSION + "-windows-x86_64.jar";
    }

    private static String built(String name) {
        return TestSetup.windows().resolve(name).toString();
    }

    private static Path copy(String name, Path folder) throws IOException {
        return Files.copy(Path.of(built(name)), Files.createDirectories(folder).resolve(name));
    }

    /** Loads a DLL, as another part of a program might, and then runs the doctor. */
    static final class LoadFirst {
        public static void main(String[] args) {
            System.load(args[0]);
            Doctor.main(new String[0]);
        }
    }
}

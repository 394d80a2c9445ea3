package nd4jrs.startup;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which GPUs {@code scripts/install} builds for. A mock of Cargo ends it there. */
@Tag(TestSetup.VERSIONS)
final class InstallTest {
    @TempDir
    Path folder;

    @Test
    void aKeplerCardIsLeftOut() throws IOException, InterruptedException {
        assertBuildsFor("50,80,86", "8.6\n3.5");
    }

    @Test
    void aCardThatTheCompilerDoesNotKnowIsPassedOn() throws IOException, InterruptedException {
        assertBuildsFor("50,80,110", "11.0");
    }

    @Test
    void aCardThatCannotBeNamedGetsEveryImage() throws IOException, InterruptedException {
        assertBuildsFor("all", "[N/A]");
    }

    private void assertBuildsFor(String architectures, String capabilities) throws IOException, InterruptedException {
        mock("nvidia-smi", "echo '" + capabilities + "'");
        mock("cargo", "echo \"cargo builds for $ND4J_RS_ARCHS.\"; exit 7");
        ProcessBuilder install = new ProcessBuilder(TestSetup.checkout().resolve("scripts/install").toString(),
                "--into", folder.toString()).redirectErrorStream(true);
        install.environment().remove("ND4J_RS_ARCHS");
        install.environment().put("PATH", folder + ":" + System.getenv("PATH"));
        Process process = install.start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertEquals(7, process.waitFor(), output);
        assertTrue(output.contains("cargo builds for " + architectures + "."), output);
    }

    private void mock(String program, String script) throws IOException {
        assertTrue(Files.writeString(folder.resolve(program), "#!/bin/sh\n" + script).toFile().setExecutable(true));
    }
}

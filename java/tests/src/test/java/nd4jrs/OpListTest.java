package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOpsHolder;

/** The library lists the CPU backend's custom ops, with the same hashes and counts, and adds only {@code rs_} ops. */
@Tag(TestSetup.CPU_BACKEND)
final class OpListTest {
    @Test
    void isTheCpuBackends(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("ops.txt");
        Jvm.onCpuBackend().run(Listing.class, file.toString()).assertSuccess();
        List<String> theirs = Files.readAllLines(file);
        List<String> ours = Listing.entries();

        assertFalse(theirs.isEmpty());
        assertEquals(List.of(), ours.stream().filter(entry -> !theirs.contains(entry) && !entry.startsWith("rs_"))
                .collect(Collectors.toList()), "entries that the CPU backend does not have");
        assertEquals(List.of(), theirs.stream().filter(entry -> !ours.contains(entry)).collect(Collectors.toList()),
                "entries that are missing");
    }

    /** Writes the running backend's entries to a file. */
    static final class Listing {
        public static void main(String[] args) throws IOException {
            Files.write(Path.of(args[0]), entries());
        }

        /** Each is {@code name:hash:inputs:outputs:inplace:tArgs:iArgs:}. */
        static List<String> entries() {
            Nd4j.getExecutioner();
            return List.of(NativeOpsHolder.getInstance().getDeviceNativeOps().getAllCustomOps().split(";"));
        }
    }
}

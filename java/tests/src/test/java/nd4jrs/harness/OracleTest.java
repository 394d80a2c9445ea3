package nd4jrs.harness;

import static nd4jrs.harness.Input.values;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A case that kills the CPU backend's JVM is named, and costs the others nothing. */
@Tag(TestSetup.CPU_BACKEND)
final class OracleTest {
    @Test
    void survivesACrash(@TempDir Path records) throws IOException {
        new Jvm().property("nd4jrs.test.records", records.toString()).run(Replay.class).assertSuccess()
                .assertPrinted("the CPU backend crashed on this case").assertPrinted("the next case has 1 answer");
    }

    /** Records the crashing family and prints what became of its cases. */
    static final class Replay {
        public static void main(String[] args) throws IOException {
            Cases family = new Crashing();
            Oracle.update(List.of(family));
            Recording recording = Recording.read(family);
            System.out.println(assertThrows(AssertionError.class, () -> recording.get(0, FLOAT)).getMessage());
            System.out.println("the next case has " + recording.get(1, FLOAT).size() + " answer");
        }
    }

    /** Outside the package of cases, so that only this test runs it. */
    static final class Crashing extends Cases {
        @Override
        protected void define() {
            calls("halt", in -> {
                Runtime.getRuntime().halt(1);
                return in;
            });
            op("add").in(values(1), values(2));
        }
    }
}

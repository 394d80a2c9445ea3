package nd4jrs.sweep;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import nd4jrs.support.InChildJvms;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestSetup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.api.buffer.DataType;

/** Whatever call of the {@link Sweep} works on the CPU backend gives the same here. */
@Tag(TestSetup.CPU_BACKEND)
@InChildJvms
final class SweepTest {
    private static final String INTEGERS = " (U?BYTE|SHORT|U?INT[0-9]*|LONG|BOOL) .*";

    /** The calls in which the CPU backend crashes, or goes outside an array. */
    private static final String CRASHES = String.join("|",
            "Nd4j.(accumulate|tear|triu).* (?!FLOAT ).*",
            "Nd4j.(appendBias|createBuffer[(]byte).*",
            "Transforms.stabilize.*",
            "Transforms.log[(]INDArray,double.*" + INTEGERS);

    /** The calls that it gets wrong. {@code docs/cpu-backend-faults.md} says how. */
    private static final String WRONG_THERE = String.join("|",
            ".*([dD]istance[12]|(squared|[eE]uclidean|[mM]anhattan)Distances?)[(].* (UBYTE|UINT[0-9]+) .*",
            "INDArray.(entropy|shannonEntropy).*" + INTEGERS,
            "Nd4j.averageAndPropagate.*" + INTEGERS,
            "INDArray.eps[(]INDArray.*",
            "INDArray.getScalar.* TRANSPOSED_VIEW",
            "INDArray.match[(]INDArray.* BOOL .*",
            "Nd4j.tri[(]int[)].*");

    @Test
    void everyMethodAgreesWithTheCpuBackendInEveryType(@TempDir Path folder) throws Exception {
        Map<String, Outcome> expected = sweep(Jvm.onCpuBackend(), folder, CRASHES);
        Map<String, Outcome> actual = sweep(new Jvm(), folder, "");
        expected.entrySet().removeIf(call -> call.getValue().hasThrown() || call.getKey().matches(WRONG_THERE));
        List<String> differences = new ArrayList<>();
        expected.forEach((call, outcome) -> {
            if (!actual.get(call).matches(outcome, DataType.valueOf(call.split(" ")[1]))) {
                differences.add(call + "\n    the CPU: " + outcome + "\n    here:    " + actual.get(call));
            }
        });
        assertEquals("", String.join("\n", differences));
        assertTrue(expected.size() > 10_000, "only " + expected.size() + " calls were compared");
    }

    @SuppressWarnings("unchecked")
    private static Map<String, Outcome> sweep(Jvm jvm, Path folder, String leftOut)
            throws IOException, ClassNotFoundException {
        Path file = folder.resolve("outcomes");
        jvm.run(Sweep.class, file.toString(), leftOut).assertSuccess();
        try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(file))) {
            return (Map<String, Outcome>) in.readObject();
        }
    }
}

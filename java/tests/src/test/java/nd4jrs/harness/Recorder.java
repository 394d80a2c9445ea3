package nd4jrs.harness;

import java.io.IOException;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.factory.Nd4j;

/** The program that runs on the CPU backend and writes its answers. {@link Oracle} starts it. */
public final class Recorder {
    /** Printed with the name of each case before it runs, so that a crash can be laid at its door. */
    static final String STARTING = "recording case ";

    private Recorder() {}

    /** Takes the classes to record, and as "Family#index" the cases that are known to crash. */
    public static void main(String[] args) throws IOException {
        if (Nd4j.getExecutioner().type() != OpExecutioner.ExecutionerType.NATIVE_CPU) {
            throw new IllegalStateException("the oracle must be the CPU backend, not " + Nd4j.getBackend());
        }
        List<String> arguments = List.of(args);
        for (String name : arguments) {
            if (!name.contains("#")) {
                record(Catalogue.family(name), arguments);
            }
        }
    }

    private static void record(Cases family, List<String> crashing) throws IOException {
        Recording recording = new Recording();
        for (int index = 0; index < family.cases().size(); index++) {
            Case<?> c = family.cases().get(index);
            if (!c.needsOracle()) {
                continue;
            }
            String id = family.name() + "#" + index;
            System.out.println(STARTING + id);
            for (DataType type : c.types) {
                if (crashing.contains(id)) {
                    recording.putFault(index, type, "crashed on this case");
                    continue;
                }
                try {
                    recording.put(index, type, answers(c, type));
                } catch (RuntimeException | AssertionError e) {
                    recording.putFault(index, type, "failed: " + Judge.rootMessage(e));
                }
            }
        }
        recording.write(family);
    }

    /** The CPU backend accumulates 16-bit floats in 16 bits, so it is asked in FLOAT about the same rounded inputs. */
    private static List<Answer> answers(Case<?> c, DataType type) {
        boolean widened = c.halvesAsFloat && (type == DataType.FLOAT16 || type == DataType.BFLOAT16);
        List<Values> inputs = Case.make(c.inputs, type);
        List<Values> presets = Case.make(c.outputs, type);
        if (widened) {
            UnaryOperator<Values> widen = values -> values.type == type ? values.widen(DataType.FLOAT) : values;
            inputs.replaceAll(widen);
            presets.replaceAll(widen);
        }
        return Trial.plain(c, inputs, presets).stream()
                .map(Answer::sampled)
                .map(answer -> widened ? answer.narrow(type) : answer)
                .collect(Collectors.toList());
    }
}

package nd4jrs.cliffs;

import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.examples.Device;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/**
 * Times ops on their own test cases, made large. {@code bench/ops.py} drives it: a line of input is an op's name, or
 * empty to ask for the names, and gets a line of {@code result JSON}.
 */
public final class OpBenchmark {
    /** Larger cases are there for some kernel's edge, and would leave little room to grow. */
    private static final int MAX_CASE_ELEMENTS = 1000;
    private static final int SEARCHED_CASES = 4;
    private static final int TIMED_CASES = 2;
    /** Their work is to print their input. */
    private static final String PRINTING = "print_";

    private final Map<String, List<OpCall>> cases = new TreeMap<>();
    private final Map<String, List<Series>> javaCalls = new JavaCalls().series();

    OpBenchmark() {
        Map<String, List<OpCall>> byKey = OpCall.ofCases(MAX_CASE_ELEMENTS);
        // Synonyms share a hash. The name that has cases stands for them all.
        Set<Long> seen = new HashSet<>();
        new TreeMap<>(Nd4j.getExecutioner().getCustomOperations()).entrySet().stream()
                .sorted(Comparator.comparing(op -> -byKey.getOrDefault(op.getKey(), List.of()).size()))
                .filter(op -> seen.add(op.getValue().getHash()) && !op.getKey().startsWith(PRINTING))
                .forEach(op -> cases.put(op.getKey(), byKey.getOrDefault(op.getKey(), List.of())));
        Native.legacyOps().lines().forEach(line -> cases.put(line.replace(' ', ':'),
                byKey.getOrDefault(line.substring(0, line.lastIndexOf(' ')), List.of())));
    }

    /** The arguments are the elements that an op's arrays may have in all, and the seconds that one run may take. */
    public static void main(String[] args) throws IOException {
        long elements = Long.parseLong(args[0]);
        double seconds = Double.parseDouble(args[1]);
        OpBenchmark benchmark = new OpBenchmark();
        Rates rates = new Rates(elements);
        ObjectMapper json = new ObjectMapper();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String op = input.readLine(); op != null; op = input.readLine()) {
            Map<String, Object> answer = op.isEmpty()
                    ? Map.of("system", Device.name(), "rates", rates.figures(), "ops", benchmark.names())
                    : Map.of("rows", benchmark.series(op).stream().map(one -> one.measure(rates, elements, seconds))
                            .collect(Collectors.toList()));
            System.out.println("result " + json.writeValueAsString(answer));
        }
    }

    List<String> names() {
        return Stream.concat(cases.keySet().stream(), javaCalls.keySet().stream()).collect(Collectors.toList());
    }

    /** From the cases that can grow in the most ways. */
    List<Series> series(String op) {
        if (javaCalls.containsKey(op)) {
            return javaCalls.get(op);
        }
        return cases.get(op).stream().flatMap(OpBenchmark::growth).filter(growth -> !growth.dimensions.isEmpty())
                .limit(SEARCHED_CASES).sorted(Comparator.comparing(growth -> -growth.dimensions.size()))
                .limit(TIMED_CASES).flatMap(growth -> growth.series().stream()).collect(Collectors.toList());
    }

    /** In FLOAT, which the rates are for. Gradients have their cases in DOUBLE. */
    private static Stream<Growth> growth(OpCall original) {
        OpCall call = original.copy();
        Stream.of(call.inputs, call.outputs).forEach(arrays -> arrays.replaceAll(
                array -> array.type == DOUBLE ? new Values(FLOAT, array.shape, array.elements) : array));
        try {
            return Stream.of(new Growth(call));
        } catch (RuntimeException needsDouble) {
            return Stream.empty();
        }
    }
}

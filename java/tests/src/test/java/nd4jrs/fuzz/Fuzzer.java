package nd4jrs.fuzz;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Native;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOpDescriptor;
import org.nd4j.linalg.factory.Nd4j;

/** Gives each op bad input, and prints the faults. It dies of those that leave the process unfit to go on. */
final class Fuzzer {
    static final String FAULT = "FAULT ";
    static final String SUMMARY = " calls, of which ";
    private static final int MOST_INPUT_ELEMENTS = 2000;

    private final Map<String, CustomOpDescriptor> customOps = Nd4j.getExecutioner().getCustomOperations();
    private final Map<String, List<OpCall>> validCalls = OpCall.ofCases(MOST_INPUT_ELEMENTS);
    private final Map<OpCall, List<Values>> validOutputs = new HashMap<>();
    private final Set<String> reported = new HashSet<>();
    private final INDArray counter = Nd4j.createFromArray(0, 1, 2);
    private final Journal journal;
    private int calls;
    private int results;

    private Fuzzer(Path journalFile) throws IOException {
        journal = new Journal(journalFile);
        ExtraCalls.all().forEach(call -> validCalls.computeIfAbsent(call.op, op -> new ArrayList<>()).add(call));
    }

    /** Takes the journal's file, a pattern of ops, the position to start from, the first round and the end round. */
    public static void main(String[] args) throws IOException {
        Fuzzer fuzzer = new Fuzzer(Path.of(args[0]));
        List<String> ops = fuzzer.ops().filter(Pattern.compile(args[1]).asPredicate()).collect(Collectors.toList());
        for (int position = Integer.parseInt(args[2]); position < ops.size(); position++) {
            for (int round = Integer.parseInt(args[3]); round < Integer.parseInt(args[4]); round++) {
                fuzzer.attempt(position, ops.get(position), round);
                fuzzer.checkGoodOp();
            }
        }
        System.out.println(fuzzer.calls + SUMMARY + fuzzer.results + " gave a result");
    }

    /** Every op once: a synonym is left out if another name of its op has cases. */
    private Stream<String> ops() {
        Set<Long> withCases = validCalls.keySet().stream().filter(customOps::containsKey)
                .map(name -> customOps.get(name).getHash()).collect(Collectors.toSet());
        Stream<String> custom = customOps.keySet().stream().sorted()
                .filter(name -> validCalls.containsKey(name) || !withCases.contains(customOps.get(name).getHash()));
        return Stream.concat(custom, Native.legacyOps().lines().map(line -> line.substring(0, line.lastIndexOf(' '))));
    }

    /** The op and the round alone decide the call, so it can be repeated without the others. */
    private void attempt(int position, String op, int round) {
        Mutator mutator = new Mutator(new Random(new SplittableRandom((long) op.hashCode() << 32 | round).nextLong()));
        boolean isNoise = !validCalls.containsKey(op) || mutator.oneIn(12);
        OpCall original = isNoise ? noise(op, mutator) : mutator.pick(validCalls.get(op));
        OpCall call = original.copy();
        do {
            mutator.spoil(call);
        } while (mutator.oneIn(3));
        call.inPlace |= mutator.oneIn(16);

        String title = "round " + round + " of ";
        journal.note(position, title + call);
        try (Attempt attempt = new Attempt(call, mutator)) {
            List<Values> outputs = attempt.outputs().orElseGet(() -> isNoise ? call.inputs : outputsOf(original));
            if (call.outputs.isEmpty()) {
                call.outputs.addAll(outputs);
            }
            if (mutator.oneIn(5)) {
                mutator.spoilOutputs(call.outputs);
            }
            journal.note(position, title + call);
            results += attempt.execute() ? 1 : 0;
        } catch (AssertionError fault) {
            if (reported.add(op + fault.getMessage().replaceAll("\\d+", ""))) {
                System.out.println(FAULT + fault.getMessage().replace('\n', ' ') + ", in " + title + call);
            }
        }
    }

    private OpCall noise(String op, Mutator mutator) {
        CustomOpDescriptor counts = customOps.get(op);
        return counts == null ? mutator.noise(op, 1, 0, 0)
                : mutator.noise(op, counts.getNumInputs(), counts.getNumIArgs(), counts.getNumTArgs());
    }

    /** What a caller would supply who does not know that the call is spoilt. */
    private List<Values> outputsOf(OpCall valid) {
        return validOutputs.computeIfAbsent(valid, call -> {
            try (Attempt attempt = new Attempt(call, new Mutator(new Random(0)))) {
                return attempt.outputs().orElse(call.inputs);
            }
        });
    }

    private void checkGoodOp() {
        int value = counter.addi(1).getInt(2);
        if (value != 2 + ++calls) {
            throw new AssertionError("the next good op gave " + value + ", not " + (2 + calls));
        }
    }
}

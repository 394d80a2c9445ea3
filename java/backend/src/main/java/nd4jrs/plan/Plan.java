package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Precision;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The steps that give a subgraph's outputs for one set of shapes. It holds no memory between runs.
 *
 * <p>Every array of a run has a register. A step writes only into arrays that it has just allocated, so inputs and
 * variables are never overwritten. An allocation is closed after the last step that reads it or a view of it, which
 * also tells the library that it need not store what only fused ops read.
 */
@Needs(Feature.SESSION_VALUES)
final class Plan {
    /** The most memory that a run or a recording holds at once, roughly. */
    final long peakBytes;
    /** Of the joined and the rounded weights. Recordings of like size keep them in memory that they share. */
    final long weightBytes;

    private final List<Step> steps = new ArrayList<>();
    private final int[] inputs;
    private final int[] outputs;
    /** What each register holds before a run. */
    private final INDArray[] fixed;
    /** How often each register is read, by steps and as an output. */
    private final int[] reads;

    Plan(Subgraph subgraph, INDArray[] placeholders) {
        Importer imported = new Importer(subgraph, placeholders);
        Patterns.fuse(imported.outputs);
        long joinedBytes = SharedInputs.join(imported.outputs);
        Lowering.lower(imported.outputs);
        Permutes.simplify(imported.outputs);
        Readers readers = new Readers(imported.outputs);
        Epilogues.fuse(readers);
        BiasGradients.fuse(readers.nodes);
        weightBytes = joinedBytes + (Precision.current() == Precision.BF16 ? Rounding.apply(imported.outputs) : 0);

        Map<Value, Integer> registers = new HashMap<>();
        List<Value> contents = new ArrayList<>();
        inputs = assign(imported.inputs.toArray(new Value[0]), registers, contents);
        for (Node node : Schedule.of(imported.outputs)) {
            int[] in = assign(node.inputs, registers, contents);
            if (node.isIdentity()) {
                registers.put(node.outputs[0], in[0]);
            } else {
                // A rewrite may have taken over one output of an op that still runs for another.
                Value[] results = Stream.of(node.outputs).map(value -> value.producer == node ? value : value.like())
                        .toArray(Value[]::new);
                steps.add(new Step(node, in, assign(results, registers, contents)));
            }
        }
        outputs = assign(imported.outputs.toArray(new Value[0]), registers, contents);
        fixed = contents.stream().map(value -> value.array).toArray(INDArray[]::new);
        reads = new int[fixed.length];
        steps.forEach(step -> Arrays.stream(step.in).forEach(register -> reads[register]++));
        Arrays.stream(outputs).forEach(register -> reads[register]++);
        peakBytes = peakBytes(contents);
    }

    /** The results are new arrays in c order, which share no memory. */
    INDArray[] run(INDArray[] placeholders) {
        Run run = new Run();
        for (int i = 0; i < inputs.length; i++) {
            run.arrays[inputs[i]] = placeholders[i];
        }
        steps.forEach(run::perform);
        return Arrays.stream(outputs).mapToObj(run::handOver).toArray(INDArray[]::new);
    }

    /** The names of the ops that a run executes, in order. */
    List<String> ops() {
        return steps.stream().filter(step -> !step.node.isView()).map(step -> step.node.toString())
                .collect(Collectors.toList());
    }

    private static int[] assign(Value[] values, Map<Value, Integer> registers, List<Value> contents) {
        int[] numbers = new int[values.length];
        Arrays.setAll(numbers, i -> registers.computeIfAbsent(values[i], value -> {
            contents.add(value);
            return contents.size() - 1;
        }));
        return numbers;
    }

    /** A view counts as a copy of its array, which it replaces unless both are read later. */
    private long peakBytes(List<Value> contents) {
        int[] left = reads.clone();
        long live = 0;
        long peak = 0;
        for (Step step : steps) {
            for (int register : step.out) {
                live += contents.get(register).bytes();
            }
            peak = Math.max(peak, live);
            for (int register : step.in) {
                live -= --left[register] == 0 && fixed[register] == null ? contents.get(register).bytes() : 0;
            }
        }
        return peak;
    }

    private static final class Step {
        final Node node;
        final int[] in;
        final int[] out;

        Step(Node node, int[] in, int[] out) {
            this.node = node;
            this.in = in;
            this.out = out;
        }
    }

    /** Memory that a run has allocated. */
    private static final class Block {
        final INDArray array;
        /** The reads that are still to come, of all the registers that view it. */
        int reads;

        Block(INDArray array) {
            this.array = array;
        }
    }

    private final class Run {
        final INDArray[] arrays = fixed.clone();
        /** Null for memory that is the caller's or the graph's. */
        final Block[] blocks = new Block[arrays.length];

        void perform(Step step) {
            Node node = step.node;
            INDArray[] in = new INDArray[step.in.length];
            Arrays.setAll(in, i -> arrays[step.in[i]]);
            if (node.isView()) {
                view(step, in[0]);
            } else {
                INDArray[] out = new INDArray[step.out.length];
                for (int i = 0; i < out.length; i++) {
                    Value value = node.outputs[i];
                    out[i] = Views.allocate(value.type, value.shape, value.layout);
                    set(step.out[i], out[i], new Block(out[i]));
                }
                node.run(in, out);
                Arrays.stream(step.out).forEach(register -> release(register, 0));
            }
            Arrays.stream(step.in).forEach(register -> release(register, 1));
        }

        INDArray handOver(int register) {
            INDArray array = arrays[register];
            Block block = blocks[register];
            if (block != null && block.reads == 1 && array.length() == block.array.length() && Views.isPlain(array)) {
                return array;
            }
            INDArray copy = copy(array);
            release(register, 1);
            return copy;
        }

        private void view(Step step, INDArray array) {
            long[] shape = step.node.outputs[0].shape;
            long[] ints = step.node.ints;
            INDArray view = step.node.is(Node.PERMUTE) ? Views.permute(array, ints)
                    : step.node.is(Node.COLUMNS) ? Views.columns(array, ints[0], shape) : Views.reshape(array, shape);
            if (view == null) {
                INDArray copy = copy(array);
                set(step.out[0], Views.reshape(copy, shape), new Block(copy));
            } else {
                set(step.out[0], view, blocks[step.in[0]]);
            }
        }

        private INDArray copy(INDArray array) {
            return array.isEmpty() ? array : Views.allocate(array.dataType(), array.shape(), null).assign(array);
        }

        private void set(int register, INDArray array, Block block) {
            arrays[register] = array;
            blocks[register] = block;
            if (block != null) {
                block.reads += reads[register];
            }
        }

        private void release(int register, int count) {
            Block block = blocks[register];
            if (block != null) {
                block.reads -= count;
                if (block.reads == 0) {
                    block.array.data().close();
                }
            }
        }
    }
}

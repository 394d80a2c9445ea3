package nd4jrs.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** One run of a case on whichever backend this JVM has, with a check that it wrote to its outputs alone. */
final class Trial {
    private static final long SEED = 20_220_813;

    private Trial() {}

    static List<Values> plain(Case<?> c, List<Values> inputs, List<Values> presets) {
        return run(c, inputs, presets, Arrangement.PLAIN, List.of());
    }

    /**
     * Returns the outputs.
     *
     * @param presets what the outputs hold beforehand, if the case says
     * @param plainResults the outputs of the plain run, which give supplied outputs their dtypes and shapes
     */
    static List<Values> run(
            Case<?> c, List<Values> inputs, List<Values> presets, Arrangement arrangement, List<Values> plainResults) {
        List<Operand> in = new ArrayList<>();
        List<Operand> out = new ArrayList<>();
        for (Values input : inputs) {
            in.add(Operand.holding(input, arrangement.input(in.size()), false));
        }
        int overwritten = arrangement.inPlace ? plainResults.size() : 0;
        if (arrangement.inPlace) {
            out.addAll(in.subList(0, overwritten));
        } else if (!presets.isEmpty()) {
            Layout layout = arrangement.output == null ? Layout.C : arrangement.output;
            presets.forEach(preset -> out.add(Operand.holding(preset, layout, true)));
        } else if (arrangement.output != null && c.acceptsOutputs()) {
            plainResults.forEach(like -> out.add(Operand.blank(like, arrangement.output)));
        }

        Nd4j.getRandom().setSeed(SEED);
        List<Values> results = Values.of(c.run(arrays(in), out.isEmpty() ? null : arrays(out)));

        for (int i = 0; i < in.size(); i++) {
            in.get(i).checkIntact("input " + i, i < overwritten);
        }
        for (int i = 0; i < out.size(); i++) {
            out.get(i).checkIntact("output " + i, true);
        }
        // Freed now rather than by the collector, so that a damaged red zone is found during this case.
        Stream.concat(in.stream(), out.stream()).distinct().forEach(Operand::close);
        return results;
    }

    private static INDArray[] arrays(List<Operand> operands) {
        return operands.stream().map(operand -> operand.array).toArray(INDArray[]::new);
    }
}

package nd4jrs.harness;

import java.util.ArrayList;
import java.util.List;

/** One way to lay out all the operands of a case. */
final class Arrangement {
    /** Dense inputs, and outputs that the op allocates: how the oracle runs, and how every case runs first. */
    static final Arrangement PLAIN = new Arrangement(null, false, Layout.C);

    private static final List<Arrangement> FOR_ANY_SIZE = List.of(
            PLAIN,
            new Arrangement(Layout.F, false, Layout.F),
            new Arrangement(Layout.C, false, Layout.PERMUTED, Layout.PADDED, Layout.F));
    private static final List<Arrangement> FOR_SMALL_CASES = List.of(
            new Arrangement(Layout.OFFSET, false, Layout.OFFSET),
            new Arrangement(Layout.GAPPED, false, Layout.GAPPED),
            new Arrangement(Layout.PERMUTED, false, Layout.C, Layout.F, Layout.GAPPED),
            new Arrangement(null, false, Layout.PADDED, Layout.PERMUTED, Layout.C));
    private static final List<Arrangement> IN_PLACE = List.of(
            new Arrangement(null, true, Layout.C),
            new Arrangement(null, true, Layout.PADDED, Layout.F));
    private static final int SMALL_CASE_ELEMENTS = 1 << 15;

    /** Null where the op allocates its outputs. */
    final Layout output;
    /** Whether output i is input i. */
    final boolean inPlace;
    private final List<Layout> inputs;

    private Arrangement(Layout output, boolean inPlace, Layout... inputs) {
        this.output = output;
        this.inPlace = inPlace;
        this.inputs = List.of(inputs);
    }

    static List<Arrangement> of(Case<?> c) {
        List<Arrangement> all = new ArrayList<>();
        if (c.layouts != null) {
            all.add(PLAIN);
            c.layouts.forEach(layout -> all.add(new Arrangement(layout, false, layout)));
        } else {
            all.addAll(FOR_ANY_SIZE);
            if (c.inputs.stream().mapToInt(Input::length).sum() <= SMALL_CASE_ELEMENTS) {
                all.addAll(FOR_SMALL_CASES);
            }
        }
        if (c.inPlace) {
            all.addAll(c.layouts == null ? IN_PLACE : IN_PLACE.subList(0, 1));
        }
        return all;
    }

    Layout input(int position) {
        return inputs.get(position % inputs.size());
    }

    @Override
    public String toString() {
        return "inputs " + inputs + ", outputs " + (inPlace ? "in place" : output == null ? "allocated" : output);
    }
}

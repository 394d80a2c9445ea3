package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;

import java.util.ArrayList;
import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;

/** The integer arguments ask for scaled scores, and for the weights as an output. */
final class AttentionCases extends Cases {
    private static final String PLAIN = "dot_product_attention";
    private static final String MULTI_HEAD = "multi_head_dot_product_attention";
    private static final Input MASK = values(1, 1, 0, 1, 0, 0, 1, 1, 1, 1).shape(2, 5);

    @Override
    protected void define() {
        op(PLAIN).in(normal(2, 3, 4), normal(2, 3, 5), normal(2, 6, 5), MASK).ints(1, 1);
        op(PLAIN).in(small(2, 3, 4), small(2, 3, 5), small(2, 6, 5), MASK).ints(1, 1).types(FLOATS).plain();
        op(PLAIN).in(normal(2, 2, 3, 1), normal(2, 2, 3, 5), normal(2, 2, 4, 5)).ints(0, 0);
        op(PLAIN + "_bp").in(normal(2, 2, 3, 4), normal(2, 2, 3, 5), normal(2, 2, 2, 5), normal(2, 2, 2, 4), MASK)
                .ints(1);
        op(PLAIN + "_bp").in(normal(2, 3, 4), normal(2, 3, 5), normal(2, 2, 5), normal(2, 2, 4)).ints(0, 0)
                .gradientOf(PLAIN).plain();

        multiHead("", MASK).ints(1, 1);
        multiHead("").ints(0, 0).plain();
        multiHead("_bp", normal(2, 7, 4), MASK).ints(1);
        multiHead("_bp", normal(2, 7, 4)).ints(1, 0).gradientOf(MULTI_HEAD).plain();

        op(PLAIN).in(normal(3, 4), normal(3, 5), normal(3, 5)).ints(1, 0).fails("rank 3 or 4");
        op(PLAIN).in(normal(2, 2, 4), normal(2, 3, 5), normal(2, 3, 5)).ints(1, 0).fails("the same features");
        op(PLAIN).in(normal(2, 3, 4), normal(2, 3, 5), normal(2, 3, 6)).ints(1, 0).fails("the same time steps");
        op(PLAIN).in(normal(2, 3, 4), normal(2, 3, 4), normal(2, 3, 4), MASK).ints(1, 0).fails("shape [2, 4]");
        multiHead("_bp", normal(2, 7, 5)).ints(1).fails("the gradient must have shape [2, 7, 4]");
    }

    private CustomCase multiHead(String suffix, Input... more) {
        List<Input> in = new ArrayList<>(List.of(normal(2, 3, 4), normal(2, 6, 5), normal(2, 2, 5),
                small(2, 4, 3), small(2, 4, 6), small(2, 3, 2), small(6, 7)));
        in.addAll(List.of(more));
        return op(MULTI_HEAD + suffix).in(in.toArray(Input[]::new));
    }

    private static Input small(long... shape) {
        return uniform(-0.5, 0.5, shape);
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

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

        // Enough tokens for the flash kernels, with a part of a tile at the end of every axis.
        op(PLAIN).in(normal(2, 5, 17), normal(2, 5, 35), normal(2, 3, 35), integers(0, 1, 2, 35)).ints(1, 0);
        op(PLAIN + "_bp").in(normal(2, 5, 17), normal(2, 5, 35), normal(2, 3, 35), normal(2, 3, 17),
                integers(0, 1, 2, 35)).ints(1);
        Input[] longer = {normal(1, 3, 18), normal(1, 6, 20), normal(1, 2, 20), small(2, 4, 3), small(2, 4, 6),
            small(2, 3, 2), small(6, 7), normal(1, 7, 18)};
        op(MULTI_HEAD).in(Arrays.copyOf(longer, 7)).ints(1, 1).plain();
        op(MULTI_HEAD).in(Arrays.copyOf(longer, 7)).ints(1, 0).plain();
        op(MULTI_HEAD + "_bp").in(longer).ints(1).plain();

        // The scores are log 3 and 0, once the mask is added. AttentionTest has more of these two ops.
        op("rs_attention").in(values(1).shape(1, 1), values(Math.log(3) / 2, 4).shape(2, 1), values(4, 8).shape(2, 1),
                values(0, -8)).floats(2).types(FLOAT)
                .expect(values(5).shape(1, 1), values(Math.log(3), 0.75).shape(1, 2));
        // Sharp attention keeps its tiny weights.
        op("rs_attention").in(values(50, 60).shape(2, 1), values(0, -1).shape(2, 1), values(0, 1).shape(2, 1)).floats(1)
                .types(FLOAT).plain()
                .expect(values(Math.exp(-50), Math.exp(-60)).shape(2, 1), values(0, 1, 0, 1).shape(2, 2));
        // So few tokens take the route that reads neither the output nor the statistics.
        op("rs_attention_bp").in(normal(2, 3, 4), normal(2, 5, 4), normal(2, 5, 2), normal(2, 3, 2), normal(2, 3, 2),
                normal(2, 3, 2)).floats(0.5).gradientOf(AttentionCases::own, 1).plain();
        op("rs_attention").in(normal(3, 4), normal(5, 4), normal(5, 2), normal(3, 4)).floats(1).fails("the mask");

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

    private static INDArray[] own(INDArray[] in) {
        return Nd4j.exec(DynamicCustomOp.builder("rs_attention").addInputs(in[0], in[1], in[2])
                .addFloatingPointArguments(0.5).build());
    }

    private static Input small(long... shape) {
        return uniform(-0.5, 0.5, shape);
    }
}

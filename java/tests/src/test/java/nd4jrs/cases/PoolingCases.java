package nd4jrs.cases;

import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;

/** The arguments are kernel, stride, padding and dilation, then "same" padding, one unused, and 1 for NHWC. */
final class PoolingCases extends Cases {
    @Override
    protected void define() {
        long[] halving = {2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 0};
        maxPool(distinct(2, 2, 8, 8), normal(2, 2, 4, 4), FLOATS, halving);
        maxPool(distinct(2, 3, 7, 5), normal(2, 3, 3, 2), halving);
        maxPool(distinct(2, 3, 7, 6), normal(2, 3, 4, 5), 3, 2, 2, 1, 1, 0, 1, 1, 0, 0, 0);
        maxPool(distinct(1, 2, 7, 6), normal(1, 2, 4, 3), 3, 3, 2, 2, 0, 0, 1, 1, 1, 0, 0);
        maxPool(distinct(1, 2, 8, 8), normal(1, 2, 6, 5), 2, 2, 1, 1, 0, 0, 2, 3, 0, 0, 0);
        maxPool(distinct(2, 6, 6, 3), normal(2, 3, 3, 3), 2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1);
        maxPool(normal(8, 20, 24, 24), normal(8, 20, 12, 12), List.of(FLOAT), halving);
        // After a ReLU, ties are the rule: the first maximum gets the gradient.
        maxPool(integers(0, 1, 2, 3, 4, 4), normal(2, 3, 2, 2), halving);
        op("maxpool2d_bp").in(distinct(1, 2, 5, 5), normal(1, 2, 3, 3)).ints(3, 3, 1, 1, 0, 0, 1, 1, 0, 0, 0)
                .gradientOf("maxpool2d");

        op("maxpool2d").in(normal(1, 1, 4, 4)).ints(2, 2, 0, 0, 0, 0, 1, 1, 0).fails("maxpool2d");
        op("maxpool2d").in(normal(4, 4)).ints(halving).fails("maxpool2d");
        op("maxpool2d").in(normal(1, 1, 4, 4)).ints(2, 2).fails("maxpool2d");
        op("maxpool2d_bp").in(normal(1, 1, 4, 4), normal(1, 1, 3, 3)).ints(halving).fails("maxpool2d_bp");
    }

    private void maxPool(Input image, Input gradient, long... arguments) {
        maxPool(image, gradient, List.of(FLOAT, DOUBLE), arguments);
    }

    private void maxPool(Input image, Input gradient, List<DataType> types, long... arguments) {
        op("maxpool2d").in(image).ints(arguments).types(types);
        op("maxpool2d_bp").in(image, gradient).ints(arguments).types(types);
    }
}

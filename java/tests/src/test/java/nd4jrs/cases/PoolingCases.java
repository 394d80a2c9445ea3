package nd4jrs.cases;

import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;

/** The arguments are kernel, stride, padding and dilation, then "same" padding, an extra one, and 1 for NHWC. */
final class PoolingCases extends Cases {
    @Override
    protected void define() {
        long[] halving = {2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 0};
        maxPool(distinct(2, 2, 8, 8), normal(2, 2, 4, 4), FLOATS, halving);
        maxPool(distinct(2, 3, 7, 5), normal(2, 3, 3, 2), halving);
        maxPool(distinct(2, 3, 7, 6), normal(2, 3, 4, 5), 3, 2, 2, 1, 1, 0, 1, 1, 0, 0, 0);
        maxPool(distinct(1, 2, 7, 6), normal(1, 2, 4, 3), 3, 3, 2, 2, 0, 0, 1, 1, 1, 0, 0);
        maxPool(distinct(1, 2, 8, 8), normal(1, 2, 6, 5), 2, 2, 1, 1, 0, 0, 2, 3, 0, 0, 0);
        maxPool(distinct(1, 2, 9, 8), normal(1, 2, 4, 3), 2, 2, 2, 2, 0, 0, 2, 3, 0, 0, 0);
        maxPool(distinct(2, 6, 6, 3), normal(2, 3, 3, 3), 2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1);
        maxPool(normal(8, 20, 24, 24), normal(8, 20, 12, 12), List.of(FLOAT), halving);
        maxPool(distinct(2, 3, 9, 19), normal(2, 3, 5, 10), FLOATS, 3, 3, 2, 2, 1, 1, 1, 1, 0, 0, 0);
        // A thread takes four of these channels. Whole numbers keep sums exact, and make ties.
        maxPool(integers(-3, 3, 2, 5, 4, 16), integers(-9, 9, 2, 3, 2, 16), FLOATS, 3, 3, 2, 2, 0, 0, 1, 1, 1, 0, 1);
        for (int countsPadding = 0; countsPadding < 2; countsPadding++) {
            long[] arguments = {3, 2, 2, 1, 1, 1, 1, 1, 0, countsPadding, 1};
            op("avgpool2d").in(normal(2, 5, 4, 8)).ints(arguments).types(FLOATS).plain();
            op("avgpool2d_bp").in(normal(2, 5, 4, 8), normal(2, 3, 5, 8)).ints(arguments).types(FLOATS).plain();
        }
        op("upsampling2d").in(normal(2, 3, 2, 8)).ints(2, 3, 0).types(FLOATS).plain();
        op("upsampling2d_bp").in(normal(2, 3, 2, 8), normal(2, 6, 4, 8)).ints(0).types(FLOATS).plain();
        // After a ReLU, ties are the rule: the first maximum gets the gradient.
        maxPool(integers(0, 1, 2, 3, 4, 4), normal(2, 3, 2, 2), halving);
        op("maxpool2d_bp").in(distinct(1, 2, 5, 5), normal(1, 2, 3, 3)).ints(3, 3, 1, 1, 0, 0, 1, 1, 0, 0, 0)
                .gradientOf("maxpool2d");

        op("maxpool2d").in(normal(1, 1, 4, 4)).ints(2, 2, 0, 0, 0, 0, 1, 1, 0).fails("maxpool2d");
        op("maxpool2d").in(normal(4, 4)).ints(halving).fails("maxpool2d");
        op("maxpool2d").in(normal(1, 1, 4, 4)).ints(2, 2).fails("maxpool2d");
        op("maxpool2d_bp").in(normal(1, 1, 4, 4), normal(1, 1, 3, 3)).ints(halving).fails("maxpool2d_bp");

        // For an average, the extra argument says whether padding counts. For a norm, it is the exponent.
        long[] excluding = {3, 2, 2, 1, 1, 1, 1, 1, 0, 0, 0};
        both("avgpool2d", normal(2, 3, 5, 4), normal(2, 3, 3, 5), excluding);
        both("avgpool2d", normal(2, 5, 6, 3), normal(2, 3, 3, 3), 3, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);
        op("avgpool2d").in(normal(1, 2, 6, 6)).ints(2, 2, 1, 2, 0, 0, 2, 2, 1, 0).types(FLOATS);
        both("avgpool2d", normal(1, 2, 6, 7), normal(1, 2, 6, 6), 2, 2, 1, 1, 1, 1, 2, 3, 0, 1, 0);
        op("avgpool2d_bp").in(normal(1, 1, 5, 4), normal(1, 1, 3, 5)).ints(excluding).gradientOf("avgpool2d").plain();
        op("avgpool2d").in(integers(0, 9, 1, 1, 4, 4)).ints(halving).types(INT32).fails("is INT32[1, 1, 4, 4]");
        long[] cubic = {2, 3, 1, 2, 0, 1, 1, 1, 0, 3, 0};
        op("pnormpool2d").in(normal(2, 2, 4, 5)).ints(cubic);
        op("pnormpool2d_bp").in(normal(2, 4, 4, 3), normal(2, 3, 3, 3)).ints(2, 2, 1, 1, 0, 0, 1, 1, 0, 2, 1)
                .floats(1e-8);
        // The CPU backend's gradient forgets "same" padding.
        op("pnormpool2d_bp").in(normal(1, 1, 4, 4), normal(1, 1, 4, 4)).ints(3, 3, 1, 1, 0, 0, 1, 1, 1, 3, 0)
                .floats(1e-8).gradientOf("pnormpool2d").plain();
        op("pnormpool2d").in(normal(1, 1, 4, 4)).ints(halving).fails("exponent must be positive, but is 0");

        long[] volume = {2, 3, 2, 1, 2, 2, 1, 1, 0, 1, 1, 1, 0, 0};
        long[] volumeLast = {2, 2, 2, 2, 1, 2, 0, 0, 0, 1, 2, 1, 1, 1, 1};
        for (String name : List.of("maxpool3dnew", "avgpool3dnew")) {
            both(name, distinct(2, 2, 3, 5, 4), normal(2, 2, 4, 3, 2), volume);
            both(name, distinct(1, 3, 4, 5, 2), normal(1, 2, 4, 3, 2), volumeLast);
            op(name + "_bp").in(distinct(1, 1, 2, 3, 4), normal(1, 1, 3, 2, 2)).ints(volume).gradientOf(name).plain();
        }

        // The CPU backend gives outputs of the input's shape, and numbers them in order instead of finding the maxima.
        Input two = values(1, 5, 2, 0, 3, 4, 8, 7, 9, 6, 1, 2, 0, 3, 4, 5);
        op("max_pool_with_argmax").in(two.shape(1, 2, 2, 4)).ints(halving).types(FLOAT, INT32)
                .expect(values(5, 8, 9, 5).shape(1, 2, 1, 2), values(1, 6, 8, 15).shape(1, 2, 1, 2).as(INT64));
        op("max_pool_with_argmax").in(two.shape(1, 2, 4, 2)).ints(2, 2, 2, 2, 0, 0, 1, 1, 0, 0, 1).dtypeArgs(INT32)
                .expect(values(9, 6, 8, 7).shape(1, 1, 2, 2), indices(8, 9, 6, 7).shape(1, 1, 2, 2));

        op("dilation2d").in(normal(2, 6, 7, 3), normal(3, 2, 3)).ints(1, 1, 1, 2, 1, 1, 2, 3, 1);
        op("dilation2d").in(normal(1, 6, 7, 2), normal(2, 2, 2), indices(1, 2, 1, 1), indices(1, 1, 2, 1)).ints(0);
        op("dilation2d").in(normal(1, 6, 7, 2), normal(2, 2, 3)).ints(0, 1, 1, 1, 1, 1, 1, 1, 1).fails("2 channels");

        op("ismax").in(integers(0, 2, 3, 4, 2)).ints(1).types(FLOAT, INT32).inPlace();
        op("ismax").in(distinct(3, 4, 2)).ints(0, 2);
        op("ismax").in(distinct(7));
        op("ismax").in(scalar(-3)).plain();
        op("ismax").in(distinct(3, 4)).ints(2).fails("axis 2");
    }

    private void both(String name, Input image, Input gradient, long... arguments) {
        op(name).in(image).ints(arguments);
        op(name + "_bp").in(image, gradient).ints(arguments);
    }

    private void maxPool(Input image, Input gradient, long... arguments) {
        maxPool(image, gradient, List.of(FLOAT, DOUBLE), arguments);
    }

    private void maxPool(Input image, Input gradient, List<DataType> types, long... arguments) {
        op("maxpool2d").in(image).ints(arguments).types(types);
        op("maxpool2d_bp").in(image, gradient).ints(arguments).types(types);
    }
}

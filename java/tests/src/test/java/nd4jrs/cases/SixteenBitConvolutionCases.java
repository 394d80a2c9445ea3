package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;

/** Tensor cores take channels in chunks of eight, along either side of the weights, in square and in tall tiles. */
final class SixteenBitConvolutionCases extends Cases {
    @Override
    protected void define() {
        both(FLOAT16, "conv2d", small(2, 9, 8, 72), small(3, 3, 72, 80), small(2, 9, 8, 80),
                3, 3, 1, 1, 1, 1, 1, 1, 0, 1, 0);
        both(BFLOAT16, "conv2d", small(3, 37, 35, 16), small(24, 3, 3, 16), small(3, 19, 18, 24),
                3, 3, 2, 2, 1, 1, 1, 1, 0, 1, 2);
        // These have their channels first, and some to pad.
        both(BFLOAT16, "conv2d", small(1, 35, 4, 4), small(133, 35, 3, 3), small(1, 133, 4, 4),
                3, 3, 1, 1, 1, 1, 1, 1, 0, 0, 1);
        both(FLOAT16, "conv1d", small(2, 3, 40), small(34, 3, 8), small(2, 8, 40), 34, 1, 0, 1, 1);
    }

    private static Input small(long... shape) {
        return integers(-2, 2, shape);
    }

    private void both(DataType type, String name, Input image, Input weights, Input gradient, long... arguments) {
        op(name).in(image, weights).ints(arguments).types(type).plain();
        op(name + "_bp").in(image, weights, gradient).ints(arguments).types(type).plain();
    }
}

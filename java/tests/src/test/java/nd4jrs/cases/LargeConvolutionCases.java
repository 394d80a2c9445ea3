package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;

/** Convolutions that take the other tiles and routes. Small integers keep long sums exact in any order. */
final class LargeConvolutionCases extends Cases {
    @Override
    protected void define() {
        long[] padded = {3, 3, 1, 1, 1, 1, 1, 1, 0, 0, 1};
        long[] paddedLast = {3, 3, 1, 1, 1, 1, 1, 1, 0, 1, 1};
        builtIn(small(2, 8, 16, 15), small(120, 8, 3, 3), small(2, 120, 16, 15), padded);
        builtIn(small(4, 15, 16, 62), small(61, 62, 3, 3), small(4, 15, 16, 61), paddedLast);
        builtIn(small(4, 3, 32, 32), small(12, 3, 7, 7), small(4, 12, 16, 16), 7, 7, 2, 2, 3, 3, 1, 1, 0, 0, 1);
        builtIn(small(2, 16, 16, 128), small(128, 128, 3, 3), small(2, 16, 16, 128), paddedLast);
        builtIn(small(1, 96, 3, 3), small(20, 96, 3, 3), small(1, 20, 3, 3), padded);
        builtIn(small(2, 6, 24, 24), small(9, 6, 1, 1), small(2, 9, 24, 24), 1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 1);

        // From 2^27 multiplications on, cuDNN takes over if it is there, except in plain FLOAT.
        vendor("conv2d", List.of(FLOAT, FLOAT16), small(4, 64, 32, 32), small(64, 64, 3, 3), small(4, 64, 32, 32),
                padded);
        vendor("conv2d", List.of(FLOAT, BFLOAT16), small(4, 32, 32, 128), small(128, 128, 3, 3), small(4, 16, 16, 128),
                3, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);
        // With cuBLAS, and without cuDNN or split products, these two are matrix products.
        vendor("conv2d", List.of(FLOAT, FLOAT16), small(2, 256, 32, 32), small(256, 256, 1, 1), small(2, 256, 32, 32),
                1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 1);
        vendor("conv2d", List.of(FLOAT), small(2, 32, 32, 256), small(256, 256, 1, 1), small(2, 32, 32, 256),
                1, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1);
        vendor("conv1d", List.of(DOUBLE), small(4, 128, 512), small(4, 128, 128), small(4, 128, 512), 4, 1, 0, 2, 2);
        vendor("conv3dnew", List.of(FLOAT16), small(2, 8, 8, 10, 64), small(3, 3, 3, 64, 64), small(2, 8, 8, 10, 64),
                3, 3, 3, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1);
    }

    private static Input small(long... shape) {
        return integers(-2, 2, shape);
    }

    private void builtIn(Input image, Input weights, Input gradient, long... arguments) {
        op("conv2d").in(image, weights).ints(arguments).types(FLOAT).plain();
        op("conv2d_bp").in(image, weights, gradient).ints(arguments).types(FLOAT).plain();
    }

    private void vendor(String name, List<DataType> types, Input image, Input weights, Input gradient, long... ints) {
        op(name).in(image, weights).ints(ints).types(types).plain();
        op(name + "_bp").in(image, weights, gradient).ints(ints).types(types).plain();
    }
}

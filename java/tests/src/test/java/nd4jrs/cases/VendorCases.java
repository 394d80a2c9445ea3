package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.buffer.DataType;

/** Small cases that {@code RoutesTest} forces onto NVIDIA's libraries, where each must be seen to arrive. */
final class VendorCases extends Cases {
    /** BFLOAT16 is left out, since the libraries have it only from Ampere on. */
    private static final List<DataType> TYPES = List.of(FLOAT, DOUBLE, FLOAT16);

    @Override
    protected void define() {
        // Each pair of transposes, for one product and for a batch, with alpha and beta.
        op("matmul").in(normal(5, 7), normal(7, 3)).types(TYPES).reaches("cublas");
        op("matmul").in(normal(7, 5), normal(7, 3)).ints(1, 0).floats(0.5, 0).types(TYPES).reaches("cublas");
        op("matmul").in(normal(5, 7), normal(3, 7)).ints(0, 1).floats(-2, 0.5).out(normal(5, 3)).types(TYPES)
                .reaches("cublas");
        op("matmul").in(normal(7, 5), normal(3, 7)).ints(1, 1).types(TYPES).reaches("cublas");
        op("matmul").in(normal(4, 5, 7), normal(4, 7, 3)).types(TYPES).reaches("cublas");
        op("matmul").in(normal(4, 7, 5), normal(4, 7, 3)).ints(1, 0).floats(0.5, 0).types(TYPES).reaches("cublas");
        op("matmul").in(normal(4, 5, 7), normal(4, 3, 7)).ints(0, 1).floats(-2, 0.5).out(normal(4, 5, 3)).types(TYPES)
                .reaches("cublas");
        op("matmul").in(normal(2, 3, 7, 5), normal(2, 3, 4, 7)).ints(1, 1).types(TYPES).reaches("cublas");
        // One matrix for the whole batch, which the CPU backend refuses.
        op("matmul").in(values(1, 2, 3, 4, 5, 6, 7, 8).shape(2, 2, 2), values(1, 0, -1, 2).shape(2, 2))
                .expect(values(-1, 4, -1, 8, -1, 12, -1, 16).shape(2, 2, 2)).types(TYPES).reaches("cublas");

        convolution(small(2, 8, 10, 10), small(16, 8, 3, 3), small(2, 16, 10, 10), 3, 3, 1, 1, 1, 1, 1, 1, 0, 0, 1);
        convolution(small(2, 10, 10, 8), small(16, 8, 3, 3), small(2, 5, 5, 16), 3, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);

        Input positive = values(4, 2, -2, 2, 10, 2, -2, 2, 6, 9, 3, 0, 3, 5, 1, 0, 1, 2).shape(2, 3, 3);
        op("lu").in(positive).reaches("cusolver");
        op("cholesky").in(positive).reaches("cusolver");
        op("solve").in(positive, normal(2, 3, 2)).reaches("cusolver");
        op("qr").in(normal(2, 5, 3)).reaches("cusolver");
        op("svd").in(normal(2, 5, 3)).ints(0, 0, 16).reaches("cusolver");
    }

    /** Small integers keep sums exact in any order. */
    private static Input small(long... shape) {
        return integers(-2, 2, shape);
    }

    private void convolution(Input image, Input weights, Input gradient, long... arguments) {
        op("conv2d").in(image, weights).ints(arguments).types(TYPES).reaches("cudnn");
        op("conv2d_bp").in(image, weights, gradient).ints(arguments).types(TYPES).reaches("cudnn");
    }
}

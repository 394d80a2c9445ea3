package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** Gradients of products, contractions, and products of lists and of vectors. */
final class ProductCases extends Cases {
    @Override
    protected void define() {
        op("matmul_bp").in(normal(3, 4), normal(4, 2), normal(3, 2)).gradientOf("matmul");
        op("matmul_bp").in(normal(4, 3), normal(4, 2), normal(3, 2)).ints(1, 0).floats(0.5).gradientOf("matmul");
        op("matmul_bp").in(normal(3, 4), normal(2, 4), normal(2, 3)).ints(0, 1, 1).gradientOf("matmul");
        op("matmul_bp").in(normal(2, 3, 4), normal(2, 4, 2), normal(2, 3, 2)).gradientOf("matmul").plain();
        op("matmul_bp").in(normal(2, 3, 4), normal(4, 2), normal(2, 3, 2)).gradientOf("matmul").plain();
        op("matmul_bp").in(normal(3, 4), normal(4), normal(3)).gradientOf("matmul").plain();
        op("matmul_bp").in(normal(4), normal(4), scalar(2)).gradientOf("matmul").plain();
        op("matmul_bp").in(normal(3, 4), normal(4, 2), normal(3, 2)).types(FLOATS).plain();
        op("matmul_bp").in(normal(3, 4), normal(4, 2), scalar(2));
        op("matmul_bp").in(normal(3, 4), normal(4, 2), normal(2, 3)).fails("must have shape [3, 2]");
        // The CPU backend refuses operands of different ranks.
        op("matmul").in(values(1, 2, 3, 4).shape(2, 1, 2), values(1, 10, 100, 1000).shape(2, 2))
                .expect(values(201, 2010, 403, 4030).shape(2, 1, 2));

        op("tensormmul").in(normal(2, 3, 4), normal(4, 5, 3)).ints(2, 1, 2, 2, 2, 0);
        op("tensormmul").in(normal(2, 3), normal(3, 2)).ints(2, 0, 1, 2, 1, 0).plain();
        op("tensormmul").in(normal(2, 3), normal(4)).ints(0, 0).plain();
        op("tensormmul").in(values(1, 2).shape(1, 2), values(3, 4)).ints(1, -1, 1, 0).expect(values(11));
        op("tensormmul").in(normal(2, 3), normal(4, 2)).ints(1, 1, 1, 0).fails("sizes [3] in");
        op("tensormmul").in(normal(2, 2), normal(2, 2)).ints(2, 1, 1, 2, 0, 1).fails("must all differ");
        op("tensormmul_bp").in(normal(2, 3, 4), normal(2, 5, 3), normal(4, 5)).ints(2, 1, 0, 2, 2, 0)
                .gradientOf("tensormmul");
        op("tensormmul_bp").in(normal(2, 3), normal(3, 2), scalar(2)).ints(2, 0, 1, 2, 1, 0).gradientOf("tensormmul");

        // The CPU backend reads every factor in f order, with leading dimensions that Java gets wrong.
        Input a = values(1, 2, 3, 4, 5, 6).shape(2, 3);
        Input b = values(1, 10, 100).shape(3, 1);
        op("batched_gemm").in(values(1, 2), values(0, 0), a, a, b, b).ints(0, 0, 2, 1, 3, 2, 1, 3, 2)
                .expect(values(321, 654).shape(2, 1), values(642, 1308).shape(2, 1));
        op("batched_gemm").in(values(1), values(-1), b, a).ints(1, 112, 1, 2, 3, 1, 2, 3, 1).out(filled(1, 1, 2))
                .expect(values(320, 653).shape(1, 2));
        op("batched_gemm").in(a, b).ints(0, 0, 2, 1, 3, 2, 1, 3, 1).expect(values(321, 654).shape(2, 1)).plain();
        op("batched_gemm").in(values(1), values(0), a, a).ints(0, 0, 2, 1, 3, 2, 1, 3, 1).fails("shape [3, 1]");
        op("batched_gemm").in(values(1), values(0), a, b).ints(0, 0, 2, 1, 3, 2, 1, 3, 5).fails("there are 4 inputs");

        // The CPU backend scales y instead of x, and ignores an alpha that is an input.
        op("axpy").in(values(1, 2), values(10, 20)).floats(3).types(FLOATS).expect(values(13, 26));
        op("axpy").in(values(1, 2), values(10, 20), scalar(-1)).expect(values(9, 18));
        op("axpy").in(normal(2, 3), normal(2, 3));
        op("axpy").in(normal(2), normal(3)).fails("y must have shape [2]");

        op("cross").in(normal(3), normal(3)).types(FLOATS);
        op("cross").in(normal(2, 4, 3), normal(2, 4, 3));
        op("cross").in(integers(-9, 9, 2, 3), integers(-9, 9, 2, 3)).types(INT32).plain();
        op("cross").in(normal(3, 2), normal(3, 2)).fails("the last axis must have size 3");
    }
}

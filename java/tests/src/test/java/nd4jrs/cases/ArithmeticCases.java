package nd4jrs.cases;

import static nd4jrs.harness.Family.TRANSFORM_STRICT;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The custom ops behind +, -, * and /. */
final class ArithmeticCases extends Cases {
    @Override
    protected void define() {
        for (String name : List.of("add", "subtract", "multiply", "divide")) {
            op(name).in(uniform(1, 9, 5, 7), uniform(1, 9, 5, 7)).types(NUMBERS).inPlace();
            op(name).in(normal(5, 8), uniform(1, 2, 8)).inPlace();
            op(name).in(normal(5, 8), uniform(1, 2, 5, 1)).inPlace();
            op(name).in(normal(2, 1, 4), uniform(1, 2, 3, 1));
            op(name).in(normal(5, 7), scalar(3)).inPlace();
            op(name).in(scalar(3), uniform(1, 2, 5, 7));
            op(name).in(scalar(3), scalar(2));
            op(name).in(values(0, 1, INF, NAN, -1), values(0, 0, INF, 1, 0));
            op(name).in(empty(0, 3), normal(1, 3));
            op(name).in(normal(2, 3), normal(2, 4)).fails(name);
        }
        op("add").in(normal(257, 515), normal(257, 515)).types(FLOAT, FLOAT16).inPlace();
        op("multiply").in(normal(2, 3, 2, 3, 2, 3), normal(3, 1, 3, 1, 3));
        op("divide").in(values(-7, 7, -8), values(2, -2, 2)).types(SIGNED_INTS);
        op("add").in(longs((1L << 53) + 1), longs(2)).types(INT64);
        op("add").in(normal(2, 3), normal(2, 3)).out(filled(0, 2, 2)).fails("add");

        // Inputs are read as they were before the op. The CPU backend reads what it has just written.
        call("addi of its own transpose", in -> {
            INDArray x = in[0].dup('c');
            return x.addi(x.transpose());
        }).in(values(1, 2, 3, 4).shape(2, 2)).expect(values(2, 5, 5, 8).shape(2, 2));

        op("no_such_op").in(normal(3)).fails("no_such_op");
        legacy(TRANSFORM_STRICT, 999, "Unassigned").in(normal(3)).fails("999");
    }
}

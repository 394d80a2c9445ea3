package nd4jrs.cases;

import static nd4jrs.harness.Family.BROADCAST;
import static nd4jrs.harness.Family.BROADCAST_BOOL;
import static nd4jrs.harness.Family.PAIRWISE;
import static nd4jrs.harness.Family.PAIRWISE_BOOL;
import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;

/** Legacy ops of two arrays: along dimensions, or element by element. */
final class BroadcastCases extends Cases {
    @Override
    protected void define() {
        arithmetic(0, "Add");
        arithmetic(1, "Subtract");
        arithmetic(2, "Multiply");
        arithmetic(3, "Divide");
        arithmetic(6, "CopyPws");
        arithmetic(13, "MinPairwise");
        arithmetic(14, "MaxPairwise");
        legacy(BROADCAST, 0, "Add").in(normal(5, 7), normal(5)).along(0).inPlace();
        legacy(BROADCAST, 0, "Add").in(normal(5, 8), normal(1, 8)).along(1).inPlace();
        legacy(BROADCAST, 0, "Add").in(normal(130, 1024), normal(1024)).along(1).types(FLOAT).inPlace();
        legacy(BROADCAST, 2, "Multiply").in(normal(2, 6, 5, 5), normal(6)).along(1).inPlace();
        legacy(BROADCAST, 1, "Subtract").in(normal(2, 3, 4), normal(2, 4)).along(0, 2);

        comparison(1, "GreaterThan");
        comparison(2, "LessThan");
        comparison(4, "GreaterThanOrEqual");
        comparison(11, "LessThanOrEqual");

        legacy(PAIRWISE, 4, "Pow").in(uniform(0.1, 3, 5, 7), uniform(-2, 2, 5, 7)).types(FLOATS).inPlace();
        legacy(PAIRWISE, 10, "Axpy").in(normal(5, 7), normal(5, 7)).extras(0.5).types(FLOATS).inPlace();
        // The CPU backend reads past a y that would have to be broadcast.
        legacy(PAIRWISE, 10, "Axpy").in(filled(2, 2, 2), values(1, 3).shape(1, 2)).extras(0.5)
                .expect(values(2, 4, 2, 4).shape(2, 2));
        legacy(PAIRWISE, 10, "Axpy").in(normal(3), normal(2)).extras(0.5).fails("Axpy");
        legacy(PAIRWISE_BOOL, 7, "And").in(bools(5, 7), bools(5, 7)).types(BOOL).inPlace();
        legacy(PAIRWISE_BOOL, 8, "Or").in(bools(5, 7), bools(5, 7)).types(BOOL).inPlace();
    }

    private void arithmetic(int number, String name) {
        legacy(BROADCAST, number, name).in(uniform(1, 9, 5, 7), uniform(1, 9, 7)).along(1).types(NUMBERS).inPlace();
    }

    private void comparison(int number, String name) {
        legacy(BROADCAST_BOOL, number, name).in(integers(0, 3, 5, 7), integers(0, 3, 7)).along(1).types(NUMBERS);
    }
}

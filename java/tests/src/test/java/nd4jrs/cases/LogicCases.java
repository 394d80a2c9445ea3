package nd4jrs.cases;

import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;
import static org.nd4j.linalg.api.buffer.DataType.UINT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT64;
import static org.nd4j.linalg.api.buffer.DataType.UINT8;

import java.util.List;
import nd4jrs.harness.Cases;

/** Predicates, masks and bits. */
final class LogicCases extends Cases {
    @Override
    protected void define() {
        op("boolean_not").in(bools(2, 3)).types(BOOL).inPlace();
        for (String test : List.of("eq", "neq", "lt", "lte", "gt", "gte")) {
            for (double x : new double[] {1, 2, 3}) {
                op(test + "_scalar").in(scalar(x), values(2, 9)).types(FLOAT).plain();
            }
        }
        op("eq_scalar").in(empty(0), scalar(1)).fails("each needs an element");
        for (String name : List.of("is_non_decreasing", "is_strictly_increasing")) {
            op(name).in(values(1, 2, 3, 4).shape(2, 2)).types(FLOAT);
            op(name).in(values(1, 2, 2, 4)).types(INT32).plain();
            op(name).in(values(1, 3, 2, 4)).types(DOUBLE).plain();
            op(name).in(scalar(1)).types(FLOAT).plain();
        }
        op("is_numeric_tensor").in(values(1)).types(FLOAT, INT8, BOOL).plain();

        for (String name : List.of("select", "Where")) {
            op(name).in(bools(3, 4), integers(-9, 9, 3, 4), integers(-9, 9, 3, 4)).types(FLOAT, INT64);
            op(name).in(bools(4), normal(4, 4), normal(4, 4)).plain();
            op(name).in(bools(2), normal(3, 2), normal(3, 2)).fails("the condition BOOL[2]");
            op(name).in(bools(3), normal(3), normal(4)).fails("y must have shape [3]");
        }
        for (String name : List.of("Where", "where_np")) {
            op(name).in(bools(3, 2, 4)).types(BOOL);
            op(name).in(filled(0, 5)).types(BOOL).plain().needsJar();
            op(name).in(bools(2), normal(2)).fails("needs 1 or 3 inputs, but got 2");
        }
        op("Where").in(integers(-1, 1, 3000)).types(FLOAT).plain();
        op("where_np").in(bools(7, 31, 11)).types(FLOAT).plain();
        op("where_np").in(bools(3, 4), normal(3, 4), normal(12)).types(FLOAT);
        op("where_np").in(bools(3, 4), normal(3, 4), scalar(5)).plain();
        op("where_np").in(bools(4), normal(4, 2), normal(4, 2)).plain();
        op("choose").in(normal(3, 4)).floats(0.1).ints(3).types(FLOAT);
        op("choose").in(normal(3, 4), normal(3, 4)).ints(2).plain();
        op("choose").in(scalar(1), integers(0, 2, 9)).ints(0).plain();
        op("choose").in(normal(4)).floats(99).ints(3).plain();
        op("choose").in(normal(4), normal(3)).ints(3).fails("their lengths differ");

        for (String name : List.of("bitwise_and", "bitwise_or", "bitwise_xor", "shift_bits", "rshift_bits")) {
            op(name).in(integers(-99, 99, 3, 4), integers(0, 7, 4)).types(INT32);
            op(name).in(integers(0, 127, 6), integers(0, 7, 6)).types(INTS).plain();
        }
        for (String name : List.of("cyclic_shift_bits", "cyclic_rshift_bits")) {
            op(name).in(integers(0, 999, 3, 4), integers(1, 31, 4)).types(UINT32, UINT64);
        }
        // The CPU backend drags the sign along when it rotates a negative number.
        op("cyclic_shift_bits").in(values(-128), values(1)).types(INT8).expect(values(1)).plain();
        op("cyclic_rshift_bits").in(values(-2), values(1)).types(INT8).expect(values(127)).plain();
        op("bitwise_and").in(normal(2), normal(2)).fails("must be integers");
        op("toggle_bits").in(integers(0, 99, 2, 3), integers(0, 99, 4)).types(INT32, UINT8, UINT64).inPlace();
        op("bits_hamming_distance").in(integers(0, 999, 3, 4), integers(0, 999, 3, 4)).types(INT32, UINT64);
        // The CPU backend counts 64 bits for a negative number of any width.
        op("bits_hamming_distance").in(values(-1), values(0)).types(INT8).expect(scalar(8).as(INT64)).plain();
        op("bits_hamming_distance").in(values(1, 2), values(1)).types(INT32).fails("same type and length");
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;
import static org.nd4j.linalg.api.buffer.DataType.UINT16;
import static org.nd4j.linalg.api.buffer.DataType.UINT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.buffer.DataType;

/** Ops that make an array from a few numbers, or convert its type. */
final class CreationCases extends Cases {
    @Override
    protected void define() {
        op("create").in(indices(2, 3)).ints('f', INT16.toInt()).flags(true).types(FLOAT);
        op("create").in(indices(2, 3)).ints('x', FLOAT.toInt()).fails("but is 120");
        op("create").in(indices(2, -3)).ints('c', FLOAT.toInt()).fails("[2, -3]");
        for (String name : List.of("zeros_as", "ones_as")) {
            op(name).in(integers(0, 1, 2, 3)).types(FLOAT, INT8, BOOL);
            op(name).in(normal(2, 3)).dtypeArgs(INT64).plain();
            op(name).in(empty(0, 3)).plain();
        }
        op("fill").in(indices(2, 3), scalar(7)).types(DOUBLE, INT32);
        op("fill").in(indices(2, 3)).floats(0.25).types(FLOAT);
        op("fill").in(indices(3)).ints(-4).types(FLOAT).plain();
        op("fill").in(indices(0, 4), scalar(7)).plain();
        op("fill").in(indices(2)).fails("needs a value");
        op("fill").in(indices(1 << 30, 1 << 30, 4), scalar(1)).fails("too many elements");
        op("fill_as").in(normal(2, 3)).floats(0.25).inPlace();
        // The CPU backend copies the first input.
        op("fill_as").in(normal(3), scalar(2)).expect(values(2, 2, 2)).plain();

        op("lin_space").in(scalar(-1), scalar(2), indices(7).shape());
        op("lin_space").in(scalar(3), scalar(9), indices(1).shape()).plain();
        op("lin_space").floats(1, 10).ints(5).dtypeArgs(DOUBLE).types(DOUBLE);
        op("lin_space").floats(1, 10).ints(-5).fails("[-5]");
        op("range").in(scalar(2), scalar(17), scalar(4)).types(FLOAT, DOUBLE, INT32, INT64);
        op("range").in(scalar(5)).types(FLOAT, INT32).plain();
        op("range").in(scalar(2), scalar(2)).plain();
        op("range").ints(3, 8).types(FLOAT).plain();
        op("range").ints(3, -8, -2).dtypeArgs(DOUBLE).types(DOUBLE).plain();
        op("range").floats(-1, 1, 0.01).types(FLOAT).plain();
        op("range").floats(0, 0.3, 0.1).types(FLOAT).plain();
        // The CPU backend stops a step early when it moves towards zero.
        op("range").ints(7, 0, -3).types(INT32).expect(longs(7, 4, 1)).plain();
        op("range").floats(-5, -1, 3).types(FLOAT).expect(values(-5, -2)).plain();
        op("range").ints(1, 5, 0).fails("steps of 0 do not lead from 1 to 5");
        op("range").floats(5, 1, 1).fails("steps of 1 do not lead from 5 to 1");

        op("cast").in(uniform(-9, 9, 2, 3)).ints(INT32.toInt());
        op("cast").in(integers(0, 3, 2, 3)).ints(BOOL.toInt()).types(FLOAT, INT64).plain();
        op("cast").in(integers(-9, 9, 5)).ints(INT8.toInt()).types(INT64);
        op("cast").in(empty()).ints(INT32.toInt()).plain().needsJar();
        op("cast").in(normal(2)).ints(99).fails("99");
        for (String type : List.of("double", "float16", "float32", "int32", "int64")) {
            op("to_" + type).in(uniform(0, 99, 2, 3)).types(DOUBLE).plain();
        }
        // The CPU backend refuses its own output type for these two.
        op("to_uint32").in(values(2.5, 4e9)).expect(longs(2, 4_000_000_000L).as(UINT32));
        op("to_uint64").in(values(2.5, 4e9)).expect(longs(2, 4_000_000_000L).as(UINT64));
        op("bitcast").in(normal(2, 3)).ints(INT32.toInt()).types(FLOAT);
        op("bitcast").in(normal(2, 3)).ints(UINT16.toInt());
        op("bitcast").in(integers(-99, 99, 3, 4)).ints(INT64.toInt()).types(INT16);
        op("bitcast").in(normal(2, 3)).ints(DOUBLE.toInt()).types(FLOAT).fails("needs a last axis of size 2");
        for (DataType type : List.of(FLOAT, DOUBLE, FLOAT16, BFLOAT16, INT8, INT32, UINT16, BOOL)) {
            op("min_max_datatype").ints(type.toInt(), 0).types(FLOAT).plain();
            op("min_max_datatype").ints(type.toInt(), 1).types(FLOAT).plain();
        }
        // The CPU backend gives 1.
        op("min_max_datatype").ints(INT64.toInt(), 0).types(INT64).expect(longs(Long.MIN_VALUE).shape());
    }
}

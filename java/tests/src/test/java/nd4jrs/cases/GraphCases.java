package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;

/** Control flow, lists of arrays, and the ops for printing and for testing. */
final class GraphCases extends Cases {
    @Override
    protected void define() {
        // The CPU backend fails or crashes when it is run directly.
        Input untouched = filled(7, 2);
        op("Switch").in(values(1, 2), scalar(0).as(BOOL)).out(untouched, untouched).expect(values(1, 2), untouched);
        op("Switch").in(values(1, 2), scalar(1).as(BOOL)).out(untouched, untouched).expect(untouched, values(1, 2));
        op("noop").in(normal(2, 3)).out(filled(7, 2, 3)).types(FLOAT).plain();
        op("While").in(normal(2)).out(normal(2)).types(FLOAT).fails(REFUSAL);
        for (String verb : List.of("create", "clone", "delete", "gather", "pick", "read", "scatter", "size", "split",
                "stack", "unstack", "write")) {
            op(verb + "_list").in(normal(2), normal(2)).out(normal(2), normal(2)).types(FLOAT).fails(REFUSAL);
        }
        call("a tensor array in SameDiff", in -> {
            SameDiff graph = SameDiff.create();
            var list = graph.tensorArray(in[0].dataType());
            SDVariable first = list.write(list.getVar(), 0, graph.constant(in[0].dup()));
            return list.read(list.write(first, 1, graph.constant(in[1].dup())), graph.constant(1)).eval();
        }).in(normal(3), normal(3)).types(FLOAT).plain();
        call("a loop in SameDiff", in -> {
            SameDiff graph = SameDiff.create();
            SDVariable[] start = {graph.constant(in[0].dup())};
            return graph.whileLoop(start, (loop, state) -> state[0].lt(100),
                    (loop, state) -> new SDVariable[] {state[0].mul(3)})[0].eval();
        }).in(scalar(2)).types(FLOAT).plain();

        op("print_variable").in(values(1, 2)).expect(scalar(0).as(INT32)).types(FLOAT).plain();
        op("print_affinity").in(values(1, 2)).expect(scalar(0).as(INT32)).types(FLOAT).plain();
        op("test_output_reshape").in(normal(6)).types(FLOAT);
        op("test_scalar").in(normal(2, 3)).types(FLOAT);
        op("testop2i2o").in(normal(2, 3), normal(2, 3)).types(FLOAT).inPlace();
        op("testcustom").in(normal(2, 3)).ints(1).out(filled(0, 4, 6)).types(FLOAT).plain();
        op("testreduction").in(normal(2, 3)).ints(1).out(filled(0, 2)).types(FLOAT).plain();
        op("firas_sparse").in(values(3, 9, 5, 9, 5, 9, -1, 9).shape(2, 4)).ints(5, 3).types(FLOAT);
        op("firas_sparse").in(values(4, 9).shape(1, 2)).ints(5, 3).fails("the key 4 is not among [5, 3]");
    }
}

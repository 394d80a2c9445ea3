package nd4jrs.cases;

import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Ops on strings. Results are compared as the characters of all their strings, with a bar after each. */
final class StringCases extends Cases {
    @Override
    protected void define() {
        calls("compat_string_split", in -> {
            INDArray texts = Nd4j.create("a first string", "second", "x  y", "and a rather longer one").reshape(2, 2);
            INDArray[] out = run("compat_string_split", texts, Nd4j.create(" "));
            return new INDArray[] {out[0], characters(out[1])};
        }).covers("compat_string_split").types(FLOAT).plain().needsJar();
        // The CPU backend gives no output.
        call("split_string", in -> characters(run("split_string", Nd4j.create("a--b--", "c"), Nd4j.create("--"))[0]))
                .covers("split_string").types(INT32).expect(spelled("a|b||c|")).plain().needsJar();
        call("split_string by nothing", in -> run("split_string", Nd4j.create("a"), Nd4j.create(""))[0])
                .fails("the delimiter cannot be empty").needsJar();
        op("compat_string_split").in(normal(2), normal(1)).fails("expected strings, but got");

        call("shape_of strings", in -> run("shape_of", Nd4j.create("a", "bc"))[0]).types(FLOAT).plain();
        call("transposing strings", in -> run("transpose", Nd4j.create("a ".repeat(144).split(" ")).reshape(12, 12))[0])
                .types(FLOAT).fails("cannot copy UTF8[12, 12]");

        op("compat_sparse_to_dense").in(indices(0, 1, 1, 2), indices(2, 3), values(5, 6), scalar(-1))
                .types(FLOAT, INT64);
        op("compat_sparse_to_dense").in(indices(0, 3), indices(2, 3), values(5), scalar(0)).fails("index 3");
        // The CPU backend fails on strings.
        call("compat_sparse_to_dense of strings", in -> characters(
                run("compat_sparse_to_dense", in[0], in[1], Nd4j.create("one", "two"), Nd4j.scalar("-"))[0]))
                .in(indices(0, 1, 1, 0), indices(2, 2)).types(INT32).expect(spelled("-|one|two|-|")).plain().needsJar();
    }

    private static INDArray[] run(String name, INDArray... inputs) {
        return Nd4j.exec(new DynamicCustomOp(name, inputs, null));
    }

    private static INDArray characters(INDArray strings) {
        String text = IntStream.range(0, (int) strings.length()).mapToObj(i -> strings.getString(i) + "|")
                .collect(Collectors.joining());
        return Nd4j.createFromArray(text.chars().toArray());
    }

    private static Input spelled(String text) {
        return longs(text.chars().asLongStream().toArray());
    }
}

package nd4jrs.fuzz;

import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;
import static org.nd4j.linalg.api.buffer.DataType.UTF8;

import java.util.List;
import nd4jrs.harness.Elements;
import nd4jrs.harness.OpCall;
import nd4jrs.harness.Values;
import org.nd4j.linalg.api.buffer.DataType;

/** Valid calls of ops whose cases are Java code, and which noise would not get far into. */
final class ExtraCalls {
    private ExtraCalls() {}

    static List<OpCall> all() {
        Values words = counting(INT32, 3);
        Values lists = counting(INT32, 3, 2);
        Values codes = counting(INT8, 3, 2);
        Values table = counting(FLOAT, 8, 5);
        Values row = counting(FLOAT, 8);
        Values rates = counting(DOUBLE, 3);
        Values seeds = counting(INT64, 3);
        Values none = counting(FLOAT, 0);
        Values bitmap = new Values(INT32, new long[] {6}, new long[] {8, 8, Float.floatToIntBits(0.5f), 1, 5, 0});
        return List.of(
                training(call("skipgram", words, words, lists, codes, table, table, table, row, row, rates, seeds,
                        none)),
                training(call("cbow", words, words, lists, lists, codes, table, table, table, row, row, rates, seeds,
                        words, lists, none)),
                call("split_string", counting(UTF8, 3), counting(UTF8)),
                call("compat_string_split", counting(UTF8, 3), counting(UTF8)),
                call("decode_bitmap", row, bitmap),
                call("eig", counting(FLOAT, 3, 3)));
    }

    private static OpCall call(String op, Values... inputs) {
        OpCall call = new OpCall(op);
        call.inputs.addAll(List.of(inputs));
        return call;
    }

    /** One worker, and two negative samples. */
    private static OpCall training(OpCall call) {
        call.ints.addAll(List.of(1L, 2L));
        call.inPlace = true;
        return call;
    }

    private static Values counting(DataType type, long... shape) {
        return Mutator.filled(type, shape, index -> type == UTF8 ? index : Elements.fromLong(type, index % 8));
    }
}

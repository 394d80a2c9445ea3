package nd4jrs.cases;

import static nd4jrs.harness.Input.bools;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.stream.LongStream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** Ops that count values, or turn them into masks, bits, levels or a hash. */
final class EncodingCases extends Cases {
    @Override
    protected void define() {
        op("histogram").in(normal(7, 9)).ints(5).plain();
        op("histogram").in(filled(2, 4)).ints(3).plain();
        op("histogram_fixed_width").in(normal(7, 9), values(-1, 1)).ints(4);
        op("histogram_fixed_width").in(normal(30), values(-1, 2), indices(3).shape()).plain();
        // The CPU backend cuts the width of a bin to an integer.
        op("histogram_fixed_width").in(values(0, 2, 3, 4, 5, 7), values(0, 10)).ints(4).types(INT32)
                .expect(longs(2, 2, 2, 0).as(INT64));
        op("histogram_fixed_width").in(normal(3), values(2, 1)).fails("two rising numbers");
        Input classes = indices(1, 4, 1, 0, 2, 1);
        op("bincount").in(classes);
        // Several blocks, with counts that fit shared memory and with more.
        op("bincount").in(integers(0, 2, 20_000).as(INT32)).types(INT32).plain();
        op("bincount").in(integers(4000, 5000, 20_000).as(INT32)).types(INT32).plain();
        op("bincount").in(classes).ints(7).plain();
        op("bincount").in(classes, normal(6)).ints(0, 3);
        op("bincount").in(classes, indices(2).shape(), indices(4).shape()).plain();
        op("bincount").in(classes, normal(6), indices(7).shape(), indices(9).shape()).plain();
        op("bincount").in(indices(1, -2)).fails("index -2 is out of range");
        op("confusion_matrix").in(classes, indices(1, 3, 1, 0, 0, 2));
        op("confusion_matrix").in(classes, indices(1, 3, 1, 0, 0, 2), normal(6)).ints(6).dtypeArgs(DOUBLE).plain();
        op("confusion_matrix").in(classes, classes).ints(4).fails("index 4 is out of range");
        op("zero_fraction").in(integers(0, 2, 4, 5)).types(FLOAT, INT32);

        op("onehot").in(indices(0, 2, -1, 1, 3, 2).shape(2, 3)).ints(-1, 3);
        op("onehot").in(values(0, 2, 1, 1).shape(2, 2)).ints(1, 3).floats(2.5, -1).dtypeArgs(DOUBLE).plain();
        op("onehot").in(indices(1).shape(), indices(3).shape(), scalar(5), scalar(2)).dtypeArgs(INT32).plain();
        op("onehot").in(classes).ints(0, 0).fails("the depth must be positive");
        op("sequence_mask").in(indices(1, 3, 0, 2).shape(2, 2));
        op("sequence_mask").in(classes).ints(6).dtypeArgs(FLOAT).plain();
        op("sequence_mask").in(classes).ints(2, INT32.toInt()).plain();
        op("sequence_mask").in(classes, indices(5).shape()).plain();
        op("compare_and_bitpack").in(integers(0, 9, 2, 16), scalar(4)).types(FLOAT, INT32);
        op("compare_and_bitpack").in(bools(8), bools()).plain();
        op("compare_and_bitpack").in(normal(7), scalar(0)).fails("a multiple of 8");
        op("hashcode").in(integers(-9, 9, 4, 8)).types(FLOAT, DOUBLE, INT32, INT64);
        // The CPU backend leaves out most elements after the first 32.
        long[] many = LongStream.range(0, 2500).map(i -> i * i - 999).toArray();
        op("hashcode").in(longs(many)).types(INT64).plain()
                .expect(longs(LongStream.of(many).reduce(1, (hash, next) -> 31 * hash + next)).as(INT64).shape());
        op("hashcode").in(filled(1, 40)).types(INT32)
                .expect(longs(LongStream.range(0, 40).reduce(1, (hash, i) -> 31 * hash + 1)).as(INT64).shape());

        op("fake_quant_with_min_max_vars").in(normal(3, 5), scalar(-1.1), scalar(0.9)).ints(4).inPlace();
        op("fake_quant_with_min_max_vars").in(normal(9)).floats(0.25, 1.5).flags(true).plain();
        op("fake_quant_with_min_max_vars").in(normal(9)).floats(0, 1).ints(17).fails("from 2 to 16, but is 17");
        op("fake_quant_with_min_max_vars_per_channel").in(normal(4, 3), uniform(-2, 0, 3), uniform(0.5, 2, 3)).ints(5);
    }
}

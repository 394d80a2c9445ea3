package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.Arrays;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Gradient sharing. The CPU backend works only in place, so its cases go through the executioner, on copies. */
final class CompressionCases extends Cases {
    private static final int HALF_BITS = Float.floatToIntBits(0.5f);

    @Override
    protected void define() {
        calls("threshold", in -> threshold(in[0].dup('c'), 0.7, null)).in(normal(5, 7))
                .covers("encode_threshold", "decode_threshold");
        calls("threshold, f order", in -> threshold(in[0].dup('f'), 0.5, null)).in(normal(3, 4)).plain();
        calls("threshold, limited", in -> threshold(in[0].dup(), 0.5, 3)).in(normal(40)).plain();
        calls("threshold, long", in -> threshold(in[0].dup(), 2, null)).in(normal(20_000)).types(FLOAT).plain();
        op("encode_threshold").in(values(0.25, -2, 0, 0.5)).floats(0.5).types(FLOATS)
                .expect(values(0.25, -1.5, 0, 0), indices(2, 4, HALF_BITS, 0, -2, 4));
        op("encode_threshold").in(values(0, 1)).floats(0.5).plain().expect(values(0, 1), indices(0, 2, HALF_BITS, 0));
        op("encode_threshold").in(normal(4)).floats(0.5).ints(-1).fails("encode_threshold");
        // The CPU backend writes before the array for an unused entry.
        op("decode_threshold").in(filled(1, 2, 2), indices(4, 4, HALF_BITS, 0, -2, 4, 4, 0)).inPlace()
                .plain().expect(values(1, 0.5, 1, 2).shape(2, 2));
        op("decode_threshold").in(values(1, 2), indices(0, 2, HALF_BITS, 0)).plain().expect(values(1, 2));
        op("decode_threshold").in(normal(4), indices(2, 4, HALF_BITS, 0, 1, 9)).fails("index 8 is out of range");
        op("decode_threshold").in(normal(4), indices(3, 4, HALF_BITS, 0, 1)).fails("shorter than its header");
        op("decode_threshold").in(normal(4), indices(0, 5, HALF_BITS, 0)).fails("for 5 elements");
        op("decode_threshold").in(normal(4), indices(4, 4, HALF_BITS, 1, 0)).fails("in format 1");

        calls("bitmap", in -> bitmap(in[0].dup('c'), 0.7)).in(normal(10, 15)).covers("encode_bitmap", "decode_bitmap");
        calls("bitmap, f order", in -> bitmap(in[0].dup('f'), 0.5)).in(normal(4, 8)).types(FLOATS).plain();
        calls("bitmap, every bit", in -> bitmap(in[0].dup(), 0.5)).in(filled(-1, 17)).plain();
        op("decode_bitmap").in(normal(17), indices(17, 17, HALF_BITS, 1, 0)).fails("needs 2 words");
        op("decode_bitmap").in(normal(4), empty(0).as(INT32)).fails("a message is a vector");
    }

    /** The residual, the message and what it decodes to. The CPU backend's threads may list entries in any order. */
    private static INDArray[] threshold(INDArray gradient, double threshold, Integer limit) {
        INDArray message = limit == null ? Nd4j.getExecutioner().thresholdEncode(gradient, threshold)
                : Nd4j.getExecutioner().thresholdEncode(gradient, threshold, limit);
        int[] entries = message.toIntVector();
        Arrays.sort(entries, 4, entries.length);
        INDArray decoded = Nd4j.getExecutioner().thresholdDecode(message, gradient.ulike().assign(1));
        return new INDArray[] {gradient, Nd4j.createFromArray(entries), decoded};
    }

    private static INDArray[] bitmap(INDArray gradient, double threshold) {
        INDArray message = Nd4j.create(INT32, gradient.length() / 16 + 5);
        long moved = Nd4j.getExecutioner().bitmapEncode(gradient, message, threshold);
        INDArray decoded = Nd4j.getExecutioner().bitmapDecode(message, gradient.ulike().assign(1));
        return new INDArray[] {gradient, message, Nd4j.scalar(moved), decoded};
    }
}

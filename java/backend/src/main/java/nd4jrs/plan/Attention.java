package nd4jrs.plan;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;

/** {@code softmax(scale q k' + mask) v}, as one op that never stores the scores. The mask is optional. */
final class Attention implements Region.Fused {
    /** The fused kernel keeps a head in registers. */
    static final int MAX_HEAD_SIZE = 128;
    /** Tokens before heads in memory, so that joining the heads is a view. */
    private static final int[] BY_TOKEN = {0, 2, 1, 3};

    private final Value queries;
    private final Value values;
    private final Value mask;
    private final double scale;
    private final boolean areKeysTransposed;
    private Value keys;
    private Value output;
    private Value statistics;

    /** Each of the three is {@code [..., tokens, size]}, except that transposed keys have those two swapped. */
    Attention(Value queries, Value keys, boolean areKeysTransposed, Value values, Value mask, double scale) {
        this.queries = queries;
        this.keys = keys;
        this.areKeysTransposed = areKeysTransposed;
        this.values = values;
        this.mask = mask;
        this.scale = scale;
    }

    static boolean fuse(Patterns patterns, Value output) {
        return fuse(patterns, output, 0) || fuse(patterns, output, 1);
    }

    /** If the softmax is of a sum, the scores are the operand of this index, and the mask is the other. */
    private static boolean fuse(Patterns patterns, Value output, int scoresAt) {
        Region region = new Region(output);
        Node last = region.take(output, "matmul");
        Node softmax = isPlain(last) && last.intOr(1, 0) == 0 && last.floatOr(0, 1) == 1
                ? region.take(last.inputs[0], "softmax") : null;
        if (softmax == null || softmax.intOr(0, -1) != -1 && softmax.ints[0] != softmax.inputs[0].rank() - 1) {
            return false;
        }
        Node sum = region.take(softmax.inputs[0], "add");
        if (sum == null ? scoresAt == 1 : sum.inputs.length != 2) {
            return false;
        }
        Value mask = sum == null ? null : sum.inputs[1 - scoresAt];
        Term scores = new Term(region, sum == null ? softmax.inputs[0] : sum.inputs[scoresAt], value -> false);
        Node first = scores.factors.size() == 1 ? region.take(scores.factors.get(0), "matmul") : null;
        if (!isPlain(first) || !first.outputs[0].isLike(softmax.outputs[0])) {
            return false;
        }
        Value[] inputs = {first.inputs[0], first.inputs[1], last.inputs[1], mask};
        Attention attention = new Attention(inputs[0], inputs[1], first.intOr(1, 0) == 0, inputs[2], mask,
                scores.coefficient * first.floatOr(0, 1));
        return attention.isSupported() && patterns.replace(region, attention, withoutNulls(inputs));
    }

    /** Whether it is a product in which at most the second factor is transposed. */
    private static boolean isPlain(Node product) {
        return product != null && product.inputs.length == 2 && product.intOr(0, 0) == 0 && product.intOr(2, 0) == 0;
    }

    private boolean isSupported() {
        int rank = queries.rank();
        return rank >= 2 && rank <= 4 && Double.isFinite(scale)
                && Stream.of(keys, values).allMatch(other -> other.rank() == rank
                        && Arrays.equals(Builder.batchShape(other), Builder.batchShape(queries)))
                && Math.max(queries.size(-1), values.size(-1)) <= MAX_HEAD_SIZE;
    }

    @Override
    public Value forward(Builder builder) {
        keys = areKeysTransposed ? builder.transpose(keys) : keys;
        output = byToken(queries.type, withLastSize(values.size(-1)));
        statistics = new Value(queries.type == DataType.DOUBLE ? DataType.DOUBLE : DataType.FLOAT, withLastSize(2));
        return builder.node("rs_attention", withoutNulls(queries, keys, values, mask)).floats(scale)
                .produces(output, statistics);
    }

    @Override
    public Value[] backward(Builder builder, Value gradient) {
        Value[] gradients = Stream.of(queries, keys, values).map(x -> byToken(x.type, x.shape)).toArray(Value[]::new);
        builder.node("rs_attention_bp", withoutNulls(queries, keys, values, output, statistics, gradient, mask))
                .floats(scale).produces(gradients);
        Value ofKeys = areKeysTransposed ? builder.transpose(gradients[1]) : gradients[1];
        return new Value[] {gradients[0], ofKeys, gradients[2], null};
    }

    private long[] withLastSize(long size) {
        long[] shape = queries.shape.clone();
        shape[shape.length - 1] = size;
        return shape;
    }

    private static Value byToken(DataType type, long[] shape) {
        Value value = new Value(type, shape);
        value.layout = shape.length == BY_TOKEN.length ? BY_TOKEN : null;
        return value;
    }

    private static Value[] withoutNulls(Value... values) {
        return Stream.of(values).filter(Objects::nonNull).toArray(Value[]::new);
    }
}

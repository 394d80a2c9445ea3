package nd4jrs.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * ND4J's {@code multi_head_dot_product_attention} as its steps, so that its gradient need not repeat them.
 *
 * <p>The operands are queries, keys and values as {@code [batch, features, time]}, a {@code [heads, size, features]}
 * projection for each, the output's projection, and perhaps a {@code [batch, time]} mask of ones and zeros.
 */
final class MultiHeadAttention {
    private static final int REQUIRED = 7;
    private static final double MASK_PENALTY = 1e9;

    final Value output;

    private final List<Value> operands;
    /** The three sequences, with a row for each token. */
    private final Value[] tokens = new Value[3];
    private final Attention attention;
    private final Value joined;

    MultiHeadAttention(Builder builder, List<Value> operands, boolean isScaled) {
        this.operands = operands;
        Value[] projected = new Value[3];
        for (int i = 0; i < 3; i++) {
            int same = operands.indexOf(operands.get(i));
            tokens[i] = same < i ? tokens[same] : builder.rows(builder.transpose(operands.get(i)));
            Value product = builder.matmul(tokens[i], builder.transpose(builder.rows(operands.get(i + 3))), 1);
            projected[i] = splitHeads(builder, product, operands.get(i), operands.get(i + 3));
        }
        double scale = isScaled ? 1 / Math.sqrt(projected[0].size(-1)) : 1;
        attention = new Attention(projected[0], projected[1], false, projected[2], penalties(builder), scale);
        joined = joinHeads(builder, attention.forward(builder));
        output = asSequence(builder, builder.matmul(joined, operands.get(6), 1), operands.get(0));
    }

    /** The operands of the op or of its gradient, or null if the op is better left as it is. */
    static List<Value> operandsOf(Node node, boolean isBackward) {
        List<Value> operands = new ArrayList<>(Arrays.asList(node.inputs));
        if (isBackward) {
            operands.remove(REQUIRED);
        }
        operands.removeIf(operand -> operand.array != null && operand.array.isEmpty());
        DataType type = node.outputs[0].type;
        // The mask's penalty is beyond the range of HALF.
        boolean fits = node.outputs.length == (isBackward ? REQUIRED : 1) && node.hasOneRealType()
                && (operands.size() == REQUIRED || operands.size() == REQUIRED + 1 && type.width() >= Float.BYTES)
                && Math.max(operands.get(3).size(1), operands.get(5).size(1)) <= Attention.MAX_HEAD_SIZE;
        return fits ? operands : null;
    }

    /** Of the seven operands, in their order. */
    Value[] gradients(Builder builder, Value ofOutput) {
        Value[] gradients = new Value[REQUIRED];
        Value ofRows = builder.rows(builder.transpose(ofOutput));
        gradients[6] = builder.matmul(builder.transpose(joined), ofRows, 1);
        Value ofJoined = builder.matmul(ofRows, builder.transpose(operands.get(6)), 1);
        Value[] ofHeads = attention.backward(builder, splitHeads(builder, ofJoined, operands.get(0), operands.get(5)));
        for (int i = 0; i < 3; i++) {
            Value ofProjected = joinHeads(builder, ofHeads[i]);
            Value ofTokens = builder.matmul(ofProjected, builder.rows(operands.get(i + 3)), 1);
            gradients[i] = asSequence(builder, ofTokens, operands.get(i));
            gradients[i + 3] = builder.matmul(builder.transpose(ofProjected), tokens[i], 1);
        }
        return gradients;
    }

    private Value penalties(Builder builder) {
        if (operands.size() == REQUIRED) {
            return null;
        }
        Value keys = operands.get(1);
        Value mask = builder.reshape(operands.get(REQUIRED), keys.size(0), 1, 1, keys.size(2));
        Value hidden = builder.zip("subtract", mask, Builder.number(mask.type, 1));
        return builder.zip("multiply", hidden, Builder.number(mask.type, MASK_PENALTY));
    }

    private static Value splitHeads(Builder builder, Value rows, Value sequence, Value projection) {
        Value byToken =
                builder.reshape(rows, sequence.size(0), sequence.size(2), projection.size(0), projection.size(1));
        return builder.permute(byToken, 0, 2, 1, 3);
    }

    private static Value joinHeads(Builder builder, Value byHead) {
        return builder.reshape(builder.permute(byHead, 0, 2, 1, 3),
                byHead.size(0) * byHead.size(2), byHead.size(1) * byHead.size(3));
    }

    private static Value asSequence(Builder builder, Value rows, Value model) {
        return builder.transpose(builder.reshape(rows, model.size(0), model.size(2), rows.size(1)));
    }
}

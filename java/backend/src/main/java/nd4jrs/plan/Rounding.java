package nd4jrs.plan;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * Under {@code bf16}, stores in BFLOAT16 what flows between products, so that no kernel runs just to round it.
 *
 * <p>A value is stored so if its producer can write that type and all its readers can take it. A layer norm writes both
 * forms, since a residual sum reads its result too. So those sums, and every output of the plan, keep float32.
 */
final class Rounding {
    /** Rounding less than this saves nothing. */
    private static final long MIN_LENGTH = 4096;
    /** Tensor cores take rows that are aligned to 16 bytes. */
    private static final long ROW_MULTIPLE = 8;
    /** With fewer, attention stores its scores, in the type of its operands. */
    private static final long MIN_TOKENS = 16;

    private final Readers readers;

    private Rounding(Readers readers) {
        this.readers = readers;
    }

    /** Returns the bytes of the rounded copies of weights, which a recording keeps. */
    static long apply(List<Value> outputs) {
        Rounding rounding = new Rounding(new Readers(outputs));
        Set<Value> weights = new HashSet<>();
        for (Node node : rounding.readers.nodes) {
            for (int i = 0, count = node.outputs.length; i < count; i++) {
                rounding.round(node, i);
            }
            for (int i = 0; multiplies(node) && i < 2; i++) {
                weights.add(withoutViews(node.inputs[i]));
            }
        }
        return weights.stream().filter(value -> value.array != null).mapToLong(value -> value.bytes() / 2).sum();
    }

    private void round(Node node, int index) {
        Value value = node.outputs[index];
        if (node.op != null || value.producer != node || value.type != DataType.FLOAT || value.length() < MIN_LENGTH
                || value.size(-1) % ROW_MULTIPLE != 0) {
            return;
        }
        Value copy = new Value(DataType.BFLOAT16, value.shape);
        copy.layout = value.layout;
        if (canWrite(node, index) && !readers.of(value).isEmpty() && isAlwaysTaken(value)) {
            node.outputs[index] = copy;
            copy.producer = node;
            redirect(value, copy);
        } else if (index == 0 && node.name.startsWith("rs_layer_norm") && redirect(value, copy)) {
            node.ints(1, node.intOr(1, 0)).alsoProduces(copy);
        }
    }

    private boolean isAlwaysTaken(Value value) {
        for (Node reader : readers.of(value)) {
            for (int i = 0; i < reader.inputs.length; i++) {
                if (reader.inputs[i] == value
                        && !(reader.isView() ? isAlwaysTaken(reader.outputs[0]) : canTake(reader, i))) {
                    return false;
                }
            }
        }
        return !readers.isOutput(value);
    }

    /** Gives the copy, or the same view of it, to each reader that can take it. Returns whether any can. */
    private boolean redirect(Value value, Value copy) {
        boolean isTaken = false;
        for (Node reader : readers.of(value)) {
            if (reader.isView()) {
                Value view = new Value(copy.type, reader.outputs[0].shape);
                new Builder(reader).node(reader.name, copy).ints(reader.ints).produces(view);
                isTaken |= redirect(reader.outputs[0], view);
            }
            for (int i = 0; i < reader.inputs.length; i++) {
                if (reader.inputs[i] == value && canTake(reader, i)) {
                    reader.inputs[i] = copy;
                    isTaken = true;
                }
            }
        }
        return isTaken;
    }

    private static boolean canWrite(Node node, int output) {
        switch (node.name) {
            case "rs_gelu": case "rs_gelu_bp": return true;
            case "rs_bias_bp": return output == 1;
            case "rs_attention": return output == 0 && isFlash(node);
            case "rs_attention_bp": return isFlash(node);
            default: return multiplies(node);
        }
    }

    private static boolean canTake(Node node, int input) {
        switch (node.name) {
            case "rs_gelu": case "rs_gelu_bp": case "rs_bias_bp": return true;
            // All but the statistics and the mask.
            case "rs_attention": return input < 3 && isFlash(node);
            case "rs_attention_bp": return (input < 4 || input == 5) && isFlash(node);
            default: return input < 2 && multiplies(node);
        }
    }

    private static boolean multiplies(Node node) {
        return node.isProduct() || node.is("rs_linear");
    }

    private static boolean isFlash(Node attention) {
        return Math.min(attention.inputs[0].size(-2), attention.inputs[1].size(-2)) >= MIN_TOKENS;
    }

    private static Value withoutViews(Value value) {
        return value.producer != null && value.producer.isView() ? withoutViews(value.producer.inputs[0]) : value;
    }
}

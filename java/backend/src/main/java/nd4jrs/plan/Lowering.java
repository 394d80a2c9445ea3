package nd4jrs.plan;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ops.DynamicCustomOp;

/**
 * Splits ops into steps that read no more than they need.
 *
 * <p>ND4J's backward ops give the gradients of all their inputs, and take every forward input even for its shape alone.
 * Once they are split, gradients that nobody wants are dropped, and activations die sooner.
 */
final class Lowering {
    /** By the inputs of their ReLUs. */
    private final Map<Value, Value> rectified = new HashMap<>();
    /** By their operands and their scaling. */
    private final Map<List<?>, MultiHeadAttention> attentions = new HashMap<>();

    private Lowering() {}

    static void lower(List<Value> outputs) {
        Lowering lowering = new Lowering();
        for (Node node : Schedule.of(outputs)) {
            if (node.op != null && node.hasOneRealType()) {
                lowering.lower(node, new Builder(node));
            }
        }
    }

    private void lower(Node node, Builder builder) {
        switch (node.name) {
            case "matmul": case "matmul_bp":
                lowerProduct(node, builder);
                break;
            case "add_bp":
                lowerSumGradient(node, builder);
                break;
            case "relu":
                if (node.isRelu()) {
                    rectified.put(node.inputs[0], node.outputs[0]);
                }
                break;
            case "relu_bp":
                lowerReluGradient(node, builder);
                break;
            case "layer_norm": case "layer_norm_bp":
                lowerLayerNorm(node, builder);
                break;
            case "multi_head_dot_product_attention": case "multi_head_dot_product_attention_bp":
                lowerAttention(node, builder);
                break;
            default:
        }
    }

    /** A batch of matrices times one matrix is a single product, with more rows. */
    private static void lowerProduct(Node node, Builder builder) {
        boolean isBackward = node.is("matmul_bp");
        boolean[] transposes = {node.intOr(0, 0) != 0, node.intOr(1, 0) != 0};
        if (node.intOr(2, 0) != 0 || Math.min(node.inputs[0].rank(), node.inputs[1].rank()) < 2) {
            return;
        }
        Value a = transposes[0] ? builder.transpose(node.inputs[0]) : node.inputs[0];
        Value b = transposes[1] ? builder.transpose(node.inputs[1]) : node.inputs[1];
        if (isBackward && (a.size(-1) != b.size(-2) || !node.inputs[2].hasShape(Builder.productShape(a, b)))) {
            return;
        }
        boolean isOneProduct = !transposes[0] && a.rank() > 2 && Views.length(Builder.batchShape(b)) == 1;
        if (isOneProduct) {
            a = builder.rows(a);
            b = builder.rows(b);
        }
        double alpha = node.floatOr(0, 1);
        if (isBackward) {
            Value g = isOneProduct ? builder.rows(node.inputs[2]) : node.inputs[2];
            Value ofA = transposes[0] ? builder.matmul(b, builder.transpose(g), alpha)
                    : builder.matmul(g, builder.transpose(b), alpha);
            Value ofB = transposes[1] ? builder.matmul(builder.transpose(g), a, alpha)
                    : builder.matmul(builder.transpose(a), g, alpha);
            replaceOutputs(node, builder,
                    builder.sumTo(ofA, node.inputs[0].shape), builder.sumTo(ofB, node.inputs[1].shape));
        } else if (isOneProduct || node.outputs[0].rank() == 2) {
            replaceOutputs(node, builder, builder.matmul(a, b, alpha));
        }
    }

    private static void lowerSumGradient(Node node, Builder builder) {
        Value gradient = node.inputs[2];
        if (gradient.hasShape(Builder.broadcast(node.inputs[0].shape, node.inputs[1].shape))) {
            replaceOutputs(node, builder,
                    builder.sumTo(gradient, node.inputs[0].shape), builder.sumTo(gradient, node.inputs[1].shape));
        }
    }

    /** The output has the sign of the input, and the next layer's gradient keeps it alive anyway. */
    private void lowerReluGradient(Node node, Builder builder) {
        Value output = rectified.get(node.inputs[0]);
        if (output != null && node.floatOr(0, 0) == 0) {
            replaceOutputs(node, builder, builder.node("relu_bp", output, node.inputs[1]).produces(output.like()));
        }
    }

    /** Over the last axis it is our own op, which later passes can give more to do. */
    private static void lowerLayerNorm(Node node, Builder builder) {
        int rank = node.inputs[0].rank();
        boolean[] flags = ((DynamicCustomOp) node.op.function).bArgs();
        boolean areChannelsLast = flags.length > 0 && !flags[0] || rank == 2;
        if (areChannelsLast && node.ints.length == 1 && (node.ints[0] == -1 || node.ints[0] == rank - 1)) {
            Value[] results = Arrays.stream(node.outputs).map(Value::like).toArray(Value[]::new);
            builder.node("rs_" + node.name, node.inputs).produces(results);
            replaceOutputs(node, builder, results);
        }
    }

    private void lowerAttention(Node node, Builder builder) {
        boolean isBackward = node.name.endsWith("_bp");
        List<Value> operands = MultiHeadAttention.operandsOf(node, isBackward);
        if (operands == null) {
            return;
        }
        boolean isScaled = node.intOr(0, 0) != 0;
        MultiHeadAttention attention = attentions.computeIfAbsent(Arrays.asList(operands, isScaled),
                key -> new MultiHeadAttention(builder, operands, isScaled));
        replaceOutputs(node, builder,
                isBackward ? attention.gradients(builder, node.inputs[7]) : new Value[] {attention.output});
    }

    /** An output that a pattern has taken over stays with that. */
    private static void replaceOutputs(Node node, Builder builder, Value... replacements) {
        for (int i = 0; i < replacements.length; i++) {
            if (node.outputs[i].producer == node) {
                builder.replace(node.outputs[i], replacements[i]);
            }
        }
    }
}

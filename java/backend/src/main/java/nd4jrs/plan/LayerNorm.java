package nd4jrs.plan;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.nd4j.linalg.factory.Nd4j;

/** {@code (x - mean) / sqrt(variance + epsilon) * gain + bias} along the last axis. Gain and bias are optional. */
final class LayerNorm implements Region.Fused {
    private final Region region;
    private Value x;
    private Value gain;
    private Value bias;
    private double epsilon;
    private Value[] operands;

    private LayerNorm(Value output) {
        region = new Region(output);
    }

    /** Sums and products may have their operands either way round. Each bit of {@code swaps} chooses for one. */
    static boolean fuse(Patterns patterns, Value output) {
        for (int swaps = 0; swaps < 1 << 4 && output.rank() > 0; swaps++) {
            LayerNorm norm = new LayerNorm(output);
            boolean isMatch = norm.matchCentred(output, swaps);
            if (!isMatch) {
                norm = new LayerNorm(output);
                isMatch = norm.matchFolded(output, swaps);
            }
            if (isMatch && norm.x.isLike(output)) {
                Value[] inputs = Stream.of(norm.x, norm.gain, norm.bias).filter(Objects::nonNull).toArray(Value[]::new);
                return patterns.replace(norm.region, norm, inputs);
            }
        }
        return false;
    }

    /** As PyTorch exports it. */
    private boolean matchCentred(Value output, int swaps) {
        Value rest = output;
        Value[] sum = operands(rest, "add", swaps);
        if (sum != null) {
            bias = sum[1];
            rest = sum[0];
        }
        Node product = region.find(rest, "multiply");
        if (product != null && Stream.of(product.inputs).noneMatch(input -> region.find(input, "rsqrt") != null)) {
            Value[] factors = operands(rest, "multiply", swaps >> 1);
            if (factors == null) {
                return false;
            }
            gain = factors[1];
            rest = factors[0];
        }
        Value[] quotient = operands(rest, "divide", 0);
        Value[] parts = quotient != null ? quotient : operands(rest, "multiply", swaps >> 2);
        Value[] difference = parts == null ? null : operands(parts[0], "subtract", 0);
        if (difference == null) {
            return false;
        }
        x = difference[0];
        return isMeanOf(difference[1], x) && matchDeviation(parts[1], quotient != null ? "sqrt" : "rsqrt")
                && isPerFeature(gain) && isPerFeature(bias);
    }

    /** As TensorFlow writes it: {@code x * scale + (bias - mean * scale)}, with the gain in the scale. */
    private boolean matchFolded(Value output, int swaps) {
        Value[] sum = operands(output, "add", swaps);
        Value[] scaled = sum == null ? null : operands(sum[0], "multiply", swaps >> 1);
        Value[] shift = scaled == null ? null : operands(sum[1], "subtract", 0);
        Value[] scaledMean = shift == null ? null : operands(shift[1], "multiply", swaps >> 2);
        Value[] scale = scaledMean == null ? null : operands(scaled[1], "multiply", swaps >> 3);
        if (scale == null || scaledMean[1] != scaled[1]) {
            return false;
        }
        x = scaled[0];
        gain = scale[1];
        bias = shift[0];
        return isMeanOf(scaledMean[0], x) && matchDeviation(scale[0], "rsqrt")
                && isPerFeature(gain) && isPerFeature(bias);
    }

    private boolean matchDeviation(Value deviation, String root) {
        Node node = region.take(deviation, root);
        Node sum = node == null ? null : region.take(node.inputs[0], "add");
        int at = Term.arrayBesideNumber(sum);
        Node variance = at < 0 ? null : region.find(sum.inputs[at], "reduce_mean");
        if (variance == null || !isMeanOf(sum.inputs[at], variance.inputs[0])) {
            return false;
        }
        epsilon = Term.numberBeside(sum, at);
        Value squares = variance.inputs[0];
        Value[] difference = operands(squares, "squaredsubtract", 0);
        if (difference == null) {
            Term square = new Term(region, squares, value -> value != squares);
            boolean isSquare = square.coefficient == 1 && square.isPowerOf(square.factors.get(0), 2);
            difference = isSquare ? operands(square.factors.get(0), "subtract", 0) : null;
        }
        return epsilon >= 0 && difference != null && difference[0] == x && isMeanOf(difference[1], x);
    }

    /** Along the last axis, which it keeps. The shapes alone tell that. */
    private boolean isMeanOf(Value mean, Value of) {
        Node node = region.take(mean, "reduce_mean");
        if (node == null || node.inputs[0] != of || of.rank() == 0 || of.size(-1) == 1) {
            return false;
        }
        long[] shape = of.shape.clone();
        shape[shape.length - 1] = 1;
        return mean.hasShape(shape);
    }

    private boolean isPerFeature(Value values) {
        return values == null || values.rank() > 0 && values.size(-1) == x.size(-1) && values.length() == x.size(-1);
    }

    /** The two inputs of the value's producer, swapped if the lowest bit says so, or null if it is another op. */
    private Value[] operands(Value value, String name, int swap) {
        Node node = region.take(value, name);
        boolean isPair = node != null && node.inputs.length == 2;
        return isPair ? new Value[] {node.inputs[swap & 1], node.inputs[~swap & 1]} : null;
    }

    @Override
    public Value forward(Builder builder) {
        long features = x.size(-1);
        Value scale = gain == null ? Value.of(Nd4j.ones(x.type, features), true) : builder.reshape(gain, features);
        operands = bias == null ? new Value[] {x, scale} : new Value[] {x, scale, builder.reshape(bias, features)};
        return builder.node("rs_layer_norm", operands).floats(epsilon).produces(x.like());
    }

    @Override
    public Value[] backward(Builder builder, Value gradient) {
        Value[] inputs = Arrays.copyOf(operands, operands.length + 1);
        inputs[operands.length] = gradient;
        Value[] gradients = Stream.of(operands).map(Value::like).toArray(Value[]::new);
        builder.node("rs_layer_norm_bp", inputs).floats(epsilon).produces(gradients);
        return gain == null ? new Value[] {gradients[0], gradients[gradients.length - 1]} : gradients;
    }
}

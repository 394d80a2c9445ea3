package nd4jrs.plan;

import java.util.Arrays;
import java.util.HashSet;
import java.util.stream.IntStream;
import org.nd4j.linalg.api.buffer.DataType;

/** {@code x (1 + erf(a x)) / 2}, and the approximation with {@code tanh(a x + b x^3)}. */
final class Gelu implements Region.Fused {
    private static final double[] USUAL_FOR_ERF = {Math.sqrt(0.5)};
    private static final double[] USUAL_FOR_TANH = {Math.sqrt(2 / Math.PI), 0.044715 * Math.sqrt(2 / Math.PI)};

    private final Value x;
    /** Just a for the error function, and otherwise a and b. They are the graph's own, however it rounded them. */
    private final double[] coefficients;

    private Gelu(Value x, double... coefficients) {
        this.x = x;
        this.coefficients = coefficients;
    }

    static boolean fuse(Patterns patterns, Value output) {
        // The first look only finds the factor 1 + f. It may expand x too, if that is a product.
        for (Value gate : new Term(new Region(output), output, value -> false).factors) {
            Region region = new Region(output);
            Gelu gelu = matchGate(region, gate);
            if (gelu != null) {
                Term whole = new Term(region, output, value -> value == gate || value == gelu.x);
                if (whole.coefficient == 0.5 && whole.factors.size() == 2 && gelu.x.isLike(output)
                        && new HashSet<>(whole.factors).containsAll(Arrays.asList(gate, gelu.x))) {
                    return patterns.replace(region, gelu, gelu.x);
                }
            }
        }
        return false;
    }

    /** Whether a fused node has the usual coefficients, as far as its type can tell. */
    static boolean isUsual(Node node) {
        double[] usual = node.floats.length == 1 ? USUAL_FOR_ERF : USUAL_FOR_TANH;
        double rounding = 2 * (node.outputs[0].type == DataType.DOUBLE ? Math.ulp(1.0) : Math.ulp(1f));
        return IntStream.range(0, usual.length).allMatch(i -> Math.abs(node.floats[i] / usual[i] - 1) <= rounding);
    }

    private static Gelu matchGate(Region region, Value gate) {
        Node sum = region.take(gate, "add");
        int at = Term.arrayBesideNumber(sum);
        if (at < 0 || Term.numberBeside(sum, at) != 1) {
            return null;
        }
        Node erf = region.take(sum.inputs[at], "erf");
        Node function = erf != null ? erf : region.take(sum.inputs[at], "tanh");
        if (function == null) {
            return null;
        }
        Value argument = function.inputs[0];
        Term scaled = new Term(region, argument, value -> value != argument);
        if (scaled.factors.size() != 1 || !Double.isFinite(scaled.coefficient)) {
            return null;
        }
        Value inner = scaled.factors.get(0);
        return erf != null ? new Gelu(inner, scaled.coefficient) : matchCubic(region, inner, scaled.coefficient);
    }

    private static Gelu matchCubic(Region region, Value cubic, double scale) {
        Node sum = region.take(cubic, "add");
        for (int at = 0; sum != null && sum.inputs.length == 2 && at < 2; at++) {
            Value x = sum.inputs[at];
            Value other = sum.inputs[1 - at];
            if (new Term(new Region(cubic), other, value -> value == x).isPowerOf(x, 3)) {
                return new Gelu(x, scale, scale * new Term(region, other, value -> value == x).coefficient);
            }
        }
        return null;
    }

    @Override
    public Value forward(Builder builder) {
        return builder.node("rs_gelu", x).floats(coefficients).produces(x.like());
    }

    @Override
    public Value[] backward(Builder builder, Value gradient) {
        return new Value[] {builder.node("rs_gelu_bp", x, gradient).floats(coefficients).produces(x.like())};
    }
}

package nd4jrs.plan;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import nd4jrs.Precision;
import org.junit.jupiter.api.Test;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.InferenceSession;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A transformer's layer in FLOAT, just large enough to be rounded, against the stock session in DOUBLE. */
final class RoundingTest {
    private static final int TOKENS = 64;
    private static final int WIDTH = 64;
    private static final String ROUNDED = " to BFLOAT16";

    private final Layer exact = new Layer(DOUBLE);
    private final Layer layer = new Layer(FLOAT);
    private final Map<String, INDArray> expected =
            new InferenceSession(exact.gradients).output(exact.outputs, Map.of(), null, null, null, null);

    @Test
    void whatFlowsBetweenProductsIsRoundedOnlyWithinTheScope() {
        assertFalse(check(1e-5).stream().anyMatch(op -> op.endsWith(ROUNDED)));
        Precision.Scope scope = Precision.BF16.enter();
        try {
            assumeTrue(Precision.current() == Precision.BF16, "the card has no BFLOAT16");
            List<String> rounded = check(2e-2).stream().filter(op -> op.endsWith(ROUNDED))
                    .map(op -> op.replace(ROUNDED, "")).sorted().collect(Collectors.toList());
            // The products whose results join a residual sum, or are the gradients of weights, are not among them.
            assertEquals(List.of("matmul", "matmul", "rs_attention", "rs_attention_bp", "rs_gelu", "rs_gelu_bp",
                    "rs_layer_norm", "rs_layer_norm_bp", "rs_layer_norm_bp", "rs_linear", "rs_linear", "rs_linear",
                    "rs_linear"), rounded);
        } finally {
            scope.close();
        }
    }

    /** Returns the plan's ops. Errors are relative, in the 2-norm. */
    private List<String> check(double limit) {
        Map<String, INDArray> actual = layer.gradients.output(Map.of(), layer.outputs);
        for (String name : layer.outputs) {
            assertEquals(FLOAT, actual.get(name).dataType());
            double error = expected.get(name).distance2(actual.get(name).castTo(DOUBLE))
                    / expected.get(name).norm2Number().doubleValue();
            assertTrue(error < limit, name + " is off by " + error);
        }
        return Stock.opsOf(layer.gradients, Map.of(), layer.outputs);
    }

    private static final class Layer {
        final SameDiff gradients;
        final List<String> outputs;

        private final SameDiff sd = SameDiff.create();
        private final Random random = new Random(1);
        private final List<SDVariable> variables = new ArrayList<>();
        private final DataType type;

        Layer(DataType type) {
            this.type = type;
            SDVariable x = variable(1, TOKENS, WIDTH);
            SDVariable queries = byHead(dense(x));
            // A bias of the keys would have no gradient.
            SDVariable keys = byHead(x.mmul(variable(0.1, WIDTH, WIDTH)).add(sd.constant(uniform(0.1, WIDTH))));
            SDVariable attended = Spellings.attention(queries, keys, byHead(dense(x)));
            x = normalised(x.add(dense(attended.permute(0, 2, 1, 3).reshape(TOKENS, WIDTH))));
            x = normalised(x.add(dense(Spellings.gelu(dense(x)))));
            sd.setLossVariables(x.mul(sd.constant(uniform(1, TOKENS, WIDTH))).sum());
            sd.createGradFunction();
            gradients = sd.getFunction("grad");
            outputs = Stream.concat(Stream.of(x), variables.stream().map(variable -> sd.grad(variable.name())))
                    .map(SDVariable::name).collect(Collectors.toList());
        }

        private SDVariable dense(SDVariable x) {
            return x.mmul(variable(0.1, WIDTH, WIDTH)).add(variable(0.1, WIDTH));
        }

        private SDVariable byHead(SDVariable x) {
            return x.reshape(2, TOKENS / 2, 2, WIDTH / 2).permute(0, 2, 1, 3);
        }

        private SDVariable normalised(SDVariable x) {
            return sd.nn.layerNorm(x, variable(1, WIDTH), variable(1, WIDTH), false, 1);
        }

        private SDVariable variable(double size, long... shape) {
            variables.add(sd.var(uniform(size, shape)));
            return variables.get(variables.size() - 1);
        }

        private INDArray uniform(double size, long... shape) {
            double[] elements = random.doubles(Views.length(shape), -size, size).toArray();
            return Nd4j.createFromArray(elements).reshape(shape).castTo(type);
        }
    }
}

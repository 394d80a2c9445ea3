package nd4jrs.plan;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ops.impl.controlflow.compat.StopGradient;
import org.nd4j.linalg.factory.Nd4j;

/** Each rewrite is made where it should be and nowhere else, and gives the stock session's outputs and gradients. */
final class RewritesTest {
    private final SameDiff sd = SameDiff.create();
    private final List<SDVariable> variables = new ArrayList<>();

    @Test
    void layerNormsAreOneOpEachWay() {
        SDVariable x = Spellings.layerNorm(variable(2, 3, 6), variable(6), variable(6));
        x = Spellings.swappedLayerNorm(x, variable(1, 1, 6), variable(6));
        x = Spellings.standardised(Spellings.tensorFlowLayerNorm(x, variable(6), variable(1, 6)));
        assertEquals(Collections.nCopies(4, "rs_layer_norm"), forward(x));
        List<String> ops = backward(x);
        assertEquals(4, Collections.frequency(ops, "rs_layer_norm_bp"));
        assertFalse(ops.contains("reduce_mean"), ops::toString);
    }

    @Test
    void gelusAreOneOpEachWay() {
        SDVariable x = Spellings.tanhGelu(Spellings.onnxGelu(Spellings.gelu(variable(3, 5).mul(variable(5)))));
        assertEquals(List.of("multiply", "rs_gelu", "rs_gelu", "rs_gelu"), forward(x));
        List<String> ops = backward(x);
        assertEquals(3, Collections.frequency(ops, "rs_gelu_bp"));
        assertFalse(ops.contains("erf") || ops.contains("tanh"), ops::toString);
    }

    @Test
    void attentionIsOneOpEachWayAndJoiningItsHeadsIsFree() {
        SDVariable mask = sd.constant(Stock.uniform(2, 1, 1, 5));
        SDVariable x = Spellings.onnxAttention(variable(2, 3, 2, 4), variable(2, 5, 2, 4), variable(2, 5, 2, 6), mask)
                .reshape(6, 12);
        assertEquals(List.of("rs_attention"), forward(x));
        List<String> ops = backward(x);
        assertTrue(ops.contains("rs_attention_bp") && !ops.contains("softmax"), ops::toString);
    }

    @Test
    void anInputsOtherUsesKeepTheirGradients() {
        SDVariable x = variable(2, 3, 4);
        SDVariable normalised = Spellings.standardised(x).add(x).mul(Spellings.gelu(x));
        List<String> ops = backward(Spellings.attention(x, x, normalised).add(x));
        assertTrue(ops.containsAll(List.of("rs_attention_bp", "rs_gelu_bp", "rs_layer_norm_bp")), ops::toString);
    }

    @Test
    void aTrainedMaskGetsItsGradient() {
        backward(Spellings.onnxAttention(variable(1, 3, 2, 4), variable(1, 3, 2, 4), variable(1, 3, 2, 4),
                variable(2, 3, 3)));
    }

    @Test
    void aPatternWhoseInsideIsUsedElsewhereStays() {
        SDVariable weights = Spellings.attentionWeights(variable(2, 3, 4), variable(2, 3, 4));
        SDVariable x = weights.mmul(variable(2, 3, 3)).add(weights).add(weights.mmul(weights));
        assertFalse(forward(x).contains("rs_attention"));
        assertFalse(backward(x).contains("rs_attention"));
    }

    @Test
    void aStoppedGradientStaysStopped() {
        SDVariable weights = Spellings.attentionWeights(variable(3, 4), variable(3, 4));
        SDVariable x = new StopGradient(sd, weights).outputVariable().mmul(variable(3, 2));
        assertEquals(List.of("rs_attention"), forward(x));
        assertFalse(backward(x).contains("rs_attention_bp"));
    }

    @Test
    void nearMissesAreNotTakenForPatterns() {
        SDVariable x = variable(4, 4);
        SDVariable centred = x.sub(x.mean(true, 0));
        SDVariable byColumn = centred.div(sd.math.sqrt(centred.mul(centred).mean(true, 0).add(0.1)));
        SDVariable uncentred = x.sub(x.mean(true, 1)).div(sd.math.sqrt(x.mul(x).mean(true, 1).add(0.1)));
        SDVariable gated = variable(4, 4).mul(0.5).mul(sd.math.erf(x.div(1.4)).add(1));
        SDVariable acrossQueries = sd.nn.softmax(x.mmul(x), 0).mmul(x);
        List<String> ops = forward(byColumn.add(uncentred).add(gated).add(acrossQueries));
        assertTrue(Collections.disjoint(ops, List.of("rs_layer_norm", "rs_gelu", "rs_attention")), ops::toString);
    }

    @Test
    void multiHeadAttentionRunsForwardOnce() {
        SDVariable mask = sd.constant(Nd4j.createFromArray(new double[][] {{1, 1, 0, 1, 0}, {0, 1, 1, 1, 1}}));
        SDVariable x = variable(2, 4, 3);
        SDVariable memory = variable(2, 6, 5);
        x = sd.nn.multiHeadDotProductAttention(x, memory, memory, variable(2, 3, 4), variable(2, 3, 6),
                variable(2, 3, 6), variable(6, 4), mask, true);
        x = sd.nn.multiHeadDotProductAttention(x, x, x, variable(2, 2, 4), variable(2, 2, 4), variable(2, 2, 4),
                variable(4, 7), null, false);
        forward(x);
        List<String> ops = backward(x);
        assertEquals(2, Collections.frequency(ops, "rs_attention"));
        assertEquals(2, Collections.frequency(ops, "rs_attention_bp"));
    }

    @Test
    void denseLayersOfOneInputAreOneProduct() {
        SDVariable x = variable(2, 3, 4);
        SDVariable weights = variable(4, 2);
        SDVariable[] layers = {x.mmul(weights).add(variable(2)), variable(1, 2).add(x.mmul(variable(1, 4, 2))),
            x.mmul(variable(4, 5)).add(variable(5))};
        SDVariable attended = Spellings.attention(layers[0], layers[1], layers[2]);
        for (int call = 0; call < 6; call++) {
            assertEquals(List.of("concat", "concat", "rs_linear", "rs_attention"), forward(attended));
            Stock.assertPlanned(sd, Map.of(), layers[2].name(), layers[1].name());
            if (call == 4) {
                weights.getArr().muli(2);
            }
        }
        assertFalse(backward(attended).contains("concat"));
    }

    @Test
    void aProductTakesItsBiasItsActivationAndItsResidual() {
        SDVariable x = variable(2, 3, 4);
        SDVariable hidden = sd.nn.relu(x.mmul(variable(4, 6)).add(variable(6)), 0);
        x = sd.nn.layerNorm(x.add(variable(1, 1, 4).add(hidden.mmul(variable(6, 4)))), variable(4), false, 2);
        x = Spellings.tanhGelu(Spellings.gelu(x.mmul(variable(4, 4)).add(variable(4))).mmul(variable(4, 4))).add(x);
        assertEquals(List.of("rs_linear", "rs_linear", "rs_layer_norm", "rs_linear", "rs_linear"), forward(x));
        List<String> ops = backward(x);
        // The ReLU's gradient and the layer norm's sum the gradients of the first two biases.
        assertEquals(2, Collections.frequency(ops, "rs_bias_bp"), ops::toString);
        assertFalse(ops.contains("relu_bp"), ops::toString);
    }

    @Test
    void whatIsNoEpilogueStaysOutOfTheProduct() {
        SDVariable x = variable(4, 4);
        SDVariable shared = x.mmul(variable(4, 4));
        SDVariable[] terms = {shared.add(variable(4)), sd.nn.relu(shared, 0),
            x.mmul(variable(4, 4)).add(variable(4, 1)), sd.nn.relu(x.mmul(variable(4, 4)), 0.5),
            x.mmul(variable(4, 2)).reshape(2, 4).add(variable(4)).sum(), Spellings.onnxGelu(x.mmul(variable(4, 4)))};
        SDVariable product = Stream.of(terms).reduce(SDVariable::mul).get();
        assertFalse(forward(product).contains("rs_linear"));
    }

    @Test
    void sumsOfProductsAreAChainEvenThroughPermutes() {
        SDVariable x = variable(2, 3, 4);
        SDVariable sum = Stream.generate(() -> variable(2, 3, 5).mmul(variable(5, 4)).permute(0, 2, 1)).limit(3)
                .reduce(SDVariable::add).get().permute(0, 2, 1).add(x);
        assertEquals(Collections.nCopies(3, "rs_linear"), forward(sum));
        backward(sum.permute(1, 2, 0).permute(1, 2, 0).add(x.permute(2, 0, 1)));
    }

    @Test
    void gradientsThatNobodyWantsAreNotComputed() {
        SDVariable hidden = sd.nn.relu(sd.constant(Stock.uniform(2, 3, 4)).mmul(variable(4, 5)).add(variable(5)), 0);
        List<String> ops = backward(hidden.mmul(variable(1, 5, 2)));
        assertEquals(5, ops.stream().filter(List.of("matmul", "rs_linear")::contains).count(), ops::toString);
    }

    @Test
    void productsHaveTheirGradientsWhateverIsTransposedOrBroadcast() {
        SDVariable x = sd.mmul(variable(2, 4, 3), variable(5, 4), true, true, false);
        x = sd.mmul(x, variable(4, 5), false, true, false);
        x = sd.mmul(variable(3, 2), x, true, false, false);
        x = sd.mmul(x, variable(2, 4, 3), false, false, true);
        backward(x.mmul(variable(2)).add(variable(2, 1)));
    }

    private SDVariable variable(long... shape) {
        variables.add(sd.var(Stock.uniform(shape)));
        return variables.get(variables.size() - 1);
    }

    private List<String> forward(SDVariable output) {
        return Stock.assertPlanned(sd, Map.of(), output.name());
    }

    private List<String> backward(SDVariable output) {
        SDVariable loss = sd.math.sin(output.mul(sd.constant(Stock.uniform(output.eval().shape())))).sum();
        sd.setLossVariables(loss);
        sd.createGradFunction();
        Stream<String> gradients = variables.stream().map(variable -> sd.grad(variable.name()).name());
        return Stock.assertPlanned(sd.getFunction("grad"), Map.of(),
                Stream.concat(Stream.of(loss.name()), gradients).toArray(String[]::new));
    }
}

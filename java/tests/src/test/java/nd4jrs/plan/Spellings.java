package nd4jrs.plan;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ops.impl.transforms.pairwise.arithmetic.SquaredDifferenceOp;
import org.nd4j.linalg.factory.Nd4j;

/** Functions in primitive ops, as programs and importers write them. They run on either backend. */
public final class Spellings {
    /** Large enough to show if it is lost. */
    private static final double EPSILON = 0.01;

    private Spellings() {}

    public static SDVariable standardised(SDVariable x) {
        SDVariable centred = x.sub(x.mean(true, -1));
        return centred.div(x.getSameDiff().math.sqrt(centred.mul(centred).mean(true, -1).add(EPSILON)));
    }

    public static SDVariable layerNorm(SDVariable x, SDVariable gain, SDVariable bias) {
        return standardised(x).mul(gain).add(bias);
    }

    /** With a power, constants for numbers, and each pair of operands the other way round. */
    public static SDVariable swappedLayerNorm(SDVariable x, SDVariable gain, SDVariable bias) {
        SameDiff sd = x.getSameDiff();
        SDVariable mean = x.mean(true, -1);
        SDVariable variance = sd.math.pow(x.sub(mean), 2).mean(true, -1);
        return bias.add(gain.mul(sd.math.rsqrt(number(x, EPSILON).add(variance)).mul(x.sub(mean))));
    }

    public static SDVariable tensorFlowLayerNorm(SDVariable x, SDVariable gain, SDVariable bias) {
        SameDiff sd = x.getSameDiff();
        SDVariable mean = x.mean(true, -1);
        SDVariable variance = new SquaredDifferenceOp(sd, x, mean).outputVariable().mean(true, -1);
        SDVariable scale = sd.math.rsqrt(variance.add(number(x, EPSILON))).mul(gain);
        return x.mul(scale).add(bias.sub(mean.mul(scale)));
    }

    public static SDVariable gelu(SDVariable x) {
        return x.mul(0.5).mul(x.getSameDiff().math.erf(x.div(Math.sqrt(2))).add(1));
    }

    public static SDVariable onnxGelu(SDVariable x) {
        return x.mul(x.getSameDiff().math.erf(x.div(number(x, 1.4142135))).add(number(x, 1))).mul(number(x, 0.5));
    }

    public static SDVariable tanhGelu(SDVariable x) {
        SameDiff sd = x.getSameDiff();
        SDVariable cubic = x.add(sd.math.pow(x, 3).mul(0.044715));
        return x.mul(sd.math.tanh(cubic.mul(Math.sqrt(2 / Math.PI))).add(1).mul(0.5));
    }

    public static SDVariable attentionWeights(SDVariable queries, SDVariable keys) {
        SameDiff sd = queries.getSameDiff();
        return sd.nn.softmax(sd.mmul(queries, keys, false, true, false).mul(0.4), -1);
    }

    public static SDVariable attention(SDVariable queries, SDVariable keys, SDVariable values) {
        return attentionWeights(queries, keys).mmul(values);
    }

    /** The three are {@code [batch, tokens, heads, size]}, and the mask is added to the scores. */
    public static SDVariable onnxAttention(SDVariable queries, SDVariable keys, SDVariable values, SDVariable mask) {
        SDVariable scores = queries.permute(0, 2, 1, 3).mmul(keys.permute(0, 2, 3, 1)).div(number(queries, 2));
        SDVariable weights = queries.getSameDiff().nn.softmax(scores.add(mask), 3);
        return weights.mmul(values.permute(0, 2, 1, 3)).permute(0, 2, 1, 3);
    }

    private static SDVariable number(SDVariable like, double value) {
        return like.getSameDiff().constant(Nd4j.scalar(like.dataType(), value));
    }
}

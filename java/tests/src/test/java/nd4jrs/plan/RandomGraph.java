package nd4jrs.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A graph of the pieces that plans rewrite, wired at random, so that a value inside one may be used by others too.
 * Every value is {@code [batch, side, side]}, which lets any piece follow any other.
 */
final class RandomGraph {
    private static final int STEPS = 10;

    final SameDiff sd = SameDiff.create();
    /** The last value, and a few of the others. */
    final List<String> outputs = new ArrayList<>();

    private final Random random;
    private final DataType type;
    private final long batch;
    private final long side;
    private final List<SDVariable> values = new ArrayList<>();

    RandomGraph(long seed, DataType type, long batch, long side) {
        // The first draws of neighbouring seeds are alike.
        random = new Random(new Random(seed).nextLong());
        this.type = type;
        this.batch = batch;
        this.side = side;
        keep(sd.placeHolder("x", type, batch, side, side).add(parameter(side)));
        for (int step = 0; step < STEPS; step++) {
            keep(piece(operand()));
        }
        outputs.add(values.get(values.size() - 1).name());
        random.ints(random.nextInt(3), 0, values.size()).forEach(index -> outputs.add(values.get(index).name()));
    }

    Map<String, INDArray> input() {
        return Map.of("x", uniform(1, batch, side, side));
    }

    /** Makes the function "grad" for a loss of the outputs, and returns the names of the gradients in it. */
    List<String> differentiate() {
        SDVariable loss = outputs.stream().map(sd::getVariable)
                .map(output -> output.mul(sd.constant(uniform(1, batch, side, side))).sum())
                .reduce(SDVariable::add).get();
        sd.setLossVariables(loss);
        sd.createGradFunction();
        return sd.getFunction("grad").getVariables().values().stream()
                .filter(entry -> entry.getName().startsWith("parameter") && entry.getGradient() != null
                        && sd.hasVariable(entry.getName()))
                .map(entry -> entry.getGradient().name()).collect(Collectors.toList());
    }

    private SDVariable piece(SDVariable x) {
        switch (random.nextInt(14)) {
            case 0: case 1: case 2: return layer(x);
            case 3: return activation(x);
            case 4: return biased(x);
            case 5: case 6: return sum(x, any());
            case 7: return x.permute(0, 2, 1);
            case 8: case 9: return normalised(x);
            case 10: return attention(x);
            case 11: return sd.mmul(x, any(), random.nextBoolean(), random.nextBoolean(), false).div(side);
            case 12: return sum(layer(x), layer(random.nextBoolean() ? x : any()));
            default: return random.nextBoolean() ? sd.identity(x) : x.mul(sd.math.tanh(any()));
        }
    }

    private SDVariable layer(SDVariable x) {
        SDVariable weights = weights(side, side);
        SDVariable y = random.nextBoolean() ? sd.mmul(x, weights, false, random.nextInt(4) == 0, false)
                : x.reshape(batch * side, side).mmul(weights).reshape(batch, side, side);
        y = random.nextInt(4) == 0 ? y : biased(keep(y));
        return random.nextBoolean() ? y : activation(keep(y));
    }

    /** Some of these are not along the last axis. */
    private SDVariable biased(SDVariable x) {
        long[][] shapes = {{side}, {side}, {1, side}, {1, 1, side}, {side, 1}, {1}, {side, side}};
        return sum(x, parameter(shapes[random.nextInt(shapes.length)]));
    }

    private SDVariable activation(SDVariable x) {
        switch (random.nextInt(5)) {
            case 0: return Spellings.gelu(x);
            case 1: return Spellings.onnxGelu(x);
            case 2: return Spellings.tanhGelu(x);
            default: return sd.nn.relu(x, 0);
        }
    }

    private SDVariable normalised(SDVariable x) {
        switch (random.nextInt(5)) {
            case 0: return Spellings.layerNorm(x, parameter(side), parameter(side));
            case 1: return Spellings.swappedLayerNorm(x, parameter(side), parameter(side));
            case 2: return Spellings.tensorFlowLayerNorm(x, parameter(side), parameter(side));
            case 3: return sd.nn.layerNorm(x, parameter(side), parameter(side), false, 2);
            default: return Spellings.standardised(x);
        }
    }

    private SDVariable attention(SDVariable x) {
        if (random.nextBoolean()) {
            return keep(Spellings.attentionWeights(layer(x).div(Math.sqrt(side)), layer(x))).mmul(any());
        }
        long[] projection = {2, side / 2, side};
        return sd.nn.multiHeadDotProductAttention(x, any(), x, weights(projection), weights(projection),
                weights(projection), weights(side, side), null, true);
    }

    private SDVariable sum(SDVariable x, SDVariable y) {
        return random.nextBoolean() ? x.add(y) : y.add(x);
    }

    private SDVariable operand() {
        return random.nextInt(5) == 0 ? any() : values.get(values.size() - 1);
    }

    private SDVariable any() {
        return values.get(random.nextInt(values.size()));
    }

    private SDVariable keep(SDVariable value) {
        values.add(value);
        return value;
    }

    private SDVariable parameter(long... shape) {
        return sd.var(name(), uniform(1, shape));
    }

    private SDVariable weights(long... shape) {
        return sd.var(name(), uniform(Math.sqrt(3.0 / side), shape));
    }

    private String name() {
        return "parameter" + sd.variables().size();
    }

    private INDArray uniform(double bound, long... shape) {
        double[] elements = random.doubles(Views.length(shape), -bound, bound).toArray();
        return Nd4j.createFromArray(elements).reshape(shape).castTo(type);
    }
}

package nd4jrs.gradients;

import static nd4jrs.gradients.Node.apply;
import static nd4jrs.gradients.Node.sumToShapeOf;
import static nd4jrs.gradients.Node.zerosLike;

import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.commons.lang3.ArrayUtils;
import org.nd4j.autodiff.samediff.SDVariable;

/** The longer {@link GradientRules}. In each, g holds the gradients of the op's outputs. */
final class Formulas {
    private Formulas() {}

    static SDVariable[] list(SDVariable... gradients) {
        return gradients;
    }

    /** A backward op that takes the op's arguments, its inputs, and then the gradients of its outputs. */
    static SDVariable[] backward(String name, Node op, SDVariable[] g) {
        return new Node(name, ArrayUtils.addAll(op.args(), g)).argumentsOf(op).outputsLike(op.args());
    }

    /** If the first boolean argument is set, the axis is the last input, of the backward op too. */
    static SDVariable[] concat(Node op, SDVariable[] g) {
        SDVariable[] inputs = op.args();
        int parts = op.numBArguments() > 0 && op.bArgs()[0] ? inputs.length - 1 : inputs.length;
        return new Node("concat_bp", ArrayUtils.insert(parts, inputs, g)).argumentsOf(op)
                .outputsLike(Arrays.copyOf(inputs, parts));
    }

    /** The axis is an integer input before or after the array, unless it is the second integer argument. */
    static SDVariable[] split(Node op, SDVariable[] g) {
        SDVariable[] inputs = op.args();
        int array = inputs[0].dataType().isFPType() ? 0 : 1;
        SDVariable[] gradients = new SDVariable[inputs.length];
        if (inputs.length == 1 || op.numIArguments() > 1) {
            gradients[array] = new Node("concat", g).ints(op.numIArguments() > 1 ? op.iArgs()[1] : 0).output();
        } else {
            gradients[array] = new Node("concat", ArrayUtils.add(g, inputs[1 - array])).flags(true).output();
        }
        return gradients;
    }

    /** The order of the axes is the second input, or the integer arguments. With neither, they are reversed. */
    static SDVariable[] permute(Node op, SDVariable[] g) {
        if (op.args().length > 1) {
            return list(apply("transpose", g[0], apply("invert_permutation", op.arg(1))));
        }
        long[] order = op.iArgs();
        long[] inverse = new long[order.length];
        for (int axis = 0; axis < order.length; axis++) {
            inverse[Math.floorMod((int) order[axis], order.length)] = axis;
        }
        return list(new Node("transpose", g[0]).ints(inverse).output());
    }

    /** The gradient that the backward op gives for axes that are an input is of no use. */
    static SDVariable[] scan(Node op, SDVariable[] g) {
        return list(backward(op.opName() + "_bp", op, g)[0]);
    }

    static SDVariable[] sparseCrossEntropy(Node op, SDVariable[] g) {
        return list(null, new Node(op.opName() + "_grad", op.arg(0), op.arg(1), g[0]).output(op.arg(1).dataType()));
    }

    /** Rows of an embedding table take the short way, whose cost is that of the rows picked. */
    static SDVariable[] gather(Node op, SDVariable[] g) {
        if (!picksRows(op)) {
            return Rearrangement.OF_FIRST_INPUT.gradients(op, g);
        }
        return list(apply("scatter_add", zerosLike(op.arg(0)), op.arg(1), g[0]));
    }

    /** The axis is the third input, or else the first integer argument. */
    private static boolean picksRows(Node gather) {
        SDVariable[] inputs = gather.args();
        if (inputs.length > 2) {
            return inputs[2].isConstant() && inputs[2].getArr().getLong(0) == 0;
        }
        return inputs.length == 2 && (gather.numIArguments() == 0 || gather.iArgs()[0] == 0);
    }

    /** An update's gradient has the others of its row as factors. Zeros cannot be divided out, so are counted. */
    static SDVariable[] scatterMul(Node op, SDVariable[] g) {
        SDVariable rows = op.arg(1);
        SDVariable updates = op.arg(2);
        SDVariable isZero = updates.eq(0).castTo(updates.dataType());
        SDVariable nonZero = updates.add(isZero);
        SDVariable products = apply("scatter_mul", g[0].mul(op.arg(0)), rows, nonZero);
        SDVariable others = apply("gather", products, rows).div(nonZero);
        SDVariable zeros = apply("gather", apply("scatter_add", zerosLike(g[0]), rows, isZero), rows);
        SDVariable byUpdates = others.mul(zeros.eq(isZero).castTo(updates.dataType()));
        return list(apply("scatter_mul", g[0], rows, updates), null, byUpdates);
    }

    static SDVariable[] scatterDiv(Node op, SDVariable[] g) {
        SDVariable byUpdates = apply("gather", g[0].mul(op.outputVariable()), op.arg(1)).div(op.arg(2)).neg();
        return list(apply("scatter_div", g[0], op.arg(1), op.arg(2)), null, byUpdates);
    }

    static SDVariable[] atan2(Node op, SDVariable[] g) {
        SDVariable y = op.arg(0);
        SDVariable x = op.arg(1);
        SDVariable scaled = g[0].div(x.mul(x).add(y.mul(y)));
        return list(sumToShapeOf(y, scaled.mul(x)), sumToShapeOf(x, scaled.mul(y).neg()));
    }

    /**
     * The mean and the variance are inputs like any other, where {@code batchnorm_bp} takes them to be those of x. The
     * first two integer arguments say whether a gain and an offset follow them.
     */
    static SDVariable[] batchNorm(Node op, SDVariable[] g) {
        long[] ints = op.iArgs();
        boolean hasGain = ints[0] == 1;
        long[] axes = Arrays.copyOfRange(ints, 2, ints.length);
        SDVariable variance = op.arg(2);
        SDVariable zeros = zerosLike(variance);
        SDVariable gain = hasGain ? op.arg(3) : apply("ones_as", variance);

        Node byInput = new Node("batchnorm", g[0], zeros, variance, gain).ints(1, 0).ints(axes).floats(op.tArgs());
        SDVariable[] operands = {op.arg(0), op.arg(1), variance, gain, zeros};
        SDVariable[] sums = new Node("batchnorm_bp", ArrayUtils.add(operands, g[0])).ints(1, 1).ints(axes)
                .floats(op.tArgs()).outputsLike(operands);
        SDVariable byGain = sums[3];
        SDVariable byOffset = sums[4];
        SDVariable spread = variance.add(op.tArgs()[0]);
        SDVariable byMean = byOffset.mul(gain).mul(spread.pow(-0.5)).neg();
        SDVariable byVariance = byGain.mul(gain).div(spread).mul(-0.5);
        return list(byInput.output(), byMean, byVariance, hasGain ? byGain : byOffset, byOffset);
    }

    /** The bounds are floating-point arguments, or else inputs. As in ND4J, nothing passes to x at a bound. */
    static SDVariable[] clipByValue(Node op, SDVariable[] g) {
        SDVariable x = op.arg(0);
        double[] bounds = op.tArgs();
        if (bounds.length > 0) {
            return list(masked(masked(g[0], x.gt(bounds[0])), x.lt(bounds[1])));
        }
        SDVariable low = op.arg(1);
        SDVariable high = op.arg(2);
        return list(masked(masked(g[0], x.gt(low)), x.lt(high)), sumToShapeOf(low, masked(g[0], x.lte(low))),
                sumToShapeOf(high, masked(g[0], x.gte(high))));
    }

    private static SDVariable masked(SDVariable gradient, SDVariable condition) {
        return gradient.mul(condition.castTo(gradient.dataType()));
    }

    static SDVariable[] divideNoNan(Node op, SDVariable[] g) {
        SDVariable quotient = apply("divide_no_nan", g[0], op.arg(1));
        SDVariable byDivisor = quotient.mul(op.outputVariable()).neg();
        return list(sumToShapeOf(op.arg(0), quotient), sumToShapeOf(op.arg(1), byDivisor));
    }

    static SDVariable[] linspace(Node op, SDVariable[] g) {
        SDVariable start = op.arg(0);
        SDVariable shares = apply("lin_space", zerosLike(start), apply("ones_as", start), op.arg(2));
        return list(sumToShapeOf(start, g[0].mul(shares.rsub(1))), sumToShapeOf(op.arg(1), g[0].mul(shares)));
    }

    static SDVariable[] inverse(Node op, SDVariable[] g) {
        SDVariable left = new Node("matmul", op.outputVariable(), g[0]).ints(1, 0).output();
        return list(new Node("matmul", left, op.outputVariable()).ints(0, 1).output().neg());
    }

    /** The softmax along the reduced axes, times the gradient. */
    static SDVariable[] logSumExp(Node op, SDVariable[] g) {
        SDVariable x = op.arg(0);
        // The gradient of a sum repeats its second input along the reduced axes.
        UnaryOperator<SDVariable> spread = reduced ->
                new Node("reduce_sum_bp", ArrayUtils.insert(1, op.args(), reduced)).argumentsOf(op).output();
        return list(x.getSameDiff().math().exp(x.sub(spread.apply(op.outputVariable()))).mul(spread.apply(g[0])));
    }
}

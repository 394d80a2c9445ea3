package nd4jrs.samediff;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.NoOp;
import org.nd4j.linalg.api.ops.custom.DivideNoNan;
import org.nd4j.linalg.api.ops.impl.shape.MergeSum;
import org.nd4j.linalg.api.ops.impl.transforms.CheckNumerics;
import org.nd4j.linalg.api.ops.impl.transforms.IdentityN;
import org.nd4j.linalg.api.ops.impl.transforms.custom.ThresholdRelu;
import org.nd4j.linalg.api.ops.impl.transforms.gradient.SELUDerivative;
import org.nd4j.linalg.api.ops.impl.transforms.gradient.TanhDerivative;
import org.nd4j.linalg.api.ops.impl.transforms.pairwise.arithmetic.FModOp;
import org.nd4j.linalg.api.ops.impl.transforms.pairwise.arithmetic.RealDivOp;
import org.nd4j.linalg.api.ops.impl.transforms.pairwise.arithmetic.TruncateDivOp;
import org.nd4j.linalg.api.ops.impl.transforms.same.AMax;
import org.nd4j.linalg.api.ops.impl.transforms.same.AMin;
import org.nd4j.linalg.api.ops.impl.transforms.same.Max;
import org.nd4j.linalg.api.ops.impl.transforms.same.Min;
import org.nd4j.linalg.api.ops.impl.transforms.strict.Mish;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.Conditions;

/** Ops that work element by element. */
final class ElementwiseGradients extends Gradients {
    @Override
    @SuppressWarnings("deprecation") // Graphs can still hold SELUDerivative.
    void define() {
        of(g -> g.sd.math.abs(g.normal(3, 4)));
        of(g -> g.sd.math.asinh(g.normal(3, 4)));
        of(g -> g.sd.math.atan(g.normal(3, 4)));
        of(g -> g.sd.math.cos(g.normal(3, 4)));
        of(g -> g.sd.math.cosh(g.normal(3, 4)));
        of(g -> g.sd.math.cube(g.normal(3, 4)));
        of(g -> g.sd.math.erf(g.normal(3, 4)));
        of(g -> g.sd.math.erfc(g.normal(3, 4)));
        of(g -> g.sd.math.exp(g.normal(3, 4)));
        of(g -> g.sd.math.expm1(g.normal(3, 4)));
        of(g -> g.sd.math.neg(g.normal(3, 4)));
        of(g -> g.sd.math.rationalTanh(g.normal(3, 4)));
        of(g -> g.sd.math.rectifiedTanh(g.normal(3, 4)));
        of(g -> g.sd.math.sin(g.normal(3, 4)));
        of(g -> g.sd.math.sinh(g.normal(3, 4)));
        of(g -> g.sd.math.square(g.normal(3, 4)));
        of(g -> g.sd.math.tanh(g.normal(3, 4)));
        of(g -> g.sd.math.acos(g.uniform(-0.9, 0.9, 3, 4)));
        of(g -> g.sd.math.asin(g.uniform(-0.9, 0.9, 3, 4)));
        of(g -> g.sd.math.atanh(g.uniform(-0.9, 0.9, 3, 4)));
        of(g -> g.sd.math.tan(g.uniform(-0.9, 0.9, 3, 4)));
        of(g -> g.sd.math.log(g.positive(3, 4)));
        of(g -> g.sd.math.log1p(g.positive(3, 4)));
        of(g -> g.sd.math.reciprocal(g.positive(3, 4)));
        of(g -> g.sd.math.rsqrt(g.positive(3, 4)));
        of(g -> g.sd.math.sqrt(g.positive(3, 4)));
        of(g -> g.sd.math.acosh(g.uniform(1.5, 3, 3, 4)));

        of(g -> g.sd.nn.cReLU(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.elu(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.gelu(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.hardSigmoid(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.hardTanh(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.logSigmoid(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.preciseGelu(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.selu(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.sigmoid(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.softplus(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.softsign(g.uniform(-3, 3, 3, 4)));
        of(g -> g.sd.nn.swish(g.uniform(-3, 3, 3, 4)));
        ofOp(g -> new Mish(g.sd, g.normal(3, 4), false)).refused("No known transform strict op");
        of(g -> g.sd.nn.leakyRelu(g.normal(3, 4), 0.3));
        of(g -> g.sd.nn.relu(g.normal(3, 4), 0));
        of(g -> g.sd.nn.relu(g.uniform(-1, 1, 5, 4), 0.5));
        of(g -> g.sd.nn.relu6(g.uniform(-3, 9, 3, 4), 0));
        of(g -> g.sd.nn.relu6(g.uniform(-3, 9, 5, 4), 2));
        ofOp(g -> new ThresholdRelu(g.sd, g.normal(3, 4), 0.5));
        of(g -> g.sd.nn.prelu(g.normal(2, 3, 4), g.normal(4), 1));
        of(g -> g.sd.nn.hardTanhDerivative(g.normal(3, 4))).refused("write the derivative out");
        of(g -> g.sd.nn.softsignDerivative(g.normal(3, 4))).refused("write the derivative out");
        ofOp(g -> new SELUDerivative(g.sd, g.normal(3, 4))).refused("write the derivative out");
        ofOp(g -> new TanhDerivative(g.sd, g.normal(3, 4), g.normal(3, 4))).refused("no gradient for required");

        of(g -> g.sd.math.add(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.sub(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.rsub(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.mul(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.div(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.floorMod(g.normal(3, 4), 0.7));
        of(g -> g.sd.math.rdiv(g.positive(3, 4), 2.5));
        of(g -> g.sd.math.pow(g.positive(3, 4), 2.5));
        of(g -> g.sd.math.log(g.positive(3, 4), 2.5));
        of(g -> g.sd.scalarMax(g.normal(3, 4), 0.3));
        of(g -> g.sd.scalarMin(g.normal(3, 4), 0.3));
        of(g -> g.sd.clipByValue(g.normal(3, 4), -0.5, 0.7));
        of(g -> g.sd.clipByValue(g.normal(3, 4), g.uniform(-0.6, -0.4), g.uniform(0.6, 0.8)));
        of(g -> g.sd.replaceWhere(g.normal(3, 4), 2, Conditions.greaterThan(0.3)));
        of(g -> g.sd.replaceWhere(g.normal(3, 4), g.normal(3, 4), Conditions.lessThan(0.3))).refused("by a mask");
        of(g -> g.sd.replaceWhere(g.normal(4), g.constant(1, 2, 3, 4), Conditions.lessThan(0.3)));
        of(g -> g.normal(3, 4).castTo(DataType.DOUBLE));
        of(g -> g.sd.identity(g.normal(3, 4)));
        ofOp(g -> new NoOp(g.sd, g.normal(3, 4)));
        ofOp(g -> new IdentityN(g.sd, new SDVariable[] {g.normal(3), g.normal(2, 2)}));
        ofOp(g -> new CheckNumerics(g.sd, g.normal(3, 4), g.sd.constant(Nd4j.scalar("not finite"))));
        of(g -> g.sd.assign(g.normal(3, 4).add(1), g.normal(3, 4)));
        of(g -> g.sd.assign(g.normal(3, 4).add(1), g.normal(4))).refused("broadcast the source first");

        // Each operand is broadcast along an axis of the other.
        of(g -> g.sd.math.add(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.sub(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.rsub(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.mul(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.max(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.min(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.squaredDifference(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.atan2(g.normal(3, 1), g.normal(2, 1, 4)));
        of(g -> g.sd.math.div(g.positive(3, 1), g.positive(2, 1, 4)));
        of(g -> g.sd.math.rdiv(g.positive(3, 1), g.positive(2, 1, 4)));
        of(g -> g.sd.math.pow(g.positive(3, 1), g.positive(2, 1, 4)));
        of(g -> g.sd.math.mod(g.uniform(-5, 5, 3, 1), g.positive(2, 1, 4)));
        of(g -> g.sd.math.floorMod(g.uniform(-5, 5, 3, 1), g.positive(2, 1, 4)));
        of(g -> g.sd.math.floorDiv(g.uniform(-5, 5, 3, 1), g.positive(2, 1, 4)));
        ofOp(g -> new RealDivOp(g.sd, new SDVariable[] {g.normal(3, 1), g.positive(4)}, false));
        ofOp(g -> new DivideNoNan(g.sd, g.normal(3, 1), g.positive(4)));
        ofOp(g -> new DivideNoNan(g.sd, g.normal(3), g.constant(2, 0, -1)));
        ofOp(g -> new TruncateDivOp(g.sd, g.uniform(-5, 5, 3, 4), g.positive(3, 4)));
        // SameDiff cannot copy the legacy forms of these.
        ofOp(g -> new FModOp(g.sd, g.uniform(-5, 5, 3, 4), g.positive(3, 4))).refused("cannot be cast");
        ofOp(g -> new Max(g.sd, g.normal(3, 4), g.normal(3, 4))).refused("cannot be cast");
        ofOp(g -> new Min(g.sd, g.normal(3, 4), g.normal(3, 4))).refused("cannot be cast");
        ofOp(g -> new AMax(g.sd, g.normal(3, 4), g.normal(3, 4))).refused("cannot be cast");
        ofOp(g -> new AMin(g.sd, g.normal(3, 4), g.normal(3, 4))).refused("cannot be cast");
        of(g -> g.sd.math.mergeAdd(g.normal(3, 4), g.normal(3, 4), g.normal(3, 4)));
        of(g -> g.sd.math.mergeAvg(g.normal(3, 4), g.normal(3, 4), g.normal(3, 4)));
        of(g -> g.sd.math.mergeMax(g.normal(3, 4), g.normal(3, 4), g.normal(3, 4)));
        ofOp(g -> new MergeSum(g.sd, g.normal(3, 4), g.normal(3, 4)));
    }
}

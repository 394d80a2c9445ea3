package nd4jrs.samediff;

import java.util.function.BiFunction;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.image.NonMaxSuppressionV3;
import org.nd4j.linalg.api.ops.impl.image.NonMaxSuppressionWithOverlaps;
import org.nd4j.linalg.api.ops.impl.reduce.bool.IsInf;
import org.nd4j.linalg.api.ops.impl.reduce.bool.IsNaN;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarAnd;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarEps;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarNot;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarOr;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarSetValue;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarXor;
import org.nd4j.linalg.api.ops.impl.shape.OnesAs;
import org.nd4j.linalg.api.ops.impl.shape.ReductionShape;
import org.nd4j.linalg.api.ops.impl.shape.ShapeN;
import org.nd4j.linalg.api.ops.impl.transforms.Angle;
import org.nd4j.linalg.api.ops.impl.transforms.bool.BooleanNot;
import org.nd4j.linalg.api.ops.impl.transforms.custom.FakeQuantWithMinMaxArgs;
import org.nd4j.linalg.api.ops.impl.transforms.custom.FakeQuantWithMinMaxVars;
import org.nd4j.linalg.api.ops.impl.transforms.custom.LogicalAnd;
import org.nd4j.linalg.api.ops.impl.transforms.custom.LogicalOr;
import org.nd4j.linalg.api.ops.impl.transforms.custom.LogicalXor;
import org.nd4j.linalg.indexing.conditions.Conditions;

/** Ops whose gradient is zero almost everywhere. */
final class FlatGradients extends Gradients {
    @Override
    void define() {
        flat((g, x) -> g.sd.math.ceil(x));
        flat((g, x) -> g.sd.math.floor(x));
        flat((g, x) -> g.sd.math.round(x));
        flat((g, x) -> g.sd.math.sign(x));
        flat((g, x) -> g.sd.math.isMax(x));
        flat((g, x) -> g.sd.math.isFinite(x));
        flat((g, x) -> g.sd.math.isInfinite(x));
        flat((g, x) -> g.sd.math.isNaN(x));
        flat((g, x) -> g.sd.math.isNonDecreasing(x));
        flat((g, x) -> g.sd.math.isStrictlyIncreasing(x));
        flat((g, x) -> g.sd.math.zeroFraction(x));
        flat((g, x) -> g.sd.math.countZero(x));
        flat((g, x) -> g.sd.math.countNonZero(x));
        flat((g, x) -> g.sd.onesLike(x));
        flat((g, x) -> g.sd.zerosLike(x));
        flat((g, x) -> g.sd.shape(x));
        flat((g, x) -> g.sd.size(x));
        flat((g, x) -> g.sd.rank(x));
        flat((g, x) -> g.sd.eq(x, 0.3));
        flat((g, x) -> g.sd.eq(x, g.normal(3)));
        flat((g, x) -> g.sd.neq(x, 0.3));
        flat((g, x) -> g.sd.neq(x, g.normal(3)));
        flat((g, x) -> g.sd.gt(x, 0.3));
        flat((g, x) -> g.sd.gt(x, g.normal(3)));
        flat((g, x) -> g.sd.gte(x, 0.3));
        flat((g, x) -> g.sd.gte(x, g.normal(3)));
        flat((g, x) -> g.sd.lt(x, 0.3));
        flat((g, x) -> g.sd.lt(x, g.normal(3)));
        flat((g, x) -> g.sd.lte(x, 0.3));
        flat((g, x) -> g.sd.lte(x, g.normal(3)));
        flat((g, x) -> g.sd.math.and(x.gt(0), x.lt(1)));
        flat((g, x) -> g.sd.math.or(x.gt(0), x.lt(1)));
        flat((g, x) -> g.sd.math.xor(x.gt(0), x.lt(1)));
        flat((g, x) -> new LogicalAnd(g.sd, x.gt(0), x.lt(1)).outputVariable());
        flat((g, x) -> new LogicalOr(g.sd, x.gt(0), x.lt(1)).outputVariable());
        flat((g, x) -> new LogicalXor(g.sd, x.gt(0), x.lt(1)).outputVariable());
        flat((g, x) -> g.sd.all(x.gt(0), 0));
        flat((g, x) -> g.sd.any(x.gt(0), 0));
        flat((g, x) -> g.sd.math.firstIndex(x, Conditions.greaterThan(0), 0));
        flat((g, x) -> g.sd.math.lastIndex(x, Conditions.greaterThan(0), 0));
        flat((g, x) -> g.sd.matchCondition(x, Conditions.greaterThan(0)));
        flat((g, x) -> g.sd.matchConditionCount(x, Conditions.greaterThan(0)));
        flat((g, x) -> g.sd.math.step(x, 0.3));
        flat((g, x) -> g.sd.scalarSet(x, 0.3));
        flat((g, x) -> g.sd.sizeAt(x, 0));
        flat((g, x) -> g.sd.math.hammingDistance(x, g.normal(3), 0));
        flat((g, x) -> g.sd.fill(g.sd.shape(x), DataType.DOUBLE, 2));
        flat((g, x) -> g.sd.create(g.sd.shape(x), DataType.DOUBLE, "c", true));
        flat((g, x) -> g.sd.math.eye(g.sd.sizeAt(x, 0)));
        flat((g, x) -> g.sd.oneHot(ranks(g, x), 3));
        flat((g, x) -> g.sd.sequenceMask(ranks(g, x), 3, DataType.DOUBLE));
        flat((g, x) -> g.sd.invertPermutation(ranks(g, x)));
        flat((g, x) -> g.sd.math.confusionMatrix(ranks(g, x), g.ints(0, 1, 2), DataType.DOUBLE));
        flat((g, x) -> g.sd.math.confusionMatrix(g.ints(2, 1, 2), g.ints(0, 1, 0), x));
        flat((g, x) -> new BooleanNot(g.sd, x.gt(0)).outputVariable());
        flat((g, x) -> new ScalarSetValue(g.sd, x, 0).outputVariable()).refused("mistaken another op");
        flat((g, x) -> new ScalarEps(g.sd, x, 0.3).outputVariable());
        flat((g, x) -> new ScalarAnd(g.sd, x, 1).outputVariable()).refused("mistaken another op");
        flat((g, x) -> new ScalarOr(g.sd, x, 0).outputVariable());
        flat((g, x) -> new ScalarXor(g.sd, x, 0).outputVariable());
        flat((g, x) -> new ScalarNot(g.sd, x, 0).outputVariable());
        flat((g, x) -> new IsInf(g.sd, x, new int[] {0}).outputVariable());
        flat((g, x) -> new IsNaN(g.sd, x, new int[] {0}).outputVariable());
        flat((g, x) -> new Angle(g.sd, x).outputVariable());
        flat((g, x) -> new ReductionShape(g.sd, g.sd.shape(x), g.ints(0), true).outputVariable());
        flat((g, x) -> new FakeQuantWithMinMaxVars(g.sd, x, g.sd.constant(-1.0), g.sd.constant(1.0), false, 4)
                .outputVariable());
        flat((g, x) -> g.sd.image.nonMaxSuppression(g.positive(3, 4), x, 1, 0.5, -9));
        flat((g, x) -> new NonMaxSuppressionV3(g.sd, g.positive(3, 4), x, g.sd.constant(1), g.sd.constant(0.5),
                g.sd.constant(-9.0)).outputVariable());
        flat((g, x) -> new NonMaxSuppressionWithOverlaps(g.sd, g.positive(3, 3), x, g.sd.constant(1),
                g.sd.constant(0.5), g.sd.constant(-9.0)).outputVariable());
        flat((g, x) -> new OnesAs(g.sd, x).outputVariable());
        flat((g, x) -> new ShapeN(g.sd, new SDVariable[] {x}, false).outputVariable());
        flat((g, x) -> new FakeQuantWithMinMaxArgs(g.sd, x, -1, 1, false, 4).outputVariable())
                .refused("Invalid index");
    }

    /** The op lies on one of two paths from x to the loss, so that SameDiff comes to it. */
    private GradientCheck flat(BiFunction<Graph, SDVariable, SDVariable> op) {
        return of(g -> {
            SDVariable x = g.normal(3);
            return op.apply(g, x).castTo(DataType.DOUBLE).mul(x.sum());
        });
    }

    /** The integers 2, 0 and 1, by way of x. */
    private static SDVariable ranks(Graph g, SDVariable x) {
        return g.sd.zerosLike(x).castTo(DataType.INT32).add(g.ints(2, 0, 1));
    }
}

package nd4jrs.harness;

import java.util.List;
import java.util.Set;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseBroadcastOp;
import org.nd4j.linalg.api.ops.BaseIndexAccumulation;
import org.nd4j.linalg.api.ops.BaseReduceFloatOp;
import org.nd4j.linalg.api.ops.BaseScalarOp;
import org.nd4j.linalg.api.ops.BaseTransformSameOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner;
import org.nd4j.linalg.api.ops.impl.summarystats.Variance;
import org.nd4j.linalg.api.ops.random.BaseRandomOp;
import org.nd4j.linalg.factory.Nd4j;

/** One run of a legacy op. ND4J's executioners dispatch on the op's Java type, hence a class for each kind. */
final class LegacyCall {
    /** Random ops whose entry point takes z as x and y too, unless they are given. */
    private static final Set<Integer> THREE_OPERAND_DISTRIBUTIONS = Set.of(6, 8, 9, 10, 11);

    private final LegacyCase spec;
    private final INDArray first;
    private final INDArray second;
    private final INDArray result;

    LegacyCall(LegacyCase spec, INDArray first, INDArray second, INDArray result) {
        this.spec = spec;
        this.first = first;
        this.second = second;
        this.result = result;
    }

    INDArray execute() {
        OpExecutioner executioner = Nd4j.getExecutioner();
        switch (spec.family) {
            case SCALAR:
            case SCALAR_BOOL:
                return executioner.exec(new Scalar());
            case BROADCAST:
            case BROADCAST_BOOL:
                return executioner.exec(new Broadcast());
            case INDEX_REDUCE:
                return executioner.exec(new IndexReduce());
            case SUMMARY_STATS:
                return executioner.exec(new SummaryStats());
            case RANDOM:
                return executioner.exec(new Draw());
            default:
                return spec.family.reduces() ? executioner.exec(new Reduce()) : executioner.exec(new Transform());
        }
    }

    private static UnsupportedOperationException notInGraph() {
        return new UnsupportedOperationException("the op of a case runs eagerly, never in a graph");
    }

    private final class Transform extends BaseTransformSameOp {
        Transform() {
            super(first, second, result);
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }

        @Override
        public Type getOpType() {
            return spec.family.opType;
        }

        @Override
        public boolean validateDataTypes(OpContext context, boolean experimental) {
            return true;
        }
    }

    private final class Scalar extends BaseScalarOp {
        Scalar() {
            super(first, second, result, 0);
            if (spec.dimensions.length > 0) {
                setDimension(spec.dimensions.clone());
            }
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }

        @Override
        public Type getOpType() {
            return spec.family.opType;
        }

        @Override
        public boolean validateDataTypes(boolean experimental) {
            return true;
        }
    }

    private final class Broadcast extends BaseBroadcastOp {
        Broadcast() {
            super(first, second, result, spec.dimensions.clone());
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }

        @Override
        public Type getOpType() {
            return spec.family.opType;
        }

        @Override
        public boolean validateDataTypes(boolean experimental) {
            return true;
        }
    }

    private final class Reduce extends BaseReduceFloatOp {
        Reduce() {
            super(first, second, result, spec.keepDims, spec.dimensions.clone());
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }

        @Override
        public Type opType() {
            return spec.family.opType;
        }

        @Override
        public DataType resultType(OpContext context) {
            return result.dataType();
        }

        @Override
        public boolean validateDataTypes(OpContext context) {
            return true;
        }
    }

    private final class IndexReduce extends BaseIndexAccumulation {
        IndexReduce() {
            super(first, result, spec.dimensions.clone());
            keepDims = spec.keepDims;
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }
    }

    private final class SummaryStats extends Variance {
        SummaryStats() {
            super(first, result, spec.biasCorrected, spec.keepDims, spec.dimensions.clone());
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }
    }

    private final class Draw extends BaseRandomOp {
        Draw() {
            super(first, second, result);
            extraArgs = spec.extras;
        }

        @Override
        public int opNum() {
            return spec.number;
        }

        @Override
        public String opName() {
            return spec.name;
        }

        @Override
        public List<SDVariable> doDiff(List<SDVariable> gradients) {
            throw notInGraph();
        }

        @Override
        public boolean isTripleArgRngOp() {
            return THREE_OPERAND_DISTRIBUTIONS.contains(spec.number);
        }
    }
}

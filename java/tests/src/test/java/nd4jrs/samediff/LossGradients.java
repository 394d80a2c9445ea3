package nd4jrs.samediff;

import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.linalg.api.ops.impl.loss.SoftmaxCrossEntropyWithLogitsLoss;

/** Losses, which are seldom the last op: they are scaled, added up or masked. */
final class LossGradients extends Gradients {
    @Override
    void define() {
        for (LossReduce reduce : LossReduce.values()) {
            of(g -> g.sd.loss.absoluteDifference(g.normal(3, 4), g.normal(3, 4), g.positive(3, 1), reduce));
            of(g -> g.sd.loss.meanSquaredError(g.normal(3, 4), g.normal(3, 4), g.positive(3, 4), reduce));
            of(g -> g.sd.loss.huberLoss(g.normal(3, 4), g.normal(3, 4), g.positive(), reduce, 0.7));
            of(g -> g.sd.loss.hingeLoss(g.uniform(0, 1, 3, 4), g.normal(3, 4), g.positive(1, 4), reduce));
            of(g -> g.sd.loss.logLoss(g.normal(3, 4), g.uniform(0.1, 0.9, 3, 4), g.positive(3, 1), reduce, 0.01));
            of(g -> g.sd.loss.logPoisson(g.positive(3, 4), g.normal(3, 4), g.positive(3, 1), reduce, false));
            of(g -> g.sd.loss.logPoisson(g.uniform(2, 4, 3, 4), g.normal(3, 4), g.positive(3, 1), reduce, true));
            of(g -> g.sd.loss.sigmoidCrossEntropy(g.positive(3, 4), g.normal(3, 4), g.positive(3, 1), reduce, 0.1));
            of(g -> g.sd.loss.softmaxCrossEntropy(g.positive(3, 4), g.normal(3, 4), g.positive(3), reduce, 0.1));
            of(g -> g.sd.loss.cosineDistance(g.normal(3, 4), g.normal(3, 4), g.positive(3, 1), reduce, 1));
            of(g -> g.sd.loss.meanPairwiseSquaredError(g.normal(3, 4), g.normal(3, 4), g.positive(), reduce));
        }
        of(g -> g.sd.loss.l2Loss(g.normal(3, 4)));
        of(g -> g.sd.loss.sparseSoftmaxCrossEntropy(g.normal(3, 4), g.ints(2, 0, 3)));
        ofOp(g -> new SoftmaxCrossEntropyWithLogitsLoss(g.sd, g.normal(3, 4), g.positive(3, 4), -1));
        ofOp(g -> new SoftmaxCrossEntropyWithLogitsLoss(g.sd, g.normal(3, 3), g.positive(3, 3), 0));
    }
}

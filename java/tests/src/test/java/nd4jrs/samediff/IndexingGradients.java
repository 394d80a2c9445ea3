package nd4jrs.samediff;

import org.nd4j.autodiff.samediff.SDIndex;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.enums.PartitionMode;

/** Ops that pick or place elements by index. */
final class IndexingGradients extends Gradients {
    @Override
    void define() {
        for (int axis : new int[] {0, 1, -1}) {
            of(g -> g.sd.gather(g.normal(3, 4, 3), g.ints(2, 0, 2), axis));
            of(g -> g.sd.gather(g.normal(3, 4, 3), new int[] {1, 1}, axis));
            of(g -> g.sd.gather(g.normal(3, 4, 3), g.rows(new int[] {2, 0}, new int[] {2, 1}), axis));
            of(g -> g.sd.gather(g.normal(3, 4, 3), g.sd.constant(1), axis));
        }
        of(g -> g.sd.gather(g.normal(4), g.ints(3, 3, 0), 0));
        of(g -> g.sd.math.embeddingLookup(g.normal(4, 3), g.ints(3, 0, 3), PartitionMode.MOD));
        of(g -> g.sd.slice(g.normal(4, 5), new int[] {1, 2}, 2, 3));
        of(g -> g.sd.slice(g.normal(4, 5), g.ints(1, 2), g.ints(2, 3)));
        of(g -> g.sd.stridedSlice(g.normal(4, 5), new long[] {1, 4}, new long[] {4, 0}, 2, -1));
        of(g -> g.sd.stridedSlice(g.normal(4, 5), g.ints(1, 0), g.ints(4, 4), g.ints(1, 2)));
        of(g -> g.normal(3, 4, 5).get(SDIndex.all(), SDIndex.point(1), SDIndex.interval(1, 3)));

        // One row is named twice.
        of(g -> g.sd.scatterAdd(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterSub(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterMul(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterDiv(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterMax(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterMin(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterUpdate(g.positive(4, 3), g.ints(2, 0, 2), g.positive(3, 3)));
        of(g -> g.sd.scatterMul(g.positive(4, 3), g.ints(2, 0), g.positive(2, 3)));
        of(g -> g.sd.scatterMul(g.normal(3), g.ints(2, 0, 2, 0), g.normal(4).mul(g.constant(0, 0, 1, 0))));
        of(g -> g.sd.scatterDiv(g.positive(4, 3), g.ints(2, 0), g.positive(2, 3)));
        of(g -> g.sd.scatterUpdate(g.positive(4, 3), g.ints(2, 0), g.positive(2, 3)));

        of(g -> g.sd.segmentMax(g.normal(5, 2), g.ints(0, 0, 1, 2, 2)));
        of(g -> g.sd.segmentMin(g.normal(5, 2), g.ints(0, 0, 1, 2, 2)));
        of(g -> g.sd.segmentMean(g.normal(5, 2), g.ints(0, 0, 1, 2, 2)));
        of(g -> g.sd.segmentProd(g.normal(5, 2), g.ints(0, 0, 1, 2, 2)));
        of(g -> g.sd.segmentSum(g.normal(5, 2), g.ints(0, 0, 1, 2, 2)));
        of(g -> g.sd.unsortedSegmentMax(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentMin(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentMean(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentProd(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentSum(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentSqrtN(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), 3));
        of(g -> g.sd.unsortedSegmentSum(g.normal(5, 2), g.ints(2, 0, 1, 0, 2), g.sd.constant(3)));
        ofAll(g -> g.sd.dynamicPartition(g.normal(5, 2), g.ints(1, 0, 1, 1, 0), 2));
        of(g -> g.sd.dynamicStitch(new SDVariable[] {g.ints(0, 3), g.ints(1, 2)}, g.normal(2, 3), g.normal(2, 3)));
        of(g -> g.sd.dynamicStitch(new SDVariable[] {g.ints(3, 0), g.ints(2, 1)}, g.normal(2, 3), g.normal(2, 3)));
    }
}

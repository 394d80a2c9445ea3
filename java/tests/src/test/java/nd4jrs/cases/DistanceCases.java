package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.reduce3.HammingDistance;
import org.nd4j.linalg.api.ops.impl.reduce3.JaccardDistance;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Distances between all pairs of points, with enough points for the tiled kernels. */
final class DistanceCases extends Cases {
    @Override
    protected void define() {
        calls("all pairs of rows", in -> measures(in, 1)).in(uniform(0, 1, 70, 19), uniform(0, 1, 9, 19));
        calls("all pairs of columns", in -> measures(in, 0)).in(uniform(0, 1, 5, 8), uniform(0, 1, 5, 11)).plain();
        calls("all pairs of long rows", in -> measures(in, 1)).in(uniform(0, 1, 8, 700), uniform(0, 1, 8, 700)).plain();
        call("all distances, in large tiles", in -> Transforms.allEuclideanDistances(in[0], in[1], 1))
                .in(normal(260, 9), normal(130, 9)).types(FLOAT).plain();
        // The stock executioner refuses these outputs.
        call("all Hamming distances",
                in -> Nd4j.getExecutioner().exec(new HammingDistance(in[0], in[1], result(in), true, 1)))
                .in(integers(0, 2, 9, 7), integers(0, 2, 10, 7)).plain().needsJar();
        call("all Jaccard distances",
                in -> Nd4j.getExecutioner().exec(new JaccardDistance(in[0], in[1], result(in), true, 1)))
                .in(uniform(0, 1, 9, 7), uniform(0, 1, 10, 7)).plain().needsJar();
        // In FLOAT, |x|^2 - 2 x y + |y|^2 would have no digit of this.
        call("all distances, of close points", in -> Transforms.allEuclideanDistances(in[0], in[1], 1))
                .in(filled(1000, 8, 16), filled(1000.0625, 8, 16)).expect(filled(0.25, 8, 8)).plain();
    }

    private static INDArray[] measures(INDArray[] in, int axis) {
        return new INDArray[] {
            Transforms.allEuclideanDistances(in[0], in[1], axis), Transforms.allManhattanDistances(in[0], in[1], axis),
            Transforms.allCosineSimilarities(in[0], in[1], axis),
        };
    }

    private static INDArray result(INDArray[] in) {
        return Nd4j.create(in[0].dataType(), in[0].rows(), in[1].rows());
    }
}

package nd4jrs.samediff;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.ops.impl.reduce.TensorMmul;

/** Products and other linear algebra. */
final class MatrixGradients extends Gradients {
    @Override
    void define() {
        for (boolean first : new boolean[] {false, true}) {
            for (boolean second : new boolean[] {false, true}) {
                of(g -> g.sd.mmul(g.normal(3, 3), g.normal(3, 3), first, second, false));
                of(g -> g.sd.mmul(g.normal(2, 3, 3), g.normal(2, 3, 3), first, second, true));
            }
        }
        of(g -> g.sd.mmul(g.normal(2, 3), g.normal(3, 4)));
        of(g -> g.sd.mmul(g.normal(2, 2, 3), g.normal(3, 4)));
        ofAll(g -> g.sd.batchMmul(new SDVariable[] {g.normal(3, 3)}, g.normal(3, 3))).refused("NullPointerException");
        ofOp(g -> new TensorMmul(g.sd, g.normal(2, 3, 4), g.normal(4, 2, 3), new int[][] {{1, 2}, {2, 0}}));
        of(g -> g.sd.tensorMmul(g.normal(3, 3), g.normal(3, 3), new int[] {0}, 1));
        of(g -> g.sd.math.cross(g.normal(2, 3), g.normal(2, 3)));
        of(g -> g.sd.math.matrixInverse(g.normal(3, 3)));
        of(g -> g.sd.math.matrixInverse(g.normal(2, 3, 3)));
        of(g -> g.sd.math.trace(g.normal(3, 3)));
        of(g -> g.sd.math.trace(g.normal(2, 3, 4)));
        of(g -> g.sd.math.diag(g.normal(3)));
        of(g -> g.sd.math.diagPart(g.normal(3, 3)));
        of(g -> g.sd.math.setDiag(g.normal(3, 3), g.normal(3)));
        of(g -> g.sd.math.setDiag(g.normal(2, 3, 4), g.normal(2, 3)));
        of(g -> g.sd.linalg.triu(g.normal(3, 4), 1));
    }
}

package nd4jrs.cases;

import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** What the cases of linear algebra share. */
final class Matrices {
    /**
     * The size of an entry of a unit vector of 100 elements. The zeros in the Gram matrix of a basis come from the
     * cancellation of such entries, so their rounding errors are relative to this.
     */
    static final double BASIS_ENTRY = 0.1;

    private Matrices() {}

    static INDArray[] exec(String op, INDArray input, int... ints) {
        return Nd4j.exec(DynamicCustomOp.builder(op).addInputs(input).addIntegerArguments(ints).build());
    }

    /** A copy in f order whose device side is stale, as after {@code putScalar}. */
    static INDArray hostWrittenCopy(INDArray a) {
        return a.dup('f').putScalar(0, a.getDouble(0));
    }

    /** A symmetric matrix that is positive definite and well conditioned, from a square one of normal numbers. */
    static INDArray positiveDefinite(INDArray a) {
        return a.add(a.transpose()).addi(Nd4j.eye(a.rows()).castTo(a.dataType()).muli(4 * Math.sqrt(a.rows())));
    }

    /** Each column with the sign that makes its sum positive: singular vectors and eigenvectors may have either. */
    static INDArray withPositiveSums(INDArray vectors) {
        return vectors.mulRowVector(Transforms.sign(vectors.sum(0)));
    }
}

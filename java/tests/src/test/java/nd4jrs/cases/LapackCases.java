package nd4jrs.cases;

import static nd4jrs.cases.Matrices.BASIS_ENTRY;
import static nd4jrs.cases.Matrices.hostWrittenCopy;
import static nd4jrs.cases.Matrices.positiveDefinite;
import static nd4jrs.cases.Matrices.withPositiveSums;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.function.UnaryOperator;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.blas.Lapack;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dimensionalityreduction.PCA;
import org.nd4j.linalg.eigen.Eigen;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.inverse.InvertMatrix;

/** LAPACK, as {@code Nd4j.getBlasWrapper()}, {@code InvertMatrix}, {@code Eigen} and {@code PCA} reach it. */
final class LapackCases extends Cases {
    /** Large enough for cuSOLVER, where that is present. */
    private static final int LARGE = 104;

    @Override
    protected void define() {
        factorise("getrf", LapackCases::getrf, 0, normal(5, 5), normal(6, 4), normal(3, 5), normal(LARGE, LARGE));
        calls("singular getrf", LapackCases::getrf).in(values(0, 1, 2, 0, 2, 4, 0, 1, 5).shape(3, 3)).plain();
        factorise("potrf lower", in -> potrf(in[0], true), 0, normal(5, 5), normal(LARGE, LARGE));
        factorise("potrf upper", in -> potrf(in[0], false), 0, normal(5, 5), normal(LARGE, LARGE));
        factorise("geqrf", LapackCases::geqrf, 0, normal(4, 4), normal(7, 3), normal(2 * LARGE, LARGE));
        factorise("syev lower", in -> syev(in[0], 'L'), BASIS_ENTRY, normal(5, 5), normal(LARGE, LARGE));
        factorise("syev upper", in -> syev(in[0], 'U'), BASIS_ENTRY, normal(5, 5));
        factorise("gesvd", LapackCases::gesvd, BASIS_ENTRY, normal(4, 4), normal(6, 3), normal(3, 6),
                normal(LARGE + 9, LARGE));

        call("potrf's complaint", LapackCases::complaintOfPotrf).in(values(1, 2, 2, 1).shape(2, 2))
                .fails("not positive definite! (potrf fails @ order 2)");
        calls("syev of NaN", in -> syev(in[0], 'L')).in(filled(NAN, 3, 3)).fails("did not converge");

        call("invert", in -> InvertMatrix.invert(positiveDefinite(in[0]), false)).in(normal(5, 5));
        call("pLeftInvert", in -> InvertMatrix.pLeftInvert(in[0], false)).in(normal(9, 3));
        call("generalised eigenvalues", in -> Eigen.symmetricGeneralizedEigenvalues(
                positiveDefinite(in[0]), Nd4j.eye(4).castTo(in[0].dataType()).mul(2), true)).in(normal(4, 4));
        call("pca_factor", in -> withPositiveSums(PCA.pca_factor(in[0].dup('f'), 2, true))).in(normal(20, 4))
                .tolerance(FLOAT, 1e-4);
        call("pca_factor, wide", in -> withPositiveSums(PCA.pca_factor(in[0].dup('f'), 2, true))).in(normal(4, 9))
                .tolerance(FLOAT, 1e-4).plain();
        call("PCA", in -> new PCA(in[0]).getEigenvalues()).in(normal(12, 3)).types(FLOAT).plain();
    }

    /** The CPU backend's own FLOAT errors grow with the size, and with the closeness of eigenvalues. */
    private void factorise(String name, UnaryOperator<INDArray[]> code, double termSize, Input... matrices) {
        for (Input matrix : matrices) {
            calls(name, code).in(matrix).plain().tolerance(FLOAT, matrix == matrices[0] ? 1e-4 : 1e-3)
                    .cancels(termSize);
        }
    }

    private static INDArray[] getrf(INDArray[] in) {
        INDArray a = in[0].dup('c');
        return new INDArray[] {Nd4j.createFromArray(lapack().getrf(a).data().asInt()), a};
    }

    private static INDArray[] potrf(INDArray normals, boolean lower) {
        INDArray a = hostWrittenCopy(positiveDefinite(normals));
        lapack().potrf(a, lower);
        return new INDArray[] {a};
    }

    private static INDArray complaintOfPotrf(INDArray[] in) {
        try {
            lapack().potrf(in[0].dup(), true);
            return in[0];
        } catch (Error complaint) {
            // ND4J throws an Error here, and a case that fails expects an exception.
            throw new IllegalStateException(complaint);
        }
    }

    private static INDArray[] geqrf(INDArray[] in) {
        INDArray q = hostWrittenCopy(in[0]);
        INDArray r = Nd4j.create(q.dataType(), q.columns(), q.columns());
        lapack().geqrf(q, r);
        return new INDArray[] {q, r};
    }

    /** The matrix is not symmetric, so reading the wrong triangle shows. */
    private static INDArray[] syev(INDArray a, char uplo) {
        INDArray vectors = hostWrittenCopy(a);
        INDArray values = Nd4j.create(a.dataType(), a.rows());
        INDArray status = Nd4j.scalar(lapack().syev('V', uplo, vectors, values));
        return new INDArray[] {status, values, vectors.mulRowVector(values).mmul(vectors.transpose()), gram(vectors)};
    }

    private static INDArray[] gesvd(INDArray[] in) {
        int m = in[0].rows();
        int n = in[0].columns();
        INDArray values = Nd4j.create(in[0].dataType(), Math.min(m, n));
        INDArray u = Nd4j.create(in[0].dataType(), new long[] {m, m}, 'f');
        INDArray vt = Nd4j.create(in[0].dataType(), new long[] {n, n}, 'f');
        lapack().gesvd(hostWrittenCopy(in[0]), values, u, vt);
        INDArray left = u.get(NDArrayIndex.all(), NDArrayIndex.interval(0, values.length())).mulRowVector(values);
        INDArray right = vt.get(NDArrayIndex.interval(0, values.length()), NDArrayIndex.all());
        return new INDArray[] {values, left.mmul(right), gram(u), gram(vt)};
    }

    private static INDArray gram(INDArray basis) {
        return basis.transpose().mmul(basis);
    }

    private static Lapack lapack() {
        return Nd4j.getBlasWrapper().lapack();
    }
}

package nd4jrs.cases;

import static nd4jrs.cases.Matrices.BASIS_ENTRY;
import static nd4jrs.cases.Matrices.exec;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.Arrays;
import java.util.Comparator;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.eigen.Eigen;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** The custom ops that factorise matrices or solve systems. */
final class FactorisationCases extends Cases {
    /** Large enough for cuSOLVER, where that is present. */
    private static final int LARGE = 104;
    private static final Input POSITIVE =
            values(4, 2, -2, 2, 10, 2, -2, 2, 6, 9, 3, 0, 3, 5, 1, 0, 1, 2).shape(2, 3, 3);
    private static final Input REGULAR = values(1, 4, -2, 5, 1, 2, -2, 3, 7, 0, 3, 1, 2, 1, 0, 4, -1, 6).shape(2, 3, 3);
    private static final Input SINGULAR = values(1, 2, 3, 4, 5, 6, 7, 8, 9).shape(3, 3);
    private static final Input INDEFINITE = values(1, 2, 2, 1).shape(2, 2);

    @Override
    protected void define() {
        op("lu").in(REGULAR).types(FLOATS);
        op("lu").in(normal(5, 5)).ints(INT64.toInt()).plain();
        op("lu").in(normal(2, LARGE, LARGE)).types(DOUBLE).plain();
        op("lu").in(filled(0, 2, 2)).fails("matrix 0 of");
        op("lu").in(normal(2, 3)).fails("expected a square matrix");
        op("matrix_determinant").in(REGULAR).types(FLOATS);
        op("matrix_determinant").in(normal(5, 5)).plain();
        op("matrix_determinant").in(empty(2, 0, 0)).expect(values(1, 1)).plain();
        op("log_matrix_determinant").in(REGULAR);
        // The CPU backend leaves the output as it was.
        op("log_matrix_determinant").in(filled(1, 2, 2)).expect(scalar(-INF)).plain();

        op("cholesky").in(POSITIVE).types(FLOATS).inPlace();
        // In FLOAT, the last element shows whether a column was divided by its pivot or multiplied by a reciprocal.
        op("cholesky").in(values(74, 86, 86, 100).shape(2, 2)).tolerance(4e-5).plain();
        // The CPU backend refuses the least asymmetry.
        op("cholesky").in(values(4, 2 + 1e-15, 2, 10).shape(2, 2)).expect(values(2, 0, 1, 3).shape(2, 2)).plain();
        op("cholesky").in(INDEFINITE).fails("its minor of order 2 is not positive");
        op("cholesky").in(REGULAR).fails("is not symmetric");
        op("logdet").in(POSITIVE);
        op("logdet").in(INDEFINITE).fails("is not positive definite");

        op("qr").in(normal(2, 5, 3));
        op("qr").in(REGULAR).flags(true);
        op("qr").in(normal(4, 4)).types(DOUBLE).plain();
        op("qr").in(normal(3, 5)).flags(true).types(DOUBLE).plain();
        calls("qr, full", in -> rebuiltByQr(in[0])).in(normal(2, 6, 3)).types(DOUBLE).plain().cancels(BASIS_ENTRY);
        // Here and below, a residual is a difference of matrices whose entries are about 1.
        call("qr, large", in -> rebuiltByQr(in[0])[0].sub(in[0])).in(normal(2, LARGE + 9, LARGE)).types(DOUBLE).plain()
                .expect(filled(0, 2, LARGE + 9, LARGE)).cancels(1).tolerance(DOUBLE, 1e-12);
        op("qr").in(normal(3)).fails("expected a matrix");

        op("svd").in(normal(2, 5, 3)).ints(0, 0, 16);
        // The CPU backend fails on these arguments.
        call("svd, by flags", in -> Nd4j.linalg().svd(in[0], false, true)).in(values(3, 0, 0, 4, 0, 0).shape(3, 2))
                .expect(values(4, 3)).plain();
        // The CPU backend overwrites a wide matrix.
        call("svd, wide", in -> exec("svd", in[0].dup(), 1, 0, 16)[0]).in(normal(3, 6)).plain();
        calls("svd, thin", in -> rebuiltBySvd(in[0], 0)).in(normal(2, 5, 3)).types(DOUBLE).cancels(BASIS_ENTRY);
        calls("svd, thin and wide", in -> rebuiltBySvd(in[0], 0)).in(normal(2, 3, 5)).types(DOUBLE).plain()
                .cancels(BASIS_ENTRY);
        calls("svd, full", in -> rebuiltBySvd(in[0], 1)).in(normal(2, 5, 3)).types(DOUBLE).plain()
                .cancels(BASIS_ENTRY);
        call("svd, large", in -> rebuiltBySvd(in[0], 0)[0].sub(in[0])).in(normal(2, 32, 1024)).types(DOUBLE).plain()
                .expect(filled(0, 2, 32, 1024)).cancels(1).tolerance(DOUBLE, 1e-12);
        op("svd").in(filled(INF, 2, 2)).ints(0, 0, 16).fails("does it hold NaN or infinity?");

        call("eig", in -> sortedRows(exec("eig", in[0])[0])).in(normal(6, 6)).types(DOUBLE).covers("eig");
        call("eig's residual", in -> eigenResidual(in[0])).in(normal(6, 6)).expect(filled(0, 6, 6))
                .cancels(1).tolerance(DOUBLE, 1e-12).tolerance(FLOAT, 1e-6);
        op("eig").in(normal(2, 3)).fails("expected a square matrix");
        // The CPU backend fails on a batch.
        op("sqrtm").in(values(5, 4, 4, 5, 4, 5, 0, 9).shape(2, 2, 2))
                .expect(values(2, 1, 1, 2, 2, 1, 0, 3).shape(2, 2, 2));
        op("sqrtm").in(values(1, -3, 1, 2, 1, 0, 0, 1, 4).shape(3, 3));
        op("sqrtm").in(filled(2, 2, 2)).expect(filled(1, 2, 2)).plain();
        op("sqrtm").in(INDEFINITE).fails("no real principal square root");

        op("matrix_inverse").in(REGULAR).types(FLOATS).inPlace();
        op("matrix_inverse").in(normal(40, 40)).types(DOUBLE).plain();
        // The CPU backend refuses every determinant below 1e-6.
        op("matrix_inverse").in(values(1e-4, 0, 0, 1e-4).shape(2, 2)).expect(values(1e4, 0, 0, 1e4).shape(2, 2));
        op("matrix_inverse").in(SINGULAR).fails("is singular");

        op("solve").in(REGULAR, normal(2, 3, 2));
        op("solve").in(REGULAR, normal(2, 3, 1)).flags(true).plain();
        op("solve").in(normal(2, 70, 70), normal(2, 70, 3)).types(DOUBLE).plain();
        op("solve").in(filled(1, 2, 2), normal(2, 1)).fails("is singular");
        op("solve").in(normal(3, 3), normal(2, 1)).fails("may differ only in their columns");
        op("triangular_solve").in(uniform(1, 2, 2, 4, 4), normal(2, 4, 3));
        op("triangular_solve").in(uniform(1, 2, 4, 4), normal(4, 3)).flags(false).plain();
        op("triangular_solve").in(uniform(1, 2, 4, 4), normal(4, 3)).flags(true, true).plain();
        op("triangular_solve").in(uniform(1, 1.1, 2, 70, 70), normal(2, 70, 2)).flags(false, true).types(DOUBLE);
        op("triangular_solve").in(normal(3, 2), normal(3, 1)).fails("expected a square matrix");

        op("lstsq").in(normal(2, 9, 3), normal(2, 9, 2));
        op("lstsq").in(normal(2, 4), normal(2, 1)).floats(0.5).plain();
        op("solve_ls").in(REGULAR, normal(2, 3, 2)).flags(false);
        op("solve_ls").in(empty(2, 0), normal(2, 1)).plain().needsJar();
        // The CPU backend gives NaN where many solutions are equally good.
        op("lstsq").in(filled(1, 3, 2), filled(4, 3, 1)).flags(false).expect(filled(2, 2, 1));
        op("lstsq").in(filled(1, 1, 2), filled(4, 1, 1)).expect(filled(2, 2, 1));
        op("lstsq").in(filled(0, 3, 2), normal(3, 1)).fails("is not positive definite");
    }

    private static INDArray product(INDArray a, INDArray b, int transposeA, int transposeB) {
        return Nd4j.exec(DynamicCustomOp.builder("matmul").addInputs(a, b).addIntegerArguments(transposeA, transposeB)
                .build())[0];
    }

    /** The columns that complete a basis are arbitrary, so this gives what is not. */
    private static INDArray[] rebuiltByQr(INDArray a) {
        INDArray[] qr = Nd4j.exec(DynamicCustomOp.builder("qr").addInputs(a).addBooleanArguments(true).build());
        return new INDArray[] {product(qr[0], qr[1], 0, 0), product(qr[0], qr[0], 1, 0), qr[1]};
    }

    private static INDArray[] rebuiltBySvd(INDArray a, int full) {
        INDArray[] svd = exec("svd", a, full, 1, 16);
        long count = svd[0].size(1);
        INDArray u = svd[1].get(NDArrayIndex.all(), NDArrayIndex.all(), NDArrayIndex.interval(0, count)).dup();
        INDArray rebuilt = product(u.mul(svd[0].reshape(-1, 1, count)), svd[2], 0, 1);
        return new INDArray[] {rebuilt, svd[0], product(svd[1], svd[1], 1, 0), product(svd[2], svd[2], 1, 0)};
    }

    private static INDArray sortedRows(INDArray complex) {
        double[][] rows = complex.toDoubleMatrix();
        Arrays.sort(rows, Comparator.comparingDouble(row -> row[0] + row[1] / 1000));
        return Nd4j.createFromArray(rows);
    }

    /** The real part of a v - v diag(values), and how far each vector's length is from 1. */
    private static INDArray eigenResidual(INDArray a) {
        INDArray[] eig = Eigen.eig(a);
        INDArray real = eig[1].slice(0, 2).dup();
        INDArray imaginary = eig[1].slice(1, 2).dup();
        INDArray stretched = real.mulRowVector(eig[0].getColumn(0)).subi(imaginary.mulRowVector(eig[0].getColumn(1)));
        return a.mmul(real).subi(stretched).addiRowVector(eig[1].norm2(0, 2).subi(1));
    }
}

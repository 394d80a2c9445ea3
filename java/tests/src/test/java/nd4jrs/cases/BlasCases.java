package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.util.Arrays;
import java.util.function.Consumer;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.blas.Level1;
import org.nd4j.linalg.api.blas.Level3;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** BLAS, as {@code Nd4j.getBlasWrapper()} reaches it. Both backends read matrices in f order, whatever they are. */
final class BlasCases extends Cases {
    @Override
    protected void define() {
        call("dot", in -> scalarOf(level1().dot(9, 1, in[0], in[1]), in[0])).in(normal(9), normal(9));
        call("nrm2", in -> scalarOf(level1().nrm2(in[0]), in[0])).in(normal(300));
        call("iamax", in -> Nd4j.scalar(level1().iamax(in[0]))).in(values(1, -7, 3, 7));
        call("asum", in -> scalarOf(level1().asum(in[0].dup()), in[0])).in(normal(9)).plain();
        changing("scal of a column", m -> level1().scal(4, -1.5, m[0].getColumn(1)), normal(4, 3));
        changing("copy to a row", m -> level1().copy(m[0].getColumn(1), m[1].getRow(2)), normal(4, 3), normal(3, 4));
        changing("swap", m -> level1().swap(m[0], m[1]), normal(7), normal(7)).needsJar();
        changing("axpy", m -> level1().axpy(7, 0.5, m[0], m[1]), normal(7), normal(7));
        call("nrm2 of huge numbers", in -> Nd4j.scalar(level1().nrm2(in[0]) / 1e200)).in(values(3e200, -4e200))
                .types(DOUBLE).expect(scalar(5));

        Input square = uniform(1, 2, 4, 4);
        for (char uplo : new char[] {'L', 'U'}) {
            changing("symm L" + uplo, m -> level3().symm('f', 'L', uplo, 2, m[0], m[1], 0.5, m[2]),
                    square, normal(4, 3), normal(4, 3)).needsJar();
            changing("symm R" + uplo, m -> level3().symm('f', 'R', uplo, 2, m[0], m[1], 0, m[2]),
                    square, normal(3, 4), normal(3, 4)).needsJar();
            // ND4J gives syrk a depth of 1.
            changing("syrk N" + uplo, m -> level3().syrk('f', uplo, 'N', 2, m[0], 0.5, m[1]), normal(4, 1), square)
                    .needsJar();
            changing("syrk T" + uplo, m -> level3().syrk('f', uplo, 'T', 2, m[0], 0, m[1]), normal(1, 4), square)
                    .needsJar();
            changing("syr2k " + uplo, m -> level3().syr2k('f', uplo, 'N', 2, m[0], m[1], 0.5, m[2]),
                    normal(4, 3), normal(4, 3), square).types(DOUBLE).needsJar();
        }

        // The CPU backend passes the diagonal's letter on where CBLAS wants a number, and so does nothing.
        Input triangles = values(2, 3, 1, 4).shape(2, 2);
        Input b = values(2, 4, 6, 8).shape(2, 2);
        trsm("LLNN", triangles, b, values(2, 4, 2.5, 3));
        trsm("LUNU", triangles, b, values(-32, -40, 12, 16));
        trsm("LLTN", triangles, b, values(0.5, 2, 3, 4));
        trsm("RUNN", triangles, b, values(2, 0.5, 6, -0.5));
        trsm("RLTU", triangles, b, values(4, 4, 12, 4));
        trmm("LLNN", triangles, b, values(8, 16, 52, 72));
        trmm("RUTU", triangles, b, values(28, 8, 60, 16));

        call("nrm2 of a view without a stride", in -> scalarOf(level1().nrm2(in[0].permute(1, 0, 2)), in[0]))
                .in(normal(2, 3, 4)).fails("dup() the view first");
    }

    /** The options are the side, the triangle, the transposition and the diagonal. */
    private void trsm(String options, Input a, Input b, Input expected) {
        char[] o = options.toCharArray();
        changing("trsm " + options, m -> level3().trsm('f', o[0], o[1], o[2], o[3], 2, m[0], m[1]), a, b)
                .expect(a, expected.shape(2, 2)).needsJar();
    }

    private void trmm(String options, Input a, Input b, Input expected) {
        char[] o = options.toCharArray();
        changing("trmm " + options, m -> level3().trmm('f', o[0], o[1], o[2], o[3], 2, m[0], m[1], m[1]), a, b)
                .types(DOUBLE).expect(a, expected.shape(2, 2)).needsJar();
    }

    /** Gives the code copies in f order that were last written on the host, and returns them all. */
    private CallCase changing(String name, Consumer<INDArray[]> code, Input... inputs) {
        return calls(name, in -> {
            INDArray[] copies = Arrays.stream(in).map(Matrices::hostWrittenCopy).toArray(INDArray[]::new);
            code.accept(copies);
            return copies;
        }).in(inputs).plain();
    }

    private static INDArray scalarOf(double value, INDArray like) {
        return Nd4j.scalar(like.dataType(), value);
    }

    private static Level1 level1() {
        return Nd4j.getBlasWrapper().level1();
    }

    private static Level3 level3() {
        return Nd4j.getBlasWrapper().level3();
    }
}

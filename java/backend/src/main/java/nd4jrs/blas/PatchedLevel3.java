package nd4jrs.blas;

import nd4jrs.buffer.AddressLoans;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.jcublas.blas.JcublasLevel3;

/**
 * ND4J's CUDA routines for matrices, with their operands on loan: see {@link AddressLoans}.
 *
 * <p>The stock ones take every side, triangle and diagonal for the default unless it is the character with code 1.
 */
public class PatchedLevel3 extends JcublasLevel3 {
    @Override
    public void symm(char order, char side, char uplo, double alpha, INDArray a, INDArray b, double beta, INDArray c) {
        AddressLoans.run(() -> super.symm(order, code(side, 'R'), code(uplo, 'U'), alpha, a, b, beta, c));
    }

    @Override
    public void syrk(char order, char uplo, char trans, double alpha, INDArray a, double beta, INDArray c) {
        AddressLoans.run(() -> super.syrk(order, code(uplo, 'U'), Character.toUpperCase(trans), alpha, a, beta, c));
    }

    @Override
    public void syr2k(char order, char uplo, char trans, double alpha, INDArray a, INDArray b, double beta,
            INDArray c) {
        AddressLoans.run(() -> super.syr2k(order, code(uplo, 'U'), trans, alpha, a, b, beta, c));
    }

    @Override
    public void trmm(char order, char side, char uplo, char trans, char diag, double alpha, INDArray a, INDArray b,
            INDArray c) {
        AddressLoans.run(() -> super.trmm(
                order, code(side, 'R'), code(uplo, 'U'), Character.toUpperCase(trans), code(diag, 'U'), alpha,
                a, b, c));
    }

    @Override
    public void trsm(char order, char side, char uplo, char trans, char diag, double alpha, INDArray a, INDArray b) {
        AddressLoans.run(() -> super.trsm(
                order, code(side, 'R'), code(uplo, 'U'), Character.toUpperCase(trans), code(diag, 'U'), alpha, a, b));
    }

    /** The code that the stock class expects for an option whose other value has this letter. */
    private static char code(char option, char letter) {
        return Character.toUpperCase(option) == letter ? 1 : option;
    }
}

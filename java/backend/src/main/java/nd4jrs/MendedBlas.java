package nd4jrs;

import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.blas.JcublasLapack;
import org.nd4j.linalg.jcublas.blas.JcublasLevel1;
import org.nd4j.linalg.jcublas.blas.JcublasLevel3;

/**
 * ND4J's CUDA classes for BLAS and LAPACK, without the faults that the native library cannot see.
 *
 * <p>The stock ones throw if an output was last written on the host, leave the host's copy of swap's first operand
 * stale, and take every side, triangle and diagonal for the default unless it is the character with code 1.
 */
final class MendedBlas {
    private MendedBlas() {}

    private static void upload(INDArray... arrays) {
        for (INDArray array : arrays) {
            Nd4j.getAffinityManager().ensureLocation(array, Location.DEVICE);
        }
    }

    /** The code that the stock classes expect for an option whose other value has this letter. */
    private static char code(char option, char letter) {
        return Character.toUpperCase(option) == letter ? 1 : option;
    }

    static final class Vectors extends JcublasLevel1 {
        @Override
        public void swap(INDArray x, INDArray y) {
            upload(y);
            super.swap(x, y);
            Nd4j.getAffinityManager().tagLocation(x, Location.DEVICE);
        }

        @Override
        public void copy(INDArray x, INDArray y) {
            upload(y);
            super.copy(x, y);
        }

        @Override
        public void scal(long n, double alpha, INDArray x) {
            upload(x);
            super.scal(n, alpha, x);
        }
    }

    static final class Matrices extends JcublasLevel3 {
        @Override
        public void symm(
                char order, char side, char uplo, double alpha, INDArray a, INDArray b, double beta, INDArray c) {
            upload(c);
            super.symm(order, code(side, 'R'), code(uplo, 'U'), alpha, a, b, beta, c);
        }

        @Override
        public void syrk(char order, char uplo, char trans, double alpha, INDArray a, double beta, INDArray c) {
            upload(c);
            super.syrk(order, code(uplo, 'U'), Character.toUpperCase(trans), alpha, a, beta, c);
        }

        @Override
        public void syr2k(
                char order, char uplo, char trans, double alpha, INDArray a, INDArray b, double beta, INDArray c) {
            upload(c);
            super.syr2k(order, code(uplo, 'U'), trans, alpha, a, b, beta, c);
        }

        @Override
        public void trmm(char order, char side, char uplo, char trans, char diag, double alpha, INDArray a, INDArray b,
                INDArray c) {
            upload(b);
            super.trmm(order, code(side, 'R'), code(uplo, 'U'), Character.toUpperCase(trans), code(diag, 'U'), alpha,
                    a, b, c);
        }

        @Override
        public void trsm(
                char order, char side, char uplo, char trans, char diag, double alpha, INDArray a, INDArray b) {
            upload(b);
            super.trsm(order, code(side, 'R'), code(uplo, 'U'), Character.toUpperCase(trans), code(diag, 'U'), alpha,
                    a, b);
        }
    }

    static final class Factorisations extends JcublasLapack {
        @Override
        public INDArray getrf(INDArray a) {
            upload(a);
            return super.getrf(a);
        }

        @Override
        public void potrf(INDArray a, boolean lower) {
            upload(a);
            super.potrf(a, lower);
        }

        @Override
        public void geqrf(INDArray a, INDArray r) {
            upload(a);
            super.geqrf(a, r);
        }

        @Override
        public int syev(char jobz, char uplo, INDArray a, INDArray values) {
            upload(a, values);
            return super.syev(jobz, uplo, a, values);
        }

        @Override
        public void gesvd(INDArray a, INDArray values, INDArray u, INDArray vt) {
            upload(a, values, u, vt);
            super.gesvd(a, values, u, vt);
        }
    }
}

package nd4jrs.blas;

import nd4jrs.buffer.AddressLoans;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.jcublas.blas.JcublasLapack;

/** ND4J's CUDA factorisations, with their operands and temporaries on loan: see {@link AddressLoans}. */
public class PatchedLapack extends JcublasLapack {
    @Override
    public INDArray getrf(INDArray a) {
        return AddressLoans.during(() -> super.getrf(a));
    }

    @Override
    public void potrf(INDArray a, boolean isLower) {
        AddressLoans.run(() -> super.potrf(a, isLower));
    }

    @Override
    public void geqrf(INDArray a, INDArray r) {
        AddressLoans.run(() -> super.geqrf(a, r));
    }

    @Override
    public int syev(char jobz, char uplo, INDArray a, INDArray values) {
        return AddressLoans.during(() -> super.syev(jobz, uplo, a, values));
    }

    @Override
    public void gesvd(INDArray a, INDArray values, INDArray u, INDArray vt) {
        AddressLoans.run(() -> super.gesvd(a, values, u, vt));
    }
}

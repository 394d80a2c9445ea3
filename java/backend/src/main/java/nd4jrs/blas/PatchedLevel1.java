package nd4jrs.blas;

import nd4jrs.buffer.AddressLoans;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.blas.JcublasLevel1;

/** ND4J's CUDA routines for vectors, with their operands on loan: see {@link AddressLoans}. */
public class PatchedLevel1 extends JcublasLevel1 {
    @Override
    public double dot(long n, double alpha, INDArray x, INDArray y) {
        return AddressLoans.during(() -> super.dot(n, alpha, x, y));
    }

    @Override
    public double nrm2(INDArray x) {
        return AddressLoans.during(() -> super.nrm2(x));
    }

    @Override
    public int iamax(INDArray x) {
        return AddressLoans.during(() -> super.iamax(x));
    }

    @Override
    public int iamax(long n, INDArray x, int stride) {
        return AddressLoans.during(() -> super.iamax(n, x, stride));
    }

    @Override
    public void copy(INDArray x, INDArray y) {
        AddressLoans.run(() -> super.copy(x, y));
    }

    @Override
    public void scal(long n, double alpha, INDArray x) {
        AddressLoans.run(() -> super.scal(n, alpha, x));
    }

    /** The stock method does not say that it has written to x. */
    @Override
    public void swap(INDArray x, INDArray y) {
        AddressLoans.run(() -> {
            super.swap(x, y);
            Nd4j.getAffinityManager().tagLocation(x, Location.DEVICE);
        });
    }
}

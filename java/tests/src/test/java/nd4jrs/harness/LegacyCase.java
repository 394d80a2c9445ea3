package nd4jrs.harness;

import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A case that runs a legacy op by family and number, whether or not ND4J has a class for it. The inputs are x and, if
 * the op has one, y. The y of a scalar op is its scalar, or with {@link #along} one scalar per sub-array.
 */
public final class LegacyCase extends Case<LegacyCase> {
    final Family family;
    final int number;
    Object[] extras;
    int[] dimensions = {};
    boolean keepDims;
    boolean biasCorrected = true;

    LegacyCase(Family family, int number, String name) {
        super(name);
        this.family = family;
        this.number = number;
    }

    /** The extra arguments. */
    public LegacyCase extras(double... arguments) {
        extras = DoubleStream.of(arguments).boxed().toArray();
        return this;
    }

    /** The dimensions to reduce or broadcast along. A reduction without them covers the whole array. */
    public LegacyCase along(int... axes) {
        dimensions = axes;
        return this;
    }

    /** Keeps reduced dimensions, with size 1. */
    public LegacyCase keepDims() {
        keepDims = true;
        return this;
    }

    /** Divides by n, not n - 1. For {@link Family#SUMMARY_STATS}. */
    public LegacyCase biased() {
        biasCorrected = false;
        return this;
    }

    @Override
    INDArray[] run(INDArray[] in, INDArray[] out) {
        INDArray x = in.length > 0 ? in[0] : null;
        INDArray y = in.length > 1 ? in[1] : null;
        INDArray z = out != null ? out[0] : Nd4j.createUninitialized(family.resultType(x.dataType()), shape(x));
        return new INDArray[] {new LegacyCall(this, x, y, z).execute()};
    }

    long[] shape(INDArray x) {
        if (!family.reduces()) {
            return x.shape();
        }
        return Shape.reductionShape(x, Shape.normalizeAxis(x.rank(), dimensions.clone()), true, keepDims);
    }

    @Override
    List<String> covered() {
        return List.of(family.key(number));
    }

    @Override
    String arguments() {
        return " " + family.key(number) + (extras == null ? "" : labelled("extras", Arrays.toString(extras)))
                + labelled("along", Arrays.toString(dimensions));
    }

    @Override
    LegacyCase self() {
        return this;
    }
}

package nd4jrs.samediff;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A graph being built for a gradient check. Its variables are DOUBLE, and seeded. */
final class Graph {
    final SameDiff sd = SameDiff.create();
    /** The values of the variables whose gradients are judged, by name. */
    final Map<String, INDArray> variables = new LinkedHashMap<>();

    private final Random random = new Random(1);

    /** A variable of standard normal numbers. */
    SDVariable normal(long... shape) {
        return variable(gaussian(shape));
    }

    /** A variable of numbers between two bounds. */
    SDVariable uniform(double low, double high, long... shape) {
        return variable(draw(shape, () -> low + (high - low) * random.nextDouble()));
    }

    /** A variable of numbers between 0.5 and 2. */
    SDVariable positive(long... shape) {
        return uniform(0.5, 2, shape);
    }

    /** A DOUBLE constant. */
    SDVariable constant(double... values) {
        return sd.constant(Nd4j.createFromArray(values));
    }

    /** An INT32 vector, for indices, axes and shapes. */
    SDVariable ints(int... values) {
        return sd.constant(Nd4j.createFromArray(values));
    }

    /** An INT32 matrix. */
    SDVariable rows(int[]... rows) {
        return sd.constant(Nd4j.createFromArray(rows));
    }

    INDArray gaussian(long... shape) {
        return draw(shape, random::nextGaussian);
    }

    private SDVariable variable(INDArray value) {
        String name = "input" + variables.size();
        variables.put(name, value);
        return sd.var(name, value.dup());
    }

    private static INDArray draw(long[] shape, DoubleSupplier next) {
        long length = LongStream.of(shape).reduce(1, Math::multiplyExact);
        return Nd4j.createFromArray(DoubleStream.generate(next).limit(length).toArray()).reshape(shape);
    }
}

package nd4jrs.models;

import java.util.Random;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Inputs from Java's generator, so that every backend gets the same. */
final class Inputs {
    private Inputs() { }

    static INDArray uniform(long... shape) {
        Random random = new Random(1);
        float[] values = new float[ArrayUtil.prod(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextFloat();
        }
        return Nd4j.createFromArray(values).reshape(shape);
    }
}

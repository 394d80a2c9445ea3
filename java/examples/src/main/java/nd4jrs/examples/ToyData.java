package nd4jrs.examples;

import java.util.Random;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Seeded data that a small network learns in a few steps. */
public final class ToyData {
    private ToyData() {}

    /** Normal features. An example's class is the largest of its first features. */
    public static DataSet largestFeature(int count, int width, int classes, long seed) {
        Random random = new Random(seed);
        float[][] features = new float[count][width];
        float[][] labels = new float[count][classes];
        for (int row = 0; row < count; row++) {
            int best = 0;
            for (int i = 0; i < width; i++) {
                features[row][i] = (float) random.nextGaussian();
                best = i < classes && features[row][i] > features[row][best] ? i : best;
            }
            labels[row][best] = 1;
        }
        return new DataSet(Nd4j.create(features), Nd4j.create(labels));
    }
}

package nd4jrs.examples;

import java.util.List;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A handwritten digit: 28 by 28 unsigned bytes, and which digit it is. */
final class Digit {
    final byte[] pixels;
    final int label;

    Digit(byte[] pixels, int label) {
        this.pixels = pixels;
        this.label = label;
    }

    /** Rows of pixels from 0 to 1, with one-hot labels. */
    static DataSet batch(List<Digit> digits) {
        int count = digits.size();
        float[] features = new float[count * Models.PIXELS];
        float[] labels = new float[count * Models.CLASSES];
        for (int row = 0; row < count; row++) {
            Digit digit = digits.get(row);
            for (int i = 0; i < Models.PIXELS; i++) {
                features[row * Models.PIXELS + i] = Byte.toUnsignedInt(digit.pixels[i]) / 255f;
            }
            labels[row * Models.CLASSES + digit.label] = 1;
        }
        return new DataSet(Nd4j.createFromArray(features).reshape(count, Models.PIXELS),
                Nd4j.createFromArray(labels).reshape(count, Models.CLASSES));
    }
}

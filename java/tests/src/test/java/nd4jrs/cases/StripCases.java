package nd4jrs.cases;

import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/**
 * Depthwise convolution and pooling go in strips of eight pixels or examples, of single channels or of vectors of four.
 * Whole numbers keep sums exact, and make ties.
 */
final class StripCases extends Cases {
    private static final double INFINITY = Double.POSITIVE_INFINITY;

    @Override
    protected void define() {
        for (int last = 0; last < 2; last++) {
            // Kernel, stride, padding and dilation.
            depthwise(last, 2, 15, 5, 3, 1, 1, 1);
            depthwise(last, 1, 19, 9, 5, 2, 2, 1);
            depthwise(last, 1, 17, 8, 7, 3, 5, 1);
            depthwise(last, 1, 21, 6, 3, 1, 2, 2);
            depthwise(last, 15, 3, 4, 3, 2, 1, 1);
            pool(last, 2, 15, 5, 3, 1, 1);
            pool(last, 1, 31, 7, 3, 2, 1);
            pool(last, 9, 5, 4, 2, 2, 0);
            pool(last, 1, 14, 13, 6, 6, 0);
        }
        // Enough strips for the weights' gradient to be split over blocks.
        depthwise(1, 3, 64, 12, 3, 1, 1, 1);
        // A large image of three channels, made of many.
        op("deconv2d").in(small(2, 40, 40, 16), small(4, 4, 3, 16), small(3)).ints(4, 4, 2, 2, 1, 1, 1, 1, 0, 1)
                .types(FLOAT).plain();
        // More taps than a byte can number.
        op("maxpool2d_bp").in(small(1, 2, 18, 17), small(1, 2, 2, 1)).ints(17, 17, 1, 1, 0, 0, 1, 1, 0, 0, 0)
                .types(FLOAT).plain();
        // Padding never wins, the two zeros tie, and the first NaN beats all. The CPU backend passes over those.
        op("maxpool2d_bp").in(values(-INFINITY, -0.0, 0, INFINITY, Double.NaN, Double.NaN, -1).shape(1, 1, 7, 1),
                values(1, 2, 4, 8).shape(1, 1, 4, 1)).ints(2, 1, 2, 1, 1, 0, 1, 1, 0, 0, 0).types(FLOATS)
                .expect(values(1, 2, 0, 0, 4, 8, 0).shape(1, 1, 7, 1));
        // The last pixel is in no window of the first tap.
        op("depthwise_conv2d_bp").in(values(1, 2, 3, 4, 5, 6, 7, INFINITY).shape(1, 1, 8, 1),
                values(1, 1).shape(2, 1, 1, 1), values(1, 1, 1, 1, 1, 1, 1).shape(1, 1, 7, 1))
                .ints(2, 1, 1, 1, 0, 0, 1, 1, 0)
                .expect(values(1, 2, 2, 2, 2, 2, 2, 1).shape(1, 1, 8, 1), values(28, INFINITY).shape(2, 1, 1, 1));
    }

    private static Input small(long... shape) {
        return integers(-2, 2, shape);
    }

    private static Input image(int last, long batch, long height, long width) {
        return last == 1 ? small(batch, height, width, 12) : small(batch, 3, height, width);
    }

    private void depthwise(int last, int batch, int height, int width, int kernel, int stride, int pad, int dilation) {
        int channels = last == 1 ? 12 : 3;
        int slack = 2 * pad - (kernel - 1) * dilation - 1;
        Input image = image(last, batch, height, width);
        Input weights = small(kernel, kernel, channels, 1);
        Input gradient = image(last, batch, (height + slack) / stride + 1, (width + slack) / stride + 1);
        long[] ints = {kernel, kernel, stride, stride, pad, pad, dilation, dilation, 0, last};
        op("depthwise_conv2d").in(image, weights, small(channels)).ints(ints).types(FLOATS).plain();
        op("depthwise_conv2d_bp").in(image, weights, gradient).ints(ints).types(FLOATS).plain();
    }

    private void pool(int last, int batch, int height, int width, int kernel, int stride, int pad) {
        int slack = 2 * pad - kernel;
        Input image = image(last, batch, height, width);
        Input gradient = image(last, batch, (height + slack) / stride + 1, (width + slack) / stride + 1);
        long[] ints = {kernel, kernel, stride, stride, pad, pad, 1, 1, 0, 0, last};
        for (String name : new String[] {"maxpool2d", "avgpool2d"}) {
            op(name).in(image).ints(ints).types(FLOATS).plain();
            op(name + "_bp").in(image, gradient).ints(ints).types(FLOATS).plain();
        }
    }
}

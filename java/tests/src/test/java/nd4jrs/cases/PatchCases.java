package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;

/** im2col takes kernel, stride, padding and dilation, as pairs, then 1 for "same" padding. */
final class PatchCases extends Cases {
    @Override
    protected void define() {
        op("im2col").in(normal(2, 3, 6, 7)).ints(3, 3, 1, 1, 0, 0, 1, 1, 0).types(FLOATS);
        op("im2col").in(normal(2, 3, 6, 7)).ints(2, 3, 2, 1, 1, 2, 1, 1, 0);
        op("im2col").in(normal(1, 2, 9, 8)).ints(3, 2, 1, 2, 0, 1, 2, 3, 0);
        op("im2col").in(normal(2, 3, 5, 5)).ints(3, 3, 2, 2, 1, 1, 1, 1, 1);
        op("im2col").in(normal(2, 3, 4, 4)).ints(1, 1, 1, 1, 0, 0, 1, 1, 0);
        op("im2col").in(normal(1, 1, 3, 3)).ints(2, 2, 1, 1, 1, 1, 1, 1, 0).floats(7);
        op("im2col").in(normal(4, 20, 12, 12)).ints(5, 5, 1, 1, 0, 0, 1, 1, 0).types(FLOAT);
        op("im2col").in(normal(3, 6, 7)).ints(3, 3, 1, 1, 0, 0, 1, 1, 0).fails("im2col");
        op("im2col").in(normal(1, 1, 6, 7)).ints(3, 3, 0, 1, 0, 0, 1, 1, 0).fails("im2col");
        op("im2col_bp").in(normal(2, 3, 6, 7), normal(2, 3, 2, 3, 4, 9)).ints(2, 3, 2, 1, 1, 2, 1, 1, 0);
        op("im2col_bp").in(normal(2, 3, 5, 6), normal(2, 3, 2, 2, 5, 6)).ints(2, 2, 1, 1, 0, 0, 1, 1, 1).plain();
        op("im2col_bp").in(normal(1, 1, 4, 4), normal(1, 1, 2, 2, 2, 3)).ints(2, 2, 1, 1, 0, 0, 2, 1, 0)
                .gradientOf("im2col").plain();

        // col2im takes stride, padding, the image's size and dilation.
        op("col2im").in(normal(2, 3, 3, 3, 4, 5)).ints(1, 1, 0, 0, 6, 7, 1, 1, 0).types(FLOATS);
        op("col2im").in(normal(2, 3, 2, 3, 4, 9)).ints(2, 1, 1, 2, 6, 7, 1, 1, 0);
        op("col2im").in(normal(1, 2, 3, 2, 5, 4)).ints(1, 2, 0, 1, 9, 8, 2, 3, 0);
        op("col2im").in(normal(1, 2, 2, 2, 2, 2)).ints(3, 3, 0, 0, 6, 6, 1, 1, 0);
        op("col2im").in(normal(4, 20, 5, 5, 8, 8)).ints(1, 1, 0, 0, 12, 12, 1, 1, 0).types(FLOAT);
        op("col2im").in(normal(2, 3, 4, 5)).ints(1, 1, 0, 0, 6, 7, 1, 1, 0).fails("col2im");

        // Upsampling takes its factors, then 1 for channels first. Its gradients take only that flag.
        op("upsampling2d").in(normal(2, 3, 2, 4)).ints(2, 3, 1).types(FLOATS);
        op("upsampling2d").in(normal(2, 3, 2, 4)).ints(3, 1);
        op("upsampling2d_bp").in(normal(2, 3, 2, 4), normal(2, 3, 4, 12)).ints(1);
        op("upsampling2d_bp").in(normal(1, 2, 2, 3), normal(1, 4, 6, 3)).ints(2, 3).gradientOf("upsampling2d").plain();
        op("upsampling3d").in(normal(2, 2, 2, 3, 2)).ints(2, 1, 3, 1);
        op("upsampling3d_bp").in(normal(2, 2, 3, 2, 2), normal(2, 4, 6, 6, 2));
        op("upsampling3d_bp").in(normal(1, 2, 1, 2, 2), normal(1, 4, 2, 2, 2)).ints(2, 2, 1)
                .gradientOf("upsampling3d").plain();
        op("upsampling2d").in(normal(1, 1, 2, 2)).ints(2, 0).fails("a factor must be positive, but is 0");
        op("upsampling2d_bp").in(normal(1, 1, 2, 2), normal(1, 1, 5, 4)).ints(1).fails("whole ratios");
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** Colours, outlines and patches. */
final class ImageCases extends Cases {
    private static final Input IMAGES = uniform(0, 1, 2, 4, 5, 3);

    @Override
    protected void define() {
        op("rgb_to_yuv").in(IMAGES).types(FLOATS).inPlace();
        for (String name : List.of("rgb_to_yuv", "yuv_to_rgb", "rgb_to_yiq", "yiq_to_rgb", "rgb_to_hsv")) {
            op(name).in(uniform(0, 1, 4, 3, 5)).ints(1).plain();
        }
        op("rgb_to_grs").in(IMAGES);
        op("rgb_to_grs").in(integers(0, 255, 3, 4)).ints(-2).types(INT32).plain();
        op("rgb_to_hsv").in(values(0, 0, 0, 2, 2, 2, 1, 1, 0, 1, 0, 1).shape(4, 3)).plain();
        op("rgb_to_yiq").in(empty(0, 4, 3)).expect(empty(0, 4, 3)).plain();
        op("rgb_to_hsv").in(normal(3, 4)).fails("must have 3 channels");

        // The CPU backend rounds a hue to float32 in every type.
        op("hsv_to_rgb").in(IMAGES).types(FLOAT);
        op("hsv_to_rgb").in(values(0.1, 0.5, 2, 1, 1, 1).shape(2, 3)).plain()
                .expect(values(2, 1.6, 1, 1, 0, 0).shape(2, 3));
        op("adjust_hue").in(IMAGES).floats(0.4).types(FLOAT).inPlace();
        op("adjust_hue").in(uniform(0, 255, 3, 2, 4), scalar(-0.7)).ints(0).types(FLOAT).plain();
        op("adjust_hue").in(IMAGES).floats(1.5).fails("but is 1.5");
        op("adjust_saturation").in(IMAGES).floats(1.5).types(FLOAT).plain();
        op("adjust_saturation").in(normal(2, 3)).floats(2).fails("rank 3 or more");
        op("adjust_contrast").in(IMAGES).floats(2).plain();
        // The CPU backend overwrites the input too.
        op("adjust_contrast_v2").in(values(0, 1, 4, 3, 8, 2, 0, 2).shape(2, 1, 2, 2), scalar(0.5)).inPlace()
                .expect(values(1, 1.5, 3, 2.5, 6, 2, 2, 2).shape(2, 1, 2, 2));
        op("adjust_contrast_v2").in(IMAGES).fails("needs at least 1 floating-point");

        // Whole, overhanging and inverted; then overhanging, flat and outside.
        Input boxes = values(0, 0, 1, 1, 0.4, 0.3, 1.5, 0.8, 0.9, 0, 0.1, 1,
                -0.5, 0.3, 0.7, 0.9, 0.4, 0, 0.4, 1, 2, 2, 3, 3).shape(2, 3, 4);
        op("draw_bounding_boxes").in(IMAGES, boxes, normal(2, 4)).types(FLOAT).inPlace();
        op("draw_bounding_boxes").in(IMAGES, boxes, empty(0, 4)).types(FLOAT).plain();
        op("draw_bounding_boxes").in(IMAGES, boxes, normal(2, 2)).fails("do not cover 3 channels");
        op("draw_bounding_boxes").in(IMAGES, normal(1, 3, 4), normal(2, 3)).fails("must have shape [2, 3, 4]");

        op("extract_image_patches").in(IMAGES).ints(2, 2, 1, 2, 2, 1, 0);
        op("extract_image_patches").in(integers(1, 99, 1, 4, 5, 2)).ints(3, 2, 1, 2, 1, 1, 1).types(INT32).plain();
        // The CPU backend pads by at most one pixel, whatever the patch's size.
        op("extract_image_patches").in(values(1, 2).shape(1, 1, 2, 1)).ints(1, 5, 1, 1, 1, 1, 1).plain()
                .expect(values(0, 0, 1, 2, 0, 0, 1, 2, 0, 0).shape(1, 1, 2, 5));
        op("extract_image_patches").in(IMAGES).ints(2, 2, 0, 1, 1, 1, 0).fails("stride 0");
    }
}

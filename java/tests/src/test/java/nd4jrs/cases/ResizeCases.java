package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.UINT8;

import java.util.List;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;

/** Resizing and cropping. Most cases shrink the rows and stretch the columns. */
final class ResizeCases extends Cases {
    private static final Input IMAGES = uniform(0, 1, 2, 9, 4, 3);
    private static final Input SIZE = indices(4, 7);
    private static final int NEAREST = 1;
    private static final int BICUBIC = 2;

    @Override
    protected void define() {
        op("resize_bilinear").in(IMAGES).ints(4, 7).types(FLOATS);
        op("resize_bilinear").in(uniform(0, 1, 3, 4, 8), SIZE).flags(true);
        op("resize_bilinear").in(uniform(0, 1, 2, 1, 5, 1), SIZE).flags(false, true);
        op("resize_bilinear").in(integers(0, 255, 1, 3, 4, 3)).ints(4, 7).types(UINT8).plain();
        op("resize_bilinear").in(empty(0, 3, 4, 1)).ints(2, 2).expect(empty(0, 2, 2, 1)).plain();
        op("resize_bilinear").in(IMAGES).ints(4, -7).fails("[4, -7]");
        op("resize_bilinear").in(IMAGES, SIZE).flags(true, true).fails("cannot both be aligned");
        op("resize_bilinear").in(empty(1, 0, 4, 1)).ints(2, 2).fails("no pixels");
        op("resize_bilinear").in(uniform(0, 1, 3, 4)).ints(2, 2).fails("rank 3 or 4");

        op("resize_nearest_neighbor").in(IMAGES).ints(4, 7);
        op("resize_nearest_neighbor").in(longs(Long.MAX_VALUE, 1).shape(1, 2, 1)).ints(2, 3).types(INT64).plain();
        op("resize_bicubic").in(IMAGES, SIZE).types(FLOAT);
        op("resize_area").in(IMAGES).ints(4, 7).types(FLOAT);
        resized("resize_area").flags(true);
        // Each pixel covers hundreds, along the rows and then along the columns.
        op("resize_area").in(uniform(0, 1, 2, 900, 4, 3)).ints(3, 7).types(FLOAT);
        op("image_resize").in(uniform(0, 1, 1, 3, 700, 2), SIZE).ints(0).flags(false, true).types(FLOAT);
        for (String name : List.of("resize_nearest_neighbor", "resize_bicubic")) {
            resized(name).flags(true);
            resized(name).flags(false, true);
        }

        resized("resize_images");
        resized("resize_images").ints(NEAREST).flags(true);
        op("resize_images").in(IMAGES).ints(4, 7, 3).types(FLOAT).plain();
        op("resize_images").in(IMAGES, SIZE, scalar(0).as(INT32)).flags(false, true).types(FLOAT).plain();
        // The CPU backend leaves the output unwritten. Halfway between two pixels, any symmetric filter gives the mean.
        op("resize_images").in(values(1, 3).shape(1, 1, 2, 1)).ints(1, 3, BICUBIC).flags(true).types(FLOAT).plain()
                .expect(values(1, 2, 3).shape(1, 1, 3, 1));
        resized("resize_images").ints(4).fails("but is 4");

        for (int method = 0; method < 8; method++) {
            resized("image_resize").ints(method);
            resized("image_resize").ints(method).flags(false, true);
        }
        for (int grid = 0; grid < 3; grid++) {
            resized("image_resize").ints(BICUBIC, grid).floats(-0.75).flags(false, false, false);
        }
        for (int rounding = 0; rounding < 4; rounding++) {
            op("image_resize").in(IMAGES, indices(6, 8)).ints(NEAREST, rounding % 2, rounding).types(FLOAT).plain();
        }
        op("image_resize").in(IMAGES, SIZE).ints(5).flags(false, true).types(FLOAT);
        // The CPU backend misshapes the result for a single image, and ignores the width that it chose for the ratio.
        op("image_resize").in(filled(2, 2, 4, 1), indices(3, 1)).flags(true).types(FLOAT).plain()
                .expect(filled(2, 3, 6, 1));
        resized("image_resize").ints(0, 0).fails("needs half-pixel");

        Input boxes = values(0, 0.1, 1, 0.8, 0.9, -0.3, 0.2, 1.2).shape(2, 4);
        op("crop_and_resize").in(IMAGES, boxes, indices(1, 0), indices(3, 5)).floats(7).types(FLOAT);
        op("crop_and_resize").in(IMAGES, boxes, indices(1, 1), indices(1, 5)).ints(NEAREST).plain();
        // The CPU backend truncates the boxes to the type of the images.
        op("crop_and_resize").in(values(0, 10, 20).shape(1, 1, 3, 1), values(0, 0.25, 0, 1).shape(1, 4).as(FLOAT),
                indices(0), indices(1, 2)).types(INT32).plain().expect(values(5, 20).shape(1, 1, 2, 1));
        op("crop_and_resize").in(IMAGES, boxes, indices(0, 2), SIZE).fails("image 2");
        op("crop_and_resize").in(IMAGES, boxes, indices(0), SIZE).fails("each of 2 boxes");
    }

    private CustomCase resized(String name) {
        return op(name).in(IMAGES, SIZE).types(FLOAT).plain();
    }
}

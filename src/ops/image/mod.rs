//! Ops on images, which have their channels last unless an argument says otherwise.

mod colour;
mod crop;
mod filters;
mod non_max_suppression;
mod resize;

use self::colour::{Mix, RGB_TO_YIQ, RGB_TO_YUV, YIQ_TO_RGB, YUV_TO_RGB};
use self::resize::Resize;
use crate::ops::framework::{Direct, ops, shapes};

ops! {
    "resize_bilinear":         1 -> 1, ints -2 => Resize(resize::bilinear);
    "resize_nearest_neighbor": 1 -> 1, ints -2 => Resize(resize::nearest);
    "resize_bicubic":          2 -> 1 => Resize(resize::bicubic);
    "resize_area":             1 -> 1, ints -2 => Resize(resize::area);
    "resize_images":           1 -> 1 => Resize(resize::by_old_method);
    "image_resize":            2 -> 1, floats -2, ints -2 => Resize(resize::by_method);

    "crop_and_resize":         4 -> 1 => Direct(crop::crops_shape, crop::crop);
    "extract_image_patches":   1 -> 1, ints 7 => Direct(crop::patches_shape, crop::extract_patches);
    "draw_bounding_boxes":     3 -> 1, in_place => Direct(shapes::like_input, crop::draw_boxes);

    "rgb_to_yuv":              1 -> 1, in_place => Mix(RGB_TO_YUV);
    "yuv_to_rgb":              1 -> 1, in_place => Mix(YUV_TO_RGB);
    "rgb_to_yiq":              1 -> 1, in_place => Mix(RGB_TO_YIQ);
    "yiq_to_rgb":              1 -> 1, in_place => Mix(YIQ_TO_RGB);
    "rgb_to_grs":              1 -> 1 => Mix(colour::RGB_TO_GREY);
    "rgb_to_hsv":              1 -> 1, in_place => Direct(shapes::like_input, colour::rgb_to_hsv);
    "hsv_to_rgb":              1 -> 1, in_place => Direct(shapes::like_input, colour::hsv_to_rgb);
    "adjust_hue":              1 -> 1, in_place => Direct(shapes::like_input, colour::adjust_hue);
    "adjust_saturation":       1 -> 1, in_place => Direct(shapes::like_input, colour::adjust_saturation);
    "adjust_contrast":         1 -> 1, in_place => Direct(shapes::like_input, colour::adjust_contrast::<false>);
    "adjust_contrast_v2":      1 -> 1, in_place => Direct(shapes::like_input, colour::adjust_contrast::<true>);
}

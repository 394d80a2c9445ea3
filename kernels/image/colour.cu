// Changes each pixel's three channels together. A hue is in turns.
#include "common/access.cuh"

#include "abi/image.h"

template <class T> struct Pixel {
    T channel[3];
};

template <class T> static DEVICE Pixel<T> to_hsv(const Pixel<T>& rgb) {
    const T red = rgb.channel[0], green = rgb.channel[1], blue = rgb.channel[2];
    const T value = maximum(red, maximum(green, blue));
    const T chroma = value - minimum(red, minimum(green, blue));
    const T sixths = chroma == T(0)   ? T(0)
                     : value == red   ? (green - blue) / chroma + (green < blue ? T(6) : T(0))
                     : value == green ? (blue - red) / chroma + T(2)
                                      : (red - green) / chroma + T(4);
    return {{sixths / T(6), value == T(0) ? T(0) : chroma / value, value}};
}

// Each primary is full within a sixth of a turn of its own hue, and fades over the next sixth.
template <class T> static DEVICE Pixel<T> to_rgb(const Pixel<T>& hsv) {
    const T sixths = T(6) * (hsv.channel[0] - floor(hsv.channel[0]));
    const T value = hsv.channel[2];
    Pixel<T> rgb;
    UNROLL
    for (int i = 0; i < 3; ++i) {
        const T apart = fabs(sixths - T(2 * i));
        rgb.channel[i] = value - value * hsv.channel[1] * clamp(minimum(apart, T(6) - apart) - T(1), T(0), T(1));
    }
    return rgb;
}

template <class T> static DEVICE Pixel<T> recoloured(const ColourArgs& args, const Pixel<T>& pixel) {
    const auto parameter = [&](int i) { return from_bits<T>(args.parameters[i]); };
    if (args.recolouring == Recolouring::Linear) {
        Pixel<T> mixed = {};
        UNROLL
        for (int i = 0; i < 9; ++i) mixed.channel[i / 3] += parameter(i) * pixel.channel[i % 3];
        return mixed;
    }
    Pixel<T> hsv = args.recolouring == Recolouring::HsvToRgb ? pixel : to_hsv(pixel);
    if (args.recolouring == Recolouring::Hue) hsv.channel[0] += parameter(0);
    if (args.recolouring == Recolouring::Saturation) hsv.channel[1] = clamp(hsv.channel[1] * parameter(0), T(0), T(1));
    return args.recolouring == Recolouring::RgbToHsv ? hsv : to_rgb(hsv);
}

template <class T> static DEVICE void recolour_pixel(const ColourArgs& args) {
    if (thread_number() >= args.offsets.count) return;
    const auto place = locate(args.offsets, thread_number());
    Pixel<T> pixel;
    UNROLL
    for (uint32_t i = 0; i < 3; ++i) pixel.channel[i] = load<T>(args.input, place.at[1] + i * args.input_stride);
    pixel = recoloured(args, pixel);
    UNROLL
    for (uint32_t i = 0; i < 3; ++i) {
        if (i < args.output_channels) store(args.output, place.at[0] + i * args.output_stride, pixel.channel[i]);
    }
}

KERNEL(recolour_f32, ColourArgs, THREADS) { recolour_pixel<float>(args); }
KERNEL(recolour_f64, ColourArgs, THREADS) { recolour_pixel<double>(args); }

package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;

/** lstmLayer's integer arguments are the format, the directions and three activations. */
final class LstmLayerCases extends Cases {
    private static final int TIME = 4;
    private static final int BATCH = 3;
    private static final int FEATURES = 2;
    private static final int UNITS = 4;
    private static final int TANH = 0;
    private static final int SIGMOID = 2;
    private static final boolean[] BARE = {false, false, false, false, false, true, false, false};
    private static final boolean[] UNMASKED = {true, false, true, true, true, true, true, true};
    private static final boolean[] EVERYTHING = {true, true, true, true, true, true, true, true};

    @Override
    protected void define() {
        forward(0, 0, UNMASKED).types(FLOATS);
        forward(1, 3, EVERYTHING).types(FLOAT);
        backward(2, 3, UNMASKED).types(FLOAT, FLOAT16);
        for (int[] form : new int[][] {{2, 0}, {1, 1}, {0, 2}, {2, 3}, {3, 4}}) {
            forward(form[0], form[1], EVERYTHING).types(DOUBLE).plain();
            backward(form[0], form[1], EVERYTHING).types(DOUBLE).plain();
        }
        forward(1, 1, BARE).plain();
        backward(1, 1, BARE).plain();
        forward(0, 2, new boolean[] {true, false, false, true, false, false, false, true}).plain();
        forward(0, 0, UNMASKED).floats(0.4).plain();
        backward(0, 1, UNMASKED).floats(0.4).gradientOf("lstmLayer", 3).plain();
        backward(1, 2, EVERYTHING).gradientOf("lstmLayer", 3).plain();

        activations(new long[] {7, 1, 9}, 0);
        activations(new long[] {6, 3, 4}, 0, 0.75, 1.5, 0.5, 0.25, 0.125);
        activations(new long[] {9, 8, 10}, 0, 0.75);
        activations(new long[] {2, 0, 5}, 0, -0.25);

        // Several tiles with ragged edges, read in packs and not; then a step large enough to be a GEMM.
        sized(2, 9, 132, true);
        sized(2, 10, 35, true);
        sized(2, 256, 256, false);
        op("lstmLayer_bp").in(normal(3, 2, 2), normal(2, 8), normal(2, 8), scalar(2))
                .ints(0, 0, SIGMOID, TANH, TANH).floats(0).flags(BARE).plain();
        op("lstmLayer_bp").in(normal(3, 2, 2), normal(2, 8), normal(2, 8), indices(1, 3), normal(3, 2, 2))
                .ints(0, 0, SIGMOID, TANH, TANH).floats(0).flags(false, true, false, false, false, true, false, false)
                .gradientOf("lstmLayer").plain();
        // With no steps, the last states are the initial ones.
        op("lstmLayer").in(empty(0, 1, 2), normal(2, 4), normal(1, 4), values(7).shape(1, 1))
                .ints(0, 0, SIGMOID, TANH, TANH).floats(0).flags(false, false, true, false, false, true, true, false)
                .expect(empty(0, 1, 1), values(7).shape(1, 1)).plain();

        cells();

        forward(3, 0, BARE).fails("is 3 in mode 0");
        forward(0, 5, BARE).fails("from 0 to 4, but is 5");
        forward(0, 0, BARE).floats(-1).fails("cannot be negative, but is -1");
        forward(0, 0, BARE).ints(0, 0, 11, TANH, TANH).fails("from 0 to 10, but is 11");
        forward(0, 0, BARE).ints(0, 2, SIGMOID, TANH, TANH).fails("needs a leading axis of size 2");
        forward(0, 0, new boolean[8]).fails("must ask for some output");
        forward(0, 0, BARE).in(normal(3, 3, 5), normal(2, 16), normal(4, 16)).fails("must have shape [5, 16]");
        backward(0, 0, BARE).in(normal(3, 3, 2), normal(2, 16), normal(4, 16), normal(3, 4))
                .fails("a gradient must have shape [3, 3, 4]");
    }

    private void cells() {
        Input[] weights = {normal(2, 12), normal(3, 12), normal(12)};
        op("lstmLayerCell").in(normal(4, 2), weights[0], weights[1], weights[2], normal(4, 3), normal(4, 3), normal(9))
                .ints(SIGMOID, TANH, TANH).floats(0.75).flags(true, true);
        op("lstmLayerCell").in(normal(2), weights[0], weights[1], normal(3), normal(3))
                .ints(SIGMOID, TANH, TANH).floats(0).flags(false, false).plain();
        op("lstmLayerCellBp")
                .in(normal(4, 2), weights[0], weights[1], weights[2], normal(4, 3), normal(4, 3), normal(9),
                        normal(4, 3))
                .ints(SIGMOID, TANH, TANH).floats(0).flags(true, true).gradientOf("lstmLayerCell");
        op("lstmLayerCellBp").in(normal(2), weights[0], weights[1], weights[2], normal(3), normal(3), normal(3))
                .ints(SIGMOID, TANH, TANH).floats(0).flags(true, false).gradientOf("lstmLayerCell").plain();
        op("lstmLayerCell").in(normal(4, 2), weights[0], weights[1], normal(5, 3), normal(4, 3))
                .ints(SIGMOID, TANH, TANH).floats(0).flags(false, false).fails("must have shape [4, 3]");
    }

    private void activations(long[] codes, double... clipAndSettings) {
        long[] ints = {0, 0, codes[0], codes[1], codes[2]};
        forward(0, 0, UNMASKED).ints(ints).floats(clipAndSettings).plain();
        backward(0, 0, UNMASKED).ints(ints).floats(clipAndSettings).gradientOf("lstmLayer", 3).plain();
    }

    private void sized(int time, int batch, int units, boolean inDouble) {
        Input[] in = {
            normal(time, batch, 3), uniform(-0.5, 0.5, 3, 4 * units), uniform(-0.1, 0.1, units, 4 * units),
            uniform(-1, 1, batch, units), uniform(-0.1, 0.1, time, batch, units)};
        boolean[] flags = {false, false, true, false, false, true, false, false};
        op("lstmLayer").in(Arrays.copyOf(in, 4)).ints(0, 0, SIGMOID, TANH, TANH).floats(0).flags(flags)
                .types(FLOAT).plain();
        op("lstmLayer_bp").in(in).ints(0, 0, SIGMOID, TANH, TANH).floats(0).flags(flags)
                .types(inDouble ? DOUBLE : FLOAT).plain();
    }

    private CustomCase forward(int format, int mode, boolean[] flags) {
        return layer("lstmLayer", operands(format, mode, flags), format, mode, flags);
    }

    private CustomCase backward(int format, int mode, boolean[] flags) {
        List<Input> in = operands(format, mode, flags);
        if (flags[5]) {
            in.add(mode == 4 ? normal(TIME, 2, BATCH, UNITS) : sequence(format, mode == 3 ? 2 * UNITS : UNITS));
        }
        IntStream.of(6, 7).filter(flag -> flags[flag]).forEach(flag -> in.add(perDirection(mode, BATCH, UNITS)));
        return layer("lstmLayer_bp", in, format, mode, flags);
    }

    private CustomCase layer(String name, List<Input> in, int format, int mode, boolean[] flags) {
        return op(name).in(in.toArray(Input[]::new)).ints(format, mode, SIGMOID, TANH, TANH).floats(0).flags(flags);
    }

    private static List<Input> operands(int format, int mode, boolean[] flags) {
        List<Input> in = new ArrayList<>(List.of(sequence(format, FEATURES), perDirection(mode, FEATURES, 4 * UNITS),
                perDirection(mode, UNITS, 4 * UNITS)));
        // The CPU backend refuses lengths of an integer type going backward.
        Input[] optional = {
            perDirection(mode, 4 * UNITS), values(2, 0, TIME).as(DOUBLE), perDirection(mode, BATCH, UNITS),
            perDirection(mode, BATCH, UNITS), perDirection(mode, 3 * UNITS)};
        IntStream.range(0, optional.length).filter(flag -> flags[flag]).forEach(flag -> in.add(optional[flag]));
        return in;
    }

    private static Input sequence(int format, int width) {
        return format == 1 ? normal(BATCH, TIME, width)
                : format == 2 ? normal(BATCH, width, TIME) : normal(TIME, BATCH, width);
    }

    private static Input perDirection(int mode, long... shape) {
        long[] leading = mode < 2 ? new long[0] : new long[] {2};
        return uniform(-1, 1, Stream.of(leading, shape).flatMapToLong(Arrays::stream).toArray());
    }
}

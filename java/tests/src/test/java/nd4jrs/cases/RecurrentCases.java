package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.nd4j.linalg.indexing.NDArrayIndex.point;

import java.util.Arrays;
import java.util.stream.Stream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.CustomCase;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** The older LSTM ops, and the GRU, SRU and plain recurrent layers. */
final class RecurrentCases extends Cases {
    @Override
    protected void define() {
        lstms();
        grus();
        srus();
        plainLayers();
    }

    private void lstms() {
        block("lstmBlock", indices(4).shape(), normal(4, 2, 5)).ints(1, 0).floats(1, 0.5).types(FLOAT, FLOAT16);
        block("lstmBlock", indices(4).shape(), normal(2, 5, 4)).ints(0, 1).floats(0, 0).plain();
        block("lstmBlock", indices(4).shape(), normal(2, 4, 5)).ints(1, 2).floats(1, -1).plain();
        block("lstmBlockCell", normal(2, 5)).ints(1).floats(1, 0.5);
        block("lstmBlock", indices(4).shape(), normal(4, 2, 5)).ints(1, 3).floats(1, 0).fails("but is 3");
        block("lstmBlockCell", normal(2, 6)).ints(1).floats(1, 0).fails("must have shape [9, 12]");

        projected("lstm", normal(4, 2, 5), 2).ints(1, 1).floats(0.75, 0.25, 1).types(FLOAT);
        projected("lstm", normal(4, 2, 5), 3).ints(0, 0).floats(0, 0, 0.5).plain();
        // Five examples take two blocks, and each step of 260 units has GEMMs.
        for (int units : new int[] {20, 260}) {
            op("lstm").in(normal(3, 5, 1), normal(5, 2), normal(5, units), weights(1, 4 * units), weights(2, 4 * units),
                    normal(3 * units), uniform(-0.1, 0.1, units, 2), normal(4 * units))
                    .ints(1, 1).floats(0.75, 0.1, 1).types(DOUBLE).plain();
        }
        projected("lstmCell", normal(2, 5), 2).ints(1, 1).floats(0, 0, 1);
        projected("lstmCell", normal(2, 5), 2).ints(1, 0).floats(0, 0, 1).fails("without a projection");
    }

    private CustomCase block(String name, Input... first) {
        return op(name).in(then(first, normal(2, 3), normal(2, 3), weights(8, 12), normal(3), normal(3), normal(3),
                normal(12)));
    }

    private CustomCase projected(String name, Input x, int width) {
        return op(name).in(x, normal(2, width), normal(2, 3), weights(5, 12), weights(width, 12), normal(9),
                weights(3, width), normal(12));
    }

    private void grus() {
        Input[] layer = {normal(4, 2, 5), normal(2, 3), weights(5, 9), weights(3, 9), normal(9)};
        op("gru").in(layer).types(FLOAT, DOUBLE, FLOAT16);
        // The CPU backend's gradient of the reset gate is wrong, and with it all five results.
        op("gru_bp").in(then(layer, normal(4, 2, 3))).gradientOf("gru");
        // Six examples take two blocks, whose threads share the depth of 20 units. Each step of 184 units has a GEMM.
        Input[] deep = {normal(2, 6, 1), normal(6, 20), weights(1, 60), weights(20, 60), normal(60).as(DOUBLE)};
        op("gru").in(deep).types(DOUBLE).plain();
        op("gru_bp").in(then(deep, normal(2, 6, 20))).gradientOf("gru").types(DOUBLE).plain();
        Input[] wide = {normal(2, 2, 1), normal(2, 184).as(DOUBLE), weights(1, 552).as(DOUBLE),
                uniform(-0.1, 0.1, 184, 552).as(DOUBLE), normal(552).as(DOUBLE)};
        op("gru").in(wide).types(DOUBLE).plain();
        op("gru_bp").in(then(wide, normal(2, 2, 184))).gradientOf("gru").types(DOUBLE).plain();
        op("gru_bp").in(then(layer, normal(4, 2, 2))).fails("must have shape [4, 2, 3]");

        Input[] cell = {normal(2, 5), normal(2, 3), weights(8, 6), weights(8, 3), normal(6), normal(3)};
        op("gruCell").in(cell);
        op("gruCell").in(normal(2, 4), cell[1], cell[2], cell[3], cell[4], cell[5]).fails("must have shape [7, 6]");
        // The CPU backend applies the reset gate on the wrong side of a product, which is harmless if all are equal.
        op("gruCell_bp").in(cell[0], cell[1], filled(0.25, 8, 6), cell[3], values(1, 1, 1, 0, -1, 2), cell[5],
                normal(2, 3), normal(2, 3), normal(2, 3), normal(2, 3));
        // The op takes total gradients, so finite differences apply where the gates are constants.
        op("gruCell_bp").in(cell[0], cell[1], filled(0, 8, 6).as(DOUBLE), cell[3], normal(6).as(DOUBLE), cell[5],
                normal(2, 3), normal(2, 3), normal(2, 3), normal(2, 3)).gradientOf(in -> {
                    INDArray[] out = run("gruCell", in);
                    return new INDArray[] {out[0], out[1], out[2], out[1].mul(in[1])};
                }, 4).plain();
    }

    private void srus() {
        Input[] oneWay = {normal(2, 3, 4), weights(9, 3), normal(6), normal(2, 3)};
        op("sru").in(then(oneWay, uniform(0, 2, 2, 3)));
        op("sru").in(normal(2, 3, 19), oneWay[1], oneWay[2], oneWay[3], uniform(0, 2, 2, 3)).plain();
        // Long enough to go in chunks, with gates so open that a state outlasts its chunk.
        op("sru").in(normal(2, 3, 300), oneWay[1], uniform(4, 5, 6), oneWay[3], uniform(0, 2, 2, 3)).types(DOUBLE)
                .plain();
        op("sru").in(oneWay[0], weights(3, 9), oneWay[2], oneWay[3], normal(2, 3)).fails("must have shape [9, 3]");
        op("sruCell").in(normal(2, 3), normal(2, 3), weights(3, 9), normal(6));
        calls("sru_bp", in -> sruGradients("sru", in, in[2].reshape(1, 6))).covers("sru_bp")
                .in(then(oneWay, uniform(0, 2, 2, 3), normal(2, 3), normal(2, 3, 4))).plain();
        // The weights' gradient is per example or per time, and the one-way bias has another rank: neither is judged.
        op("sru_bp").in(oneWay[0], oneWay[1].as(DOUBLE), oneWay[2].as(DOUBLE), oneWay[3], normal(2, 3, 4),
                normal(2, 3), normal(2, 3, 4), filled(0.5, 2, 3)).gradientOf(in -> {
                    INDArray[] out = run("sru", in[0], in[1], in[2], in[3], Nd4j.valueArrayOf(in[3].shape(), 0.5));
                    return new INDArray[] {out[1].get(all(), all(), point(3)).dup(), out[0], Nd4j.zerosLike(in[3])};
                }, 3).plain();

        Input[] bothWays = {normal(3, 2, 4), weights(4, 12), normal(8), normal(2, 4)};
        // The CPU backend reads its product with the weights in the wrong order, unless that has a single row.
        Input[] oneRow = {normal(1, 1, 4), weights(4, 12), normal(8), normal(1, 4), uniform(0, 2, 1, 4)};
        calls("sru_bi", in -> run("sru_bi", copies(in))).covers("sru_bi").in(oneRow).plain();
        // Without weights, that order does not matter either.
        op("sru_bi").in(bothWays[0], filled(0, 4, 12), bothWays[2], bothWays[3], filled(1, 2, 4)).plain();
        // The outputs that are subtracted are about 1.
        call("sru_bi, less its formula", RecurrentCases::twoWayError).in(then(bothWays, uniform(0, 2, 2, 4)))
                .types(DOUBLE).expect(filled(0, 3, 2, 4)).cancels(1).tolerance(DOUBLE, 1e-12).plain();
        op("sru_bi").in(normal(3, 2, 3), weights(3, 9), normal(6), normal(2, 3), normal(2, 3)).fails("even number");
        // The CPU backend leaves the weights' share out of the input's gradient, and scrambles that of the bias.
        call("sru_bi_bp, weights", in -> sruGradients("sru_bi", in, in[2])[1]).covers("sru_bi_bp")
                .in(then(oneRow, normal(1, 4), normal(1, 1, 4))).plain();
        op("sru_bi_bp").in(bothWays[0], bothWays[1].as(DOUBLE), bothWays[2], bothWays[3], normal(3, 2, 4),
                normal(2, 4), normal(3, 2, 4), filled(0.5, 2, 4)).gradientOf(in -> {
                    INDArray[] out = run("sru_bi", in[0], in[1], in[2], in[3], Nd4j.valueArrayOf(in[3].shape(), 0.5));
                    INDArray last = Nd4j.concat(1, out[1].get(point(2), all(), interval(0, 2)),
                            out[1].get(point(0), all(), interval(2, 4)));
                    return new INDArray[] {last, out[0], Nd4j.zerosLike(in[3])};
                }, 3);
    }

    private static INDArray twoWayError(INDArray[] in) {
        INDArray expected = Nd4j.zerosLike(in[0]);
        for (int example = 0; example < 2; example++) {
            for (int unit = 0; unit < 4; unit++) {
                double cell = in[3].getDouble(example, unit);
                for (int time : unit < 2 ? new int[] {0, 1, 2} : new int[] {2, 1, 0}) {
                    INDArray x = in[0].slice(time).getRow(example, true).mul(in[4].getRow(example, true));
                    double[] sums = x.mmul(in[1]).toDoubleVector();
                    double forget = 1 / (1 + Math.exp(-sums[3 * unit + 1] - in[2].getDouble(unit)));
                    double reset = 1 / (1 + Math.exp(-sums[3 * unit + 2] - in[2].getDouble(4 + unit)));
                    cell = forget * cell + (1 - forget) * sums[3 * unit];
                    double squashed = Math.tanh(cell) * in[4].getDouble(example, unit);
                    expected.putScalar(time, example, unit, reset * squashed + (1 - reset) * x.getDouble(0, unit));
                }
            }
        }
        return run("sru_bi", in)[0].sub(expected);
    }

    /** Takes the five inputs of the forward op, then the gradients of the last cell state and of the outputs. */
    private static INDArray[] sruGradients(String name, INDArray[] in, INDArray bias) {
        INDArray cells = run(name, copies(Arrays.copyOf(in, 5)))[1];
        return run(name + "_bp", copies(in[0], in[1], bias, in[3], cells, in[5], in[6], in[4]));
    }

    private void plainLayers() {
        Input[] forward = {weights(5, 3), weights(3, 3), normal(6)};
        Input[] both = then(forward, weights(5, 2), weights(2, 2), normal(4));
        Input[] timeFirst = {normal(4, 3, 5)};
        Input[] batchFirst = {normal(3, 4, 5)};
        Input lengths = indices(2, 0, 4);
        op("static_rnn").in(then(then(timeFirst, forward), normal(3, 3), lengths)).types(FLOAT, FLOAT16);
        op("static_rnn").in(then(timeFirst, forward)).plain();
        op("static_rnn").in(timeFirst[0], weights(5, 320), uniform(-0.05, 0.05, 320, 320), normal(640), normal(3, 320),
                lengths).types(DOUBLE).plain();
        op("dynamic_rnn").in(then(then(batchFirst, forward), lengths)).types(FLOAT);
        op("dynamic_rnn").in(then(then(timeFirst, forward), normal(3, 3))).ints(1).plain();
        op("static_bidirectional_rnn").in(then(then(timeFirst, both), normal(3, 3), normal(3, 2), lengths)).plain();
        op("static_bidirectional_rnn").in(then(timeFirst, both)).types(FLOAT);
        op("dynamic_bidirectional_rnn").in(then(then(batchFirst, both), normal(3, 3), normal(3, 2), lengths))
                .types(FLOAT);
        op("dynamic_bidirectional_rnn").in(then(then(timeFirst, both), normal(3, 3), normal(3, 2))).ints(1).plain();
        op("static_rnn").in(then(then(timeFirst, forward), indices(1, 2))).fails("lengths must have shape [3]");
    }

    private static Input weights(long rows, long columns) {
        return uniform(-0.7, 0.7, rows, columns);
    }

    private static Input[] then(Input[] first, Input... more) {
        return Stream.concat(Stream.of(first), Stream.of(more)).toArray(Input[]::new);
    }

    /** The CPU backend's SRU ops write to their inputs. */
    private static INDArray[] copies(INDArray... arrays) {
        return Stream.of(arrays).map(INDArray::dup).toArray(INDArray[]::new);
    }

    private static INDArray[] run(String name, INDArray... in) {
        return Nd4j.exec(new DynamicCustomOp(name, in, null));
    }
}

package org.deeplearning4j.cuda.recurrent;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import nd4jrs.array.Unfilled;
import nd4jrs.buffer.Buffers;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The gates and states of a layer's last training pass, outside any workspace, and reused from step to step.
 *
 * <p>DL4J starts each backward pass by asking for the forward pass again, which would be a third of a step's launches.
 * If that request is the next call, and has the very same arrays with no write to them since, this answers it.
 */
final class Trace {
    private INDArray[] arrays = {};
    private Object[] sources;
    private long[] versions;

    /** The gates, the hidden states and the cell states, as {@code rs_lstm} writes them. */
    INDArray[] arrays() {
        return arrays;
    }

    INDArray[] sized(DataType layerType, long time, long batch, long units) {
        DataType type = layerType == DataType.DOUBLE ? DataType.DOUBLE : DataType.FLOAT;
        long[] states = {time + 1, batch, units};
        if (arrays.length == 0 || arrays[1].dataType() != type || !Arrays.equals(arrays[1].shape(), states)) {
            Stream.of(arrays).forEach(INDArray::close);
            // In case an allocation fails.
            arrays = new INDArray[0];
            arrays = Stream.of(new long[] {time, batch, 4 * units}, states, states)
                    .map(shape -> Unfilled.detached(type, 'c', shape)).toArray(INDArray[]::new);
        }
        return arrays;
    }

    /** Says what the trace was computed from, or null if it is of no use. */
    void offer(Object[] from) {
        sources = from;
        versions = from == null ? null : versionsOf(from);
    }

    /** Whether the trace was computed from these very objects, as they are now. An offer holds for one claim. */
    boolean claim(Object[] from) {
        Object[] offered = sources;
        sources = null;
        return offered != null && from != null && IntStream.range(0, from.length).allMatch(i -> offered[i] == from[i])
                && LongStream.of(versions).allMatch(version -> version >= 0)
                && Arrays.equals(versions, versionsOf(from));
    }

    private static long[] versionsOf(Object[] objects) {
        return Stream.of(objects).map(object -> object instanceof INDArray ? ((INDArray) object).data() : object)
                .filter(DataBuffer.class::isInstance).map(DataBuffer.class::cast).mapToLong(Buffers::version).toArray();
    }

    INDArray lastHidden() {
        return last(arrays[1]);
    }

    INDArray lastCell() {
        return last(arrays[2]);
    }

    long bytes() {
        return Stream.of(arrays).mapToLong(array -> array.length() * array.dataType().width()).sum();
    }

    private static INDArray last(INDArray states) {
        return states.slice(states.size(0) - 1);
    }
}

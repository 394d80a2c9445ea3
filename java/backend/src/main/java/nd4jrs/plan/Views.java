package nd4jrs.plan;

import java.util.Arrays;
import nd4jrs.array.Unfilled;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Shapes and strides. Unlike ND4J's own methods, these never copy. */
final class Views {
    private Views() {}

    static long length(long[] shape) {
        long length = 1;
        for (long size : shape) {
            length = Math.multiplyExact(length, size);
        }
        return length;
    }

    static long[] pick(long[] values, long[] axes) {
        long[] picked = new long[axes.length];
        Arrays.setAll(picked, i -> values[(int) axes[i]]);
        return picked;
    }

    /** A new array in no workspace. The layout lists the axes from slowest to fastest, or is null for c order. */
    static INDArray allocate(DataType type, long[] shape, int[] layout) {
        INDArray array = Unfilled.detached(type, 'c', shape);
        return layout == null ? array : over(array.data(), shape, denseStrides(shape, layout));
    }

    /** An array in c order, which need not fit the buffer. */
    static INDArray dense(DataBuffer buffer, long[] shape) {
        return over(buffer, shape, denseStrides(shape, null));
    }

    static INDArray permute(INDArray array, long[] axes) {
        return over(array.data(), pick(array.shape(), axes), pick(array.stride(), axes));
    }

    static INDArray columns(INDArray matrix, long first, long[] shape) {
        long offset = matrix.offset() + first * matrix.stride()[1];
        return Nd4j.factory().create(matrix.data(), shape, matrix.stride(), offset, 'c');
    }

    /** Takes the elements in c order. Returns null if no strides can do that. */
    static INDArray reshape(INDArray array, long[] shape) {
        long[] sizes = array.shape();
        long[] steps = array.stride();
        long[] strides = new long[shape.length];
        // The new axes are cut from runs of old ones that are evenly spaced, starting at the fast end.
        int next = sizes.length - 1;
        long run = 1;
        long step = 1;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            for (; run % shape[axis] != 0; next--) {
                if (run == 1) {
                    step = steps[next];
                } else if (sizes[next] != 1 && steps[next] != step * run) {
                    return null;
                }
                run *= sizes[next];
            }
            strides[axis] = step;
            step *= shape[axis];
            run /= shape[axis];
        }
        return over(array.data(), shape, strides);
    }

    /** Whether it is laid out as a new array in c order is. */
    static boolean isPlain(INDArray array) {
        return Arrays.equals(array.stride(), denseStrides(array.shape(), null));
    }

    private static long[] denseStrides(long[] shape, int[] layout) {
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int i = shape.length - 1; i >= 0; i--) {
            int axis = layout == null ? i : layout[i];
            strides[axis] = stride;
            stride *= shape[axis];
        }
        return strides;
    }

    private static INDArray over(DataBuffer buffer, long[] shape, long[] strides) {
        return Nd4j.factory().create(buffer, shape, strides, 0, 'c');
    }
}

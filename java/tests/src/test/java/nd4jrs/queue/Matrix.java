package nd4jrs.queue;

import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.function.IntToDoubleFunction;
import org.nd4j.linalg.api.ndarray.INDArray;

/** An ND4J matrix or a view of one, beside a model of its elements in plain Java. */
final class Matrix {
    final INDArray array;
    final int rows;
    final int columns;
    private final double[] memory;
    private final int start;
    private final int rowStride;
    private final int columnStride;

    /** The model starts as zeros. */
    Matrix(INDArray array) {
        this(array, new double[(int) array.length()], 0, array.columns(), 1);
    }

    private Matrix(INDArray array, double[] memory, int start, int rowStride, int columnStride) {
        this.array = array;
        this.rows = array.rows();
        this.columns = array.columns();
        this.memory = memory;
        this.start = start;
        this.rowStride = rowStride;
        this.columnStride = columnStride;
    }

    Matrix block(int row, int column, int height, int width) {
        INDArray view = array.get(interval(row, row + height), interval(column, column + width));
        return new Matrix(view, memory, start + row * rowStride + column * columnStride, rowStride, columnStride);
    }

    Matrix transposed() {
        return new Matrix(array.transpose(), memory, start, columnStride, rowStride);
    }

    int length() {
        return rows * columns;
    }

    /** Elements are numbered in c order. */
    double get(int element) {
        return memory[offset(element)];
    }

    /** Sets each element of the model. All the new values are found before any is written. */
    Matrix model(IntToDoubleFunction value) {
        double[] values = new double[length()];
        for (int element = 0; element < values.length; element++) {
            values[element] = value.applyAsDouble(element);
        }
        for (int element = 0; element < values.length; element++) {
            memory[offset(element)] = values[element];
        }
        return this;
    }

    private int offset(int element) {
        return start + element / columns * rowStride + element % columns * columnStride;
    }
}

package nd4jrs.reliability;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.UINT32;
import static org.nd4j.linalg.api.buffer.DataType.UINT64;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.stream.IntStream;
import nd4jrs.Native;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.indexer.FloatIndexer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Host writes reach the device, and host reads are current, by whichever way a program reaches the memory. */
final class HostAccessTest {
    @Test
    void eachViewIsCurrentWhenItIsFetched() {
        assertEquals(2, twos().data().asNioFloat().get(0));
        assertEquals(2, new FloatPointer(twos().data().pointer()).get(0));
        assertEquals(2, new FloatPointer(twos().data().addressPointer()).get(0));
        assertEquals(2, twos().data().indexer().getDouble(0));
        assertEquals(4, Nd4j.arange(6).castTo(FLOAT).reshape(2, 3).addi(1).getRow(1).data().indexer().getDouble(0));
    }

    @Test
    void opsSeeWritesThroughEachView() {
        INDArray array = twos();
        array.data().asNioFloat().put(0, 10);
        assertEquals(14, array.sumNumber().intValue());
        FloatPointer pointer = new FloatPointer(array.data().pointer());
        FloatIndexer indexer = (FloatIndexer) array.data().indexer();
        assertEquals(14, array.sumNumber().intValue());
        pointer.put(1, 20);
        assertEquals(32, array.sumNumber().intValue());
        indexer.put(2, 30);
        assertEquals(60, array.sumNumber().intValue());
    }

    @Test
    void aViewServesAgainAfterAnOpHasWrittenToItsArray() {
        INDArray batch = Nd4j.create(FLOAT, 2, 2);
        FloatBuffer view = batch.data().asNioFloat();
        for (int round = 0; round < 2; round++) {
            view.rewind();
            view.put(new float[] {2, 4, 6, 8});
            batch.getColumn(1).divi(2);
            assertArrayEquals(new float[] {8, 6}, batch.sum(0).toFloatVector());
            assertEquals(4, view.get(3));
        }
    }

    @Test
    void aProgramThatReportsItsWritesPaysForOneUpload() {
        INDArray array = Nd4j.create(FLOAT, 1000);
        new FloatPointer(array.data().pointer()).put(0, 5);
        Nd4j.getAffinityManager().tagLocation(array, Location.HOST);
        long uploads = Native.counter("uploads");
        long downloads = Native.counter("downloads");
        array.addi(array).addi(array).addi(array);
        assertEquals(downloads, Native.counter("downloads"));
        assertEquals(40, array.getFloat(0));
        assertEquals(uploads + 1, Native.counter("uploads"));
    }

    @Test
    void blasSeesAViewsWritesAndTheViewSeesItsResults() {
        INDArray array = twos();
        FloatBuffer view = array.data().asNioFloat().put(0, 1);
        Nd4j.getBlasWrapper().level1().scal(3, 10, array);
        assertEquals(10, view.get(0));
        view.put(1, 0);
        assertEquals(500, Nd4j.getBlasWrapper().dot(array, array));
    }

    @Test
    void aViewOutlivesItsArray() {
        FloatBuffer ofCollected = twos().data().asNioFloat();
        INDArray closed = twos();
        FloatBuffer ofClosed = closed.data().asNioFloat();
        closed.close();
        for (int round = 0; round < 3; round++) {
            System.gc();
            IntStream.range(0, 200).forEach(i -> Nd4j.zeros(FLOAT, 3).putScalar(0, -1));
        }
        assertEquals(2, ofCollected.get(0));
        assertEquals(2, ofClosed.get(0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"putScalar", "putRow", "scal", "read"})
    void threadsThatWriteDifferentElementsLoseNothing(String otherThread) {
        int count = 300;
        INDArray matrix = Nd4j.zeros(FLOAT, 2 * count, 2);
        INDArray ones = Nd4j.ones(FLOAT, 2);
        Fixtures.inParallel(2, thread -> IntStream.range(0, count).forEach(i -> {
            if (thread == 0 || "putScalar".equals(otherThread)) {
                matrix.putScalar(2 * i + thread, 0, 1);
                // An op of its own keeps this thread in step with the other.
                ones.sum();
            } else if ("putRow".equals(otherThread)) {
                matrix.putRow(2 * i + 1, ones);
            } else if ("scal".equals(otherThread)) {
                Nd4j.getBlasWrapper().level1().scal(2, 0.5, matrix.getRow(2 * i + 1).assign(2));
            } else {
                matrix.getRow(1).dup();
            }
        }));
        float[] column = matrix.getColumn(0).toFloatVector();
        for (int row = 0; row < column.length; row++) {
            assertEquals(row % 2 == 1 && "read".equals(otherThread) ? 0 : 1, column[row], "row " + row);
        }
    }

    /** Rows that do not divide a chunk, and rows that are longer than one. */
    @ParameterizedTest
    @ValueSource(ints = {7, 280_000})
    void aLargeMatrixComesToJavaInChunks(int columns) {
        INDArray matrix = Nd4j.arange(3 * 280_000).castTo(FLOAT).reshape(-1, columns);
        INDArray lower = matrix.get(NDArrayIndex.interval(1, matrix.rows()));
        double[] expected = IntStream.range(columns, (int) matrix.length()).asDoubleStream().toArray();
        assertArrayEquals(expected, lower.reshape(-1).toDoubleVector());
        double[][] doubles = lower.toDoubleMatrix();
        assertEquals(lower.rows(), doubles.length);
        assertArrayEquals(expected, ArrayUtil.flatten(doubles));
        assertArrayEquals(ArrayUtil.toFloats(expected), ArrayUtil.flatten(lower.toFloatMatrix()));
    }

    @Test
    void aMatrixComesToJavaInOneDownload() {
        INDArray matrix = Nd4j.arange(600).castTo(FLOAT).reshape(30, 20).addi(1);
        for (INDArray array : new INDArray[] {matrix.transpose(), matrix}) {
            long before = Native.counter("downloads");
            double[][] rows = array.toDoubleMatrix();
            assertEquals(before + 1, Native.counter("downloads"));
            assertEquals(array == matrix ? 21 : 2, rows[1][0]);
            assertEquals(600, rows[rows.length - 1][rows[0].length - 1]);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBufferOnTheHeapIsReadInItsOwnOrder(boolean isBigEndian) {
        ByteBuffer bytes = ByteBuffer.allocate(8).order(isBigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN);
        bytes.putFloat(0, 1).putFloat(4, 2);
        assertArrayEquals(new float[] {1, 2}, Nd4j.createBuffer(bytes, FLOAT, 2).asFloat());
        assertThrows(IllegalArgumentException.class, () -> Nd4j.createBuffer(bytes, FLOAT, 3));
    }

    @Test
    void anElementOutsideItsBufferIsRefused() {
        INDArray row = Nd4j.zeros(FLOAT, 2, 3).getRow(1);
        assertThrows(IndexOutOfBoundsException.class, () -> row.data().put(3, 1f));
        assertThrows(IndexOutOfBoundsException.class, () -> row.data().setData(new float[4]));
    }

    @Test
    void unsignedTypesHoldTheirUpperHalves() {
        assertEquals(4_000_000_000L, Nd4j.create(UINT32, 1).assign(4e9).getLong(0));
        assertEquals(4_000_000_001L, Nd4j.ones(UINT32, 1).add(4e9).getLong(0));
        assertEquals(4_000_000_001.0, Nd4j.create(UINT32, 1).putScalar(0, 4_000_000_001.0).getDouble(0));
        assertEquals(1.5e19, Nd4j.create(UINT64, 1).assign(1.5e19).getDouble(0));
    }

    @Test
    void aViewsScalarIsItsOwnElement() {
        INDArray lower = Nd4j.arange(12).castTo(FLOAT).reshape(2, 2, 3).slice(1);
        assertEquals(11, lower.getScalar(1, 2).getFloat(0));
    }

    private static INDArray twos() {
        return Nd4j.ones(FLOAT, 3).mul(2);
    }
}

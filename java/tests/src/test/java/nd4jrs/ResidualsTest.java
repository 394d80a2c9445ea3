package nd4jrs;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.examples.Device;
import org.apache.commons.math3.linear.BlockRealMatrix;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.QRDecomposition;
import org.apache.commons.math3.linear.RealMatrix;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.eigen.Eigen;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Factors must rebuild their matrix in plain Java, at sizes around the kernels' panels and blocks. As in LAPACK's own
 * tests, an error is measured in units of the size times the precision. Those allow 30.
 */
final class ResidualsTest {
    private static final double MAX_ERROR = 3;
    /** A Cholesky panel has several blocks from 257 rows on. */
    private static final int LARGE = Device.isEmulator() ? 260 : 1100;
    /** From 102 on, an SVD or an eigenvalue problem is the GPU's. */
    private static final int ITERATED = Device.isEmulator() ? 103 : 400;
    private static final int[] SIZES = {2, 6, 8, 9, 31, 32, 33, 64, 97, LARGE};

    private final Random random = new Random(1);

    @Test
    void choleskyRebuildsTheMatrix() {
        forEachSize((type, size) -> {
            RealMatrix a = rounded(type, positiveDefinite(size));
            RealMatrix lower = read(exec("cholesky", array(type, a))[0]);
            assertSmall(lower.multiply(lower.transpose()), a, type);
            assertEquals(0, lower.getEntry(0, size - 1));
        });
    }

    @Test
    void choleskyNamesTheFirstBadMinor() {
        RealMatrix good = positiveDefinite(70);
        RealMatrix bad = good.copy();
        bad.setEntry(40, 40, -1);
        bad.setEntry(66, 66, -1);
        INDArray batch = Nd4j.stack(0, array(FLOAT, good), array(FLOAT, bad));
        String message = assertThrows(RuntimeException.class, () -> exec("cholesky", batch)).toString();
        assertTrue(message.contains("matrix 1 of") && message.contains("minor of order 41"), message);
    }

    @Test
    void luRebuildsThePermutedRows() {
        forEachSize((type, size) -> {
            RealMatrix a = rounded(type, normal(size, size));
            INDArray[] lu = exec("lu", array(type, a));
            assertLu(read(lu[0]), lu[1].toIntVector(), a, type);
        });
    }

    /** The first starts with more rows than a panel has in registers, and the last fills most of them. */
    @Test
    void luTakesAnyShapeAndRank() {
        for (int[] sides : new int[][] {{2060, 35}, {40, 100}, {5, 70}, {70, 70}}) {
            assertLuWithAZeroPivot(DOUBLE, normal(sides[0], sides[1]));
        }
        assertLuWithAZeroPivot(FLOAT, rounded(FLOAT, normal(3700, 35)));
    }

    private static void assertLuWithAZeroPivot(DataType type, RealMatrix a) {
        a.setColumn(34, new double[a.getRowDimension()]);
        INDArray packed = array(type, a);
        int[] swaps = Nd4j.getBlasWrapper().lapack().getrf(packed).data().asInt();
        int[] rows = IntStream.range(0, a.getRowDimension()).toArray();
        for (int k = 0; k < swaps.length; k++) {
            int row = rows[k];
            rows[k] = rows[swaps[k] - 1];
            rows[swaps[k] - 1] = row;
        }
        assertLu(read(packed), rows, a, type);
    }

    /** They must cancel exactly, which they would not if the pivot's reciprocal stood in for a division. */
    @Test
    void equalRowsMakeTheDeterminantZero() {
        RealMatrix a = normal(40, 40);
        a.setEntry(0, 0, 41);
        a.setRow(1, a.getRow(0));
        a.setSubMatrix(new double[2][8], 0, 32);
        assertEquals(0, exec("matrix_determinant", array(FLOAT, a))[0].getDouble(0), 0);
    }

    @Test
    void anInverseUndoesTheMatrix() {
        forEachSize((type, size) -> {
            RealMatrix a = rounded(type, normal(size, size));
            RealMatrix inverse = read(Nd4j.linalg().matrixInverse(array(type, a)));
            RealMatrix error = a.multiply(inverse).subtract(MatrixUtils.createRealIdentityMatrix(size));
            assertSmall(error, a.getNorm() * inverse.getNorm(), type);
        });
    }

    @Test
    void qrRebuildsTheMatrix() {
        forEachSize((type, size) -> assertQr(type, rounded(type, normal(size + 3, size))));
        assertQr(DOUBLE, normal(40, 100));
        assertQr(DOUBLE, normal(3, 20).scalarMultiply(1e-200));
        assertQr(DOUBLE, normal(30, 1).multiply(normal(1, 2)).scalarMultiply(1e200));
        assertQr(DOUBLE, normal(70, 2).multiply(normal(2, 50)));
        assertQr(DOUBLE, MatrixUtils.createRealIdentityMatrix(40));
        assertQr(DOUBLE, normal(40, 40).scalarMultiply(1e-200));
        assertQr(FLOAT, rounded(FLOAT, normal(40, 40).scalarMultiply(1e30)));
    }

    /** As for LU, one has too many rows for the registers, and one nearly fills them. */
    @Test
    void qrTakesTallMatrices() {
        assertQr(DOUBLE, normal(2060, 35));
        assertQr(FLOAT, rounded(FLOAT, normal(3700, 10)));
    }

    /** Its rows do not divide among its slices. The second has two equal columns and one of zeros. */
    @Test
    void qrCutsVeryTallMatricesIntoSlices() {
        RealMatrix[] both = {normal(5123, 5), normal(5123, 5)};
        both[1].setColumn(3, both[1].getColumn(0));
        both[1].setColumn(1, new double[5123]);
        INDArray[] qr = exec("qr", batch(both));
        for (int i = 0; i < both.length; i++) {
            assertSmall(read(qr[0].slice(i)).multiply(read(qr[1].slice(i))), both[i], DOUBLE);
            assertOrthonormal(read(qr[0].slice(i)), DOUBLE);
            assertEquals(0, qr[1].getDouble(i, 4, 3), 0);
        }
        assertQr(FLOAT, rounded(FLOAT, both[0]));
    }

    @Test
    void singularVectorsRebuildTheMatrix() {
        for (DataType type : List.of(FLOAT, DOUBLE)) {
            for (int size : new int[] {40, ITERATED}) {
                assertSvd(type, normal(size + 3, size));
                assertSvd(type, normal(size, 2).multiply(normal(2, size)));
            }
        }
        assertSvd(DOUBLE, normal(4099, 16).scalarMultiply(1e-200));
        assertSvd(FLOAT, normal(16, 1).multiply(normal(1, 4099)));
        hardSpectra().forEach(a -> assertSvd(DOUBLE, a));
    }

    /** The wider the span, the more corrections the vectors need, until they take a QR. */
    @Test
    void singularValuesMaySpanAnyRange() {
        RealMatrix left = new QRDecomposition(normal(ITERATED, ITERATED)).getQ();
        RealMatrix right = new QRDecomposition(normal(ITERATED, ITERATED)).getQ();
        for (double span : new double[] {1e-7, 1e-12}) {
            double[] values = new double[ITERATED];
            Arrays.setAll(values, i -> Math.pow(span, (double) i / ITERATED));
            assertSvd(FLOAT, rebuilt(left, values, right));
            assertSvd(DOUBLE, rebuilt(left, values, right));
        }
    }

    @Test
    void leftSingularVectorsMayBeAWholeBasis() {
        RealMatrix a = normal(ITERATED + 20, ITERATED);
        INDArray[] svd = Nd4j.exec(
                DynamicCustomOp.builder("svd").addInputs(array(DOUBLE, a)).addIntegerArguments(1, 1, 16).build());
        assertOrthonormal(read(svd[1]), DOUBLE);
        assertSvd(DOUBLE, a, svd[0], svd[1].getColumns(IntStream.range(0, ITERATED).toArray()), svd[2]);
    }

    @Test
    void eigenvectorsRebuildTheMatrix() {
        RealMatrix a = normal(ITERATED, ITERATED);
        assertEigen(FLOAT, a.scalarMultiply(1e30));
        assertEigen(DOUBLE, a);
        hardSpectra().forEach(hard -> assertEigen(DOUBLE, hard));
        // The dominant vector is the last for one sign, and the first for the other.
        assertEigen(FLOAT, new BlockRealMatrix(ITERATED, ITERATED).scalarAdd(1));
        assertEigen(DOUBLE, new BlockRealMatrix(ITERATED, ITERATED).scalarAdd(-1));
    }

    @Test
    void aLargeBatchOfSmallMatricesHasItsSvdOnTheGpu() {
        RealMatrix[] matrices = Stream.generate(() -> normal(5, 3)).limit(256).toArray(RealMatrix[]::new);
        matrices[1] = new BlockRealMatrix(5, 3);
        INDArray batch = batch(matrices);
        long launches = Native.counter("launches");
        INDArray[] svd = svd(batch);
        assertTrue(Native.counter("launches") - launches < matrices.length / 2);
        for (int i : new int[] {0, 1, 2, 255}) {
            assertSvd(DOUBLE, matrices[i], svd[0].slice(i), svd[1].slice(i), svd[2].slice(i));
        }
        assertArrayEquals(svd[1].dup().data().asDouble(), svd(batch)[1].dup().data().asDouble());
        batch.putScalar(7, 1, 2, Double.NaN);
        String message = assertThrows(RuntimeException.class, () -> svd(batch)).toString();
        assertTrue(message.contains("matrix 7 of") && message.contains("NaN or infinity"), message);
    }

    /** Those of 8 columns have a thread each, and those of 9 a block. */
    @Test
    void everyMatrixOfABatchGetsItsOwnSvd() {
        for (int size : new int[] {8, 9}) {
            RealMatrix[] all = Stream.generate(() -> normal(size + 1, size)).limit(256).toArray(RealMatrix[]::new);
            INDArray[] svd = svd(batch(all));
            for (int i = 0; i < all.length; i += 15) {
                assertSvd(DOUBLE, all[i], svd[0].slice(i), svd[1].slice(i), svd[2].slice(i));
            }
        }
    }

    /** Symmetric matrices with values over sixteen orders of magnitude, in three clusters, and all zero but one. */
    private Stream<RealMatrix> hardSpectra() {
        RealMatrix basis = new QRDecomposition(normal(ITERATED, ITERATED)).getQ();
        IntToDoubleFunction graded = i -> Math.pow(1e-16, (double) i / ITERATED);
        Stream<RealMatrix> rotated = Stream.of(graded, i -> i % 3 - 1)
                .map(value -> IntStream.range(0, ITERATED).mapToDouble(value).toArray())
                .map(values -> rebuilt(basis, values, basis));
        return Stream.concat(rotated, Stream.of(new BlockRealMatrix(ITERATED, ITERATED).scalarAdd(1)));
    }

    private static RealMatrix rebuilt(RealMatrix left, double[] values, RealMatrix right) {
        return left.multiply(MatrixUtils.createRealDiagonalMatrix(values)).multiply(right.transpose());
    }

    private static INDArray[] svd(INDArray a) {
        return Nd4j.exec(DynamicCustomOp.builder("svd").addInputs(a).addIntegerArguments(0, 1, 16).build());
    }

    private static void assertSvd(DataType type, RealMatrix a) {
        assertSvd(type, rounded(type, a), svd(array(type, a)));
    }

    private static void assertSvd(DataType type, RealMatrix a, INDArray... svd) {
        double[] values = svd[0].toDoubleVector();
        assertTrue(IntStream.range(1, values.length).allMatch(i -> values[i - 1] >= values[i] && values[i] >= 0));
        assertSmall(rebuilt(read(svd[1]), values, read(svd[2])), a, type);
        assertOrthonormal(read(svd[1]), type);
        assertOrthonormal(read(svd[2]), type);
    }

    private static void assertEigen(DataType type, RealMatrix half) {
        RealMatrix a = rounded(type, half.add(half.transpose()));
        INDArray vectors = array(type, a);
        double[] values = Eigen.symmetricGeneralizedEigenvalues(vectors, true).toDoubleVector();
        assertTrue(IntStream.range(1, values.length).allMatch(i -> values[i - 1] <= values[i]));
        assertSmall(rebuilt(read(vectors), values, read(vectors)), a, type);
        assertOrthonormal(read(vectors), type);
    }

    @Test
    void aBatchOfSmallMatricesTakesNoMoreLaunchesThanOne() {
        for (String op : List.of("cholesky", "lu", "qr")) {
            INDArray one = array(FLOAT, positiveDefinite(6)).reshape(1, 6, 6);
            assertTrue(launches(op, Nd4j.tile(one, 50, 1, 1)) <= launches(op, one) + 5, op);
        }
    }

    /** The batch is longer than a block has threads. */
    @Test
    void theFirstBadMatrixOfABatchIsNamed() {
        INDArray batch = Nd4j.tile(array(FLOAT, positiveDefinite(3)).reshape(1, 3, 3), 700, 1, 1);
        batch.slice(650).assign(0);
        batch.slice(300).assign(0);
        for (String op : List.of("cholesky", "logdet", "lu", "matrix_inverse")) {
            String message = assertThrows(RuntimeException.class, () -> exec(op, batch)).toString();
            assertTrue(message.contains("matrix 300 of"), message);
        }
        batch.putScalar(299, 0, 2, 100);
        String message = assertThrows(RuntimeException.class, () -> exec("cholesky", batch)).toString();
        assertTrue(message.contains("matrix 299 of") && message.contains("not symmetric"), message);
    }

    private static long launches(String op, INDArray input) {
        input.sumNumber();
        long before = Native.counter("launches");
        exec(op, input)[0].getFloat(0);
        return Native.counter("launches") - before;
    }

    /** The largest is slow on the emulator, so it has one type there. */
    private static void forEachSize(BiConsumer<DataType, Integer> check) {
        for (int size : SIZES) {
            check.accept(FLOAT, size);
            if (size < LARGE || !Device.isEmulator()) {
                check.accept(DOUBLE, size);
            }
        }
    }

    private static void assertLu(RealMatrix packed, int[] rows, RealMatrix a, DataType type) {
        int steps = Math.min(a.getRowDimension(), a.getColumnDimension());
        RealMatrix lower = new BlockRealMatrix(a.getRowDimension(), steps);
        RealMatrix upper = new BlockRealMatrix(steps, a.getColumnDimension());
        RealMatrix permuted = a.copy();
        for (int i = 0; i < a.getRowDimension(); i++) {
            permuted.setRow(i, a.getRow(rows[i]));
            for (int j = 0; j < a.getColumnDimension(); j++) {
                (i > j ? lower : upper).setEntry(i, j, packed.getEntry(i, j));
                assertTrue(i <= j || Math.abs(packed.getEntry(i, j)) <= 1, "a pivot was not the largest");
            }
            if (i < steps) {
                lower.setEntry(i, i, 1);
            }
        }
        assertSmall(lower.multiply(upper), permuted, type);
    }

    private static void assertQr(DataType type, RealMatrix a) {
        INDArray[] qr = exec("qr", array(type, a));
        assertSmall(read(qr[0]).multiply(read(qr[1])), a, type);
        assertOrthonormal(read(qr[0]), type);
    }

    private static void assertOrthonormal(RealMatrix q, DataType type) {
        assertSmall(q.transpose().multiply(q), MatrixUtils.createRealIdentityMatrix(q.getColumnDimension()), type);
    }

    private static void assertSmall(RealMatrix rebuilt, RealMatrix a, DataType type) {
        assertSmall(rebuilt.subtract(a), Math.max(a.getNorm(), Double.MIN_NORMAL), type);
    }

    private static void assertSmall(RealMatrix error, double scale, DataType type) {
        int size = Math.max(error.getRowDimension(), error.getColumnDimension());
        double units = error.getNorm() / scale / size / (type == FLOAT ? Math.ulp(1f) : Math.ulp(1d));
        assertTrue(units <= MAX_ERROR, "an error of " + units + " units, at size " + size + " in " + type);
    }

    private RealMatrix normal(int rows, int columns) {
        double[][] values = new double[rows][columns];
        for (double[] row : values) {
            Arrays.setAll(row, column -> random.nextGaussian());
        }
        return new BlockRealMatrix(values);
    }

    private RealMatrix positiveDefinite(int size) {
        RealMatrix root = normal(size, size + 2);
        return root.multiply(root.transpose());
    }

    private static RealMatrix rounded(DataType type, RealMatrix a) {
        return read(array(type, a));
    }

    private static INDArray array(DataType type, RealMatrix a) {
        return Nd4j.createFromArray(a.getData()).castTo(type);
    }

    private static INDArray batch(RealMatrix[] matrices) {
        return Nd4j.createFromArray(Stream.of(matrices).map(RealMatrix::getData).toArray(double[][][]::new));
    }

    private static RealMatrix read(INDArray matrix) {
        return new BlockRealMatrix(matrix.toDoubleMatrix());
    }

    private static INDArray[] exec(String op, INDArray input) {
        return Nd4j.exec(DynamicCustomOp.builder(op).addInputs(input).build());
    }
}

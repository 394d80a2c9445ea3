package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;

final class DiagonalCases extends Cases {
    @Override
    protected void define() {
        op("diag").in(integers(1, 9, 4)).types(FLOAT, FLOAT16, INT64, BOOL);
        op("diag").in(normal(3, 1)).plain();
        op("diag").in(scalar(2)).plain();
        op("diag").in(normal(2, 3));
        op("diag").in(normal(1, 2, 1, 2)).fails("at most 3");
        op("diag_part").in(integers(1, 9, 4, 4)).types(FLOAT, INT64);
        op("diag_part").in(normal(2, 2, 2, 2));
        op("diag_part").in(normal(2, 3)).fails("halves of the shape must be equal");

        op("matrix_diag").in(normal(2, 3));
        op("matrix_diag").in(scalar(1)).fails("expected a vector");
        op("matrix_diag_part").in(normal(2, 3, 4));
        op("matrix_diag_part").in(normal(3)).fails("has no diagonal");
        op("matrix_set_diag").in(integers(1, 9, 2, 4, 3), integers(-9, -1, 2, 3)).types(FLOAT, INT32);
        op("matrix_set_diag").in(normal(3, 3), normal(2)).fails("the diagonals must have shape [3]");

        op("matrix_band_part").in(integers(1, 9, 2, 4, 5)).ints(1, 2).types(FLOAT, BFLOAT16).inPlace();
        // The CPU backend refuses integers.
        op("matrix_band_part").in(longs(Long.MAX_VALUE, 2, 3, 4).shape(2, 2)).ints(0, 0).types(INT64)
                .expect(longs(Long.MAX_VALUE, 0, 0, 4).shape(2, 2));
        op("matrix_band_part").in(normal(4, 3)).ints(-1, 0).plain();
        op("matrix_band_part").in(normal(4, 3), scalar(0).as(INT32), scalar(-1).as(INT32)).plain();
        op("matrix_band_part").in(normal(3, 3)).ints(4, 0).fails("does not have 4 diagonals");
        op("trace").in(normal(2, 3, 4)).types(FLOATS);
        op("trace").in(normal(3, 3)).plain();

        op("eye").ints(3).types(FLOAT);
        op("eye").ints(-102, 2, 3, 2, 2).floats(DOUBLE.toInt()).types(DOUBLE);
        op("eye").in(indices(3), indices(2), indices(4)).types(FLOAT);
        op("eye").ints(2, -3).fails("cannot be negative");
        op("tri").ints(3).types(FLOAT);
        op("tri").ints(3, 5, 2).dtypeArgs(INT32).types(INT32);
        op("tri").ints(4, 3, -1).types(FLOAT).plain();

        op("triu").in(normal(4, 3)).ints(-1).types(FLOATS);
        op("triu").in(normal(2, 3, 4)).ints(1);
        op("triu").in(normal(3)).plain();
        op("triu").in(values(1, 2, NAN, 4).shape(2, 2)).ints(Long.MAX_VALUE).expect(filled(0, 2, 2)).plain();
        op("triu").in(scalar(1)).fails("expected a matrix");
        op("triu_bp").in(normal(2, 3, 4), normal(2, 3, 4)).ints(1).gradientOf("triu");
        op("triu_bp").in(normal(3), normal(3, 3)).gradientOf("triu").plain();
        // The CPU backend drops the gradient of an element that is zero, and does not mask a scalar gradient.
        op("triu_bp").in(filled(0, 2, 2), scalar(3)).expect(values(3, 3, 0, 3).shape(2, 2));
    }
}

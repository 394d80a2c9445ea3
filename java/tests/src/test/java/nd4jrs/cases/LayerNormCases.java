package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import nd4jrs.harness.Cases;

/** The integer arguments are the axes. The flag of layer_norm says that channels come first. */
final class LayerNormCases extends Cases {
    @Override
    protected void define() {
        op("standardize").in(normal(3, 7)).ints(1).types(FLOATS).inPlace();
        op("standardize").in(normal(3, 4, 5)).ints(0, 2);
        op("standardize").in(normal(9, 5), indices(0)).plain();
        op("standardize").in(normal(2, 2500)).ints(-1).plain();
        op("standardize").in(normal(300, 10)).ints(0).plain();
        // No deviation gives zeros, even where the mean of the values is not exact.
        op("standardize").in(values(0.1, 0.1, 0.1)).ints(0).expect(values(0, 0, 0));
        op("standardize").in(empty(0, 3)).ints(1).expect(empty(0, 3)).plain();
        op("standardize_bp").in(normal(3, 7), normal(3, 7)).ints(1).types(FLOAT, FLOAT16);
        op("standardize_bp").in(normal(3, 4, 5), normal(3, 4, 5)).ints(0, 2).gradientOf("standardize");
        op("standardize_bp").in(normal(6, 3), indices(0), normal(6, 3)).types(FLOAT).plain();
        op("standardize_bp").in(filled(2, 2, 4), normal(2, 4)).ints(1).plain();

        op("layer_norm").in(normal(3, 9), normal(9), normal(9)).ints(1).types(FLOATS);
        op("layer_norm").in(normal(2, 3, 4, 5), normal(3), normal(3)).ints(1, 2, 3).flags(true);
        op("layer_norm").in(normal(2, 3, 6), normal(6)).ints(1).flags(false);
        op("layer_norm_bp").in(normal(3, 9), normal(9), normal(9), normal(3, 9)).ints(1).types(FLOAT, FLOAT16);
        op("layer_norm_bp").in(normal(2, 3, 4, 2), normal(3), normal(3), normal(2, 3, 4, 2)).ints(1, 2, 3)
                .gradientOf("layer_norm");
        op("layer_norm_bp").in(normal(2, 5, 6), normal(6), normal(2, 5, 6)).ints(1).flags(false)
                .gradientOf("layer_norm").plain();
        // Rows of whole vectors stay in registers: within a warp, across several, and in several turns of a block.
        op("layer_norm").in(normal(2, 3, 12), normal(12), normal(12)).ints(2).flags(false).types(FLOATS);
        op("layer_norm").in(normal(5, 772), normal(772)).ints(1).types(FLOAT).plain();
        op("standardize").in(filled(0.1, 2, 3, 4)).ints(1, 2).expect(filled(0, 2, 3, 4)).inPlace();
        op("standardize_bp").in(filled(2, 2, 4), normal(2, 4)).ints(1).types(FLOAT).expect(filled(0, 2, 4));
        op("layer_norm_bp").in(normal(7, 20), normal(20), normal(20), normal(7, 20)).ints(1).types(FLOAT, FLOAT16);
        op("layer_norm_bp").in(normal(37, 772), normal(772), normal(772), normal(37, 772)).ints(1).types(FLOAT).plain();
        op("layer_norm_bp").in(normal(10, 512), normal(512), normal(10, 512)).ints(1).types(FLOAT).plain();

        // So few and so large that blocks share a group. A result is a sum of terms of about 1.
        op("layer_norm").in(normal(2, 3, 110, 100), normal(3), normal(3)).ints(1, 2, 3).types(DOUBLE).cancels(1);
        op("layer_norm_bp").in(normal(2, 33_000), normal(33_000), normal(2, 33_000)).ints(1).types(DOUBLE).plain()
                .cancels(1);
        op("standardize").in(filled(0.1, 33_000)).ints(0).expect(filled(0, 33_000)).plain();

        op("standardize").in(normal(3, 4)).fails("but got none");
        op("standardize").in(normal(3, 4)).ints(2).fails("axis 2 is out of range");
        op("standardize_bp").in(normal(3, 4), normal(4, 3)).ints(1).fails("must have shape [3, 4]");
        op("layer_norm").in(normal(3, 4), normal(3)).ints(1).fails("the gain must have shape [4]");
        op("layer_norm_bp").in(normal(3, 4), normal(4), normal(5), normal(3, 4)).ints(1).fails("the bias must");
    }
}

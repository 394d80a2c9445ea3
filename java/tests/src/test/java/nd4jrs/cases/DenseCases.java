package nd4jrs.cases;

import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;

/** Biases, dense layers, embeddings, and the axes of a broadcast. */
final class DenseCases extends Cases {
    @Override
    protected void define() {
        op("biasadd").in(normal(2, 3, 4), normal(4)).types(FLOATS).inPlace();
        op("biasadd").in(normal(2, 3, 4, 2), normal(3)).flags(true).plain();
        op("biasadd").in(normal(2, 3), normal(2)).fails("must have shape [3]");
        op("biasadd_bp").in(normal(2, 3, 4), normal(4), normal(2, 3, 4));
        op("biasadd_bp").in(normal(2, 3, 2), normal(3), normal(2, 3, 2)).flags(true).gradientOf("biasadd").plain();

        op("xw_plus_b").in(normal(3, 4), normal(4, 5), normal(5));
        op("xw_plus_b").in(normal(3, 4), normal(5, 4), normal(5)).ints(1).plain();
        op("xw_plus_b").in(normal(3, 4), normal(5, 4), normal(4)).fails("inner dimensions differ");
        op("xw_plus_b_bp").in(normal(3, 4), normal(4, 2), normal(2), normal(3, 2)).gradientOf("xw_plus_b");
        op("xw_plus_b_bp").in(normal(2, 3), normal(4, 3), normal(4), normal(2, 4)).ints(1)
                .gradientOf("xw_plus_b").plain();
        op("relu_layer").in(normal(3, 4), normal(4, 5), normal(5));

        op("embedding_lookup").in(normal(5, 3), indices(4, 0, 4, 2)).ints(0);
        // The CPU backend misshapes the result of separate rows, and refuses indices of rank 2.
        op("embedding_lookup").in(values(1, 2), values(3, 4), values(5, 6), indices(2, 0)).ints(0).plain()
                .expect(values(5, 6, 1, 2).shape(2, 2));
        op("embedding_lookup").in(values(1, 2, 3, 4).shape(2, 2), indices(1, 0).shape(2, 1)).ints(0).plain()
                .expect(values(3, 4, 1, 2).shape(2, 1, 2));
        op("embedding_lookup").in(normal(5, 3), indices(5)).ints(0).fails("index 5 is out of range");

        // The CPU backend lists this op, but always fails.
        op("broadcastgradientargs").in(indices(2, 1, 5), indices(3, 1)).types(FLOAT)
                .expect(indices(1), indices(0, 2));
        op("broadcastgradientargs").in(indices(2), indices(3)).fails("[3]");
    }
}

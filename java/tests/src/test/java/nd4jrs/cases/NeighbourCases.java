package nd4jrs.cases;

import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;

/** The steps of Barnes-Hut t-SNE and of nearest-neighbour search. */
final class NeighbourCases extends Cases {
    private static final Input STARTS = indices(0, 2, 3, 3, 6);
    private static final Input COLUMNS = indices(1, 3, 0, 2, 3, 0);

    @Override
    protected void define() {
        op("barnes_edge_forces").in(STARTS, COLUMNS, uniform(0, 1, 6), normal(4, 2)).ints(4);
        op("barnes_edge_forces").in(indices(0, 1), indices(7), values(1), normal(4, 2)).ints(1).fails("index 7");
        op("barnes_edge_forces").in(indices(0, 9), COLUMNS, normal(6), normal(4, 2)).ints(1).fails("to at most 6");
        op("barnes_gains").in(uniform(0, 0.05, 3, 4), normal(3, 4), normal(3, 4)).inPlace();
        op("barnes_gains").in(normal(3), normal(2), normal(3)).fails("the gradient must have shape [3]");
        op("barnes_symmetrized").in(STARTS, COLUMNS, uniform(0, 1, 6)).ints(4);
        op("barnes_symmetrized").in(indices(0, 1), indices(1), values(1)).fails("column 1 is outside");

        op("cell_contains").in(values(0, 0, 0), values(1, 2, 3), values(1, -2, 9)).ints(2);
        op("cell_contains").in(values(0, 0, 0), values(1, 2, 3), values(1, -2, 9)).ints(3).plain();
        op("cell_contains").in(values(0), values(1), values(1)).ints(2).fails("are outside axis 0");

        // The CPU backend measures from 1 instead of the lower corner, and ignores the upper one.
        op("knn_mindistance").in(values(-3, 1, 6), values(0, 0, 0), values(2, 2, 2)).expect(scalar(5));
        op("knn_mindistance").in(normal(3), normal(2), normal(3)).fails("must have one length");
    }
}

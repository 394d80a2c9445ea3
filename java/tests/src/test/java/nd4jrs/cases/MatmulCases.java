package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Layout;
import org.nd4j.linalg.factory.Nd4j;

/** The arguments are transposeA, transposeB and transposeResult, then alpha and beta. */
final class MatmulCases extends Cases {
    @Override
    protected void define() {
        op("matmul").in(normal(5, 7), normal(7, 3)).types(FLOATS);
        op("matmul").in(normal(7, 5), normal(7, 3)).ints(1, 0);
        op("matmul").in(normal(5, 7), normal(3, 7)).ints(0, 1);
        op("matmul").in(normal(7, 5), normal(3, 7)).ints(1, 1);
        op("matmul").in(normal(5, 7), normal(7, 3)).ints(0, 0, 1);
        op("matmul").in(integers(-4, 4, 5, 7), integers(-4, 4, 7, 3)).types(INT32, INT64);
        op("matmul").in(normal(5, 7), normal(7, 3)).floats(0.5, 0);
        op("matmul").in(normal(5, 7), normal(7, 3)).floats(-2, 0.5).out(normal(5, 3)).types(FLOATS);
        op("matmul").in(normal(7, 5), normal(7, 3)).ints(1, 0).floats(1, 1).out(normal(5, 3));

        op("matmul").in(normal(7), normal(7));
        op("matmul").in(normal(5, 7), normal(7));
        op("matmul").in(normal(7), normal(7, 3));
        op("matmul").in(normal(1, 7), normal(7, 1));
        op("matmul").in(normal(5, 1), normal(1, 3));
        op("matmul").in(normal(1, 300), normal(300, 70));
        op("matmul").in(normal(70, 300), normal(300, 1));

        op("matmul").in(normal(3, 5, 7), normal(3, 7, 4)).types(FLOATS);
        op("matmul").in(normal(2, 3, 7, 5), normal(2, 3, 4, 7)).ints(1, 1);

        // Around the edges of tiles, and with an inner axis long enough to be split.
        op("matmul").in(normal(64, 32), normal(32, 64));
        op("matmul").in(normal(63, 17), normal(17, 65));
        op("matmul").in(normal(129, 33), normal(33, 127));
        op("matmul").in(normal(9001, 25), normal(20, 9001)).ints(1, 1);
        op("matmul").in(normal(5, 4099), normal(4099, 3)).floats(2, 1).out(normal(5, 3));

        // Small, with an inner axis that a block slices: in vectors along either axis, and thin on either side.
        op("matmul").in(normal(20, 200), normal(200, 36)).floats(-2, 0.5).out(normal(20, 36));
        op("matmul").in(normal(200, 20), normal(200, 36)).ints(1, 0);
        op("matmul").in(normal(19, 200), normal(35, 200)).ints(0, 1);
        op("matmul").in(normal(3, 600), normal(600, 20));
        op("matmul").in(normal(2, 18, 77), normal(2, 77, 3));

        // Many tiny matrices, and very thin ones.
        op("matmul").in(normal(300, 4, 3), normal(300, 3, 4)).floats(2, 0.5).out(normal(300, 4, 4)).types(FLOATS);
        op("matmul").in(normal(700, 2), normal(2, 3));
        op("matmul").in(normal(9, 5, 70), normal(9, 70, 6));

        // The epilogue of each kernel: ragged and whole vectors, and a split inner axis.
        op("xw_plus_b").in(normal(70, 20), normal(20, 67), normal(67)).layouts(Layout.C, Layout.F);
        op("relu_layer").in(normal(12, 200), normal(200, 36), normal(36)).layouts(Layout.C, Layout.F);
        op("relu_layer").in(normal(40, 1100), normal(1100, 36), normal(36)).types(FLOAT, FLOAT16).plain();
        op("xw_plus_b").in(normal(136, 40), normal(40, 72), normal(72)).types(FLOAT, BFLOAT16).plain();
        // So thin that they take no tiles.
        op("relu_layer").in(normal(6000, 4), normal(4, 5), normal(5)).types(FLOAT).layouts(Layout.C, Layout.F);
        op("xw_plus_b").in(normal(3, 2), normal(2, 9001), normal(9001)).types(FLOAT).plain();

        // 16-bit types run on tensor cores, from aligned copies if need be. Either side may be the short one of a tile.
        op("matmul").in(normal(20, 72), normal(72, 264)).types(FLOAT16).layouts(Layout.C, Layout.F);
        op("matmul").in(normal(72, 264), normal(72, 56)).ints(1, 0).types(BFLOAT16).layouts(Layout.C, Layout.F);
        op("matmul").in(normal(40, 64), normal(48, 64)).ints(0, 1).types(FLOAT16, BFLOAT16).layouts(Layout.C);
        op("matmul").in(normal(131, 37), normal(37, 35)).floats(0.5, 2).out(normal(131, 35)).types(FLOAT16)
                .layouts(Layout.F, Layout.GAPPED);
        op("matmul").in(normal(2, 33, 40), normal(2, 40, 129)).types(BFLOAT16).plain();
        op("matmul").in(normal(32, 1100), normal(1100, 32)).types(FLOAT16).plain();

        // On the emulator, cuBLAS takes over from 2^24 multiplications up. VendorCases reach it on a GPU.
        op("matmul").in(normal(256, 256), normal(256, 256)).types(FLOATS);
        op("matmul").in(normal(259, 257), normal(255, 259)).ints(1, 1);
        op("matmul").in(normal(130, 1030), normal(1030, 127)).floats(0.5, 1).out(normal(130, 127)).types(FLOAT);
        op("matmul").in(normal(2, 200, 420), normal(2, 420, 201)).types(FLOAT);

        call("mmul", in -> in[0].mmul(in[1])).in(normal(5, 7), normal(7, 3));
        call("gemm", in -> Nd4j.gemm(in[0], in[1], true, false)).in(normal(7, 5), normal(7, 3));

        // The CPU backend accumulates in 16 bits, and refuses an empty inner axis.
        op("matmul").in(filled(1, 2, 5000), filled(1, 5000, 2)).types(FLOAT16).expect(filled(5000, 2, 2));
        op("matmul").in(empty(2, 0), empty(0, 3)).expect(filled(0, 2, 3));

        op("matmul").in(normal(3, 4), normal(5, 2)).fails("matmul: inner dimensions differ");
        op("matmul").in(normal(2, 3, 4), normal(3, 4, 2)).fails("matmul");
        op("matmul").in(normal(3, 4), normal(4, 2)).out(filled(0, 3, 3)).fails("matmul");
    }
}

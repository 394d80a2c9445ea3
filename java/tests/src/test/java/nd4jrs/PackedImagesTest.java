package nd4jrs;

import static nd4jrs.PrecisionTest.in;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.INDArrayIndex;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Random programs mix the ops that pack images with every other way to read or write an array. Their values are small
 * whole numbers, which no type rounds, so each must see what it sees in DOUBLE, where nothing is packed.
 */
final class PackedImagesTest {
    private static final int PROGRAMS = 12;
    private static final int STEPS = 40;
    private static final long[] SHAPE = {2, 8, 3, 5};
    private static final int LENGTH = 2 * 8 * 3 * 5;

    @ParameterizedTest
    @EnumSource(names = {"FLOAT", "HALF", "BFLOAT16"})
    void aProgramAlwaysSeesTheRightValues(DataType type) {
        for (int seed = 0; seed < PROGRAMS; seed++) {
            List<double[]> expected = new Program(DOUBLE, seed).run();
            Program program = new Program(type, seed);
            List<double[]> seen = in(type == FLOAT ? Precision.BF16 : Precision.FLOAT32, program::run);
            assertEquals(expected.size(), seen.size());
            for (int look = 0; look < seen.size(); look++) {
                assertArrayEquals(expected.get(look), seen.get(look), 0, "look " + look + " of program " + seed);
            }
        }
    }

    private static final class Program {
        private static final WorkspaceConfiguration ROOM =
                WorkspaceConfiguration.builder().initialSize(1 << 20).build();

        private final DataType type;
        private final Random random;
        private final List<INDArray> images = new ArrayList<>();
        private final List<double[]> seen = new ArrayList<>();
        /** Each filter copies one tap of one channel, so values do not grow. */
        private final INDArray weights;

        Program(DataType type, int seed) {
            this.type = type;
            random = new Random(seed);
            weights = Nd4j.zeros(type, 8, 8, 2, 2);
            for (int filter = 0; filter < 8; filter++) {
                changeFilter(filter);
            }
        }

        /** The second scope finds the first one's images in its memory. */
        List<double[]> run() {
            for (int scope = 0; scope < 2; scope++) {
                try (MemoryWorkspace workspace = Nd4j.getWorkspaceManager().getAndActivateWorkspace(ROOM, "images")) {
                    images.add(Nd4j.createFromArray(random.ints(LENGTH, -6, 7).toArray()).castTo(type).reshape(SHAPE));
                    assertEquals(workspace, any().data().getParentWorkspace());
                    for (int step = 0; step < STEPS; step++) {
                        images.add(made());
                        touch(any());
                    }
                    images.forEach(this::look);
                    images.clear();
                }
            }
            return seen;
        }

        private INDArray made() {
            INDArray x = any();
            switch (random.nextInt(9)) {
                case 0:
                    return Transforms.relu6(x.add(any()), false);
                case 1:
                    return x.dup(random.nextBoolean() ? 'c' : 'f');
                case 2:
                    return op("maxpool2d", List.of(x), 2, 2, 1, 1, 0, 0, 1, 1, 1, 0, 0);
                case 3:
                    return op("relu_bp", List.of(x, any()));
                case 4:
                    int cut = 1 + random.nextInt(7);
                    return Nd4j.concat(1, x.get(all(), interval(cut, 8)), any().get(all(), interval(0, cut)));
                default:
                    return op("conv2d", List.of(x, weights), 2, 2, 1, 1, 0, 0, 1, 1, 1, 0, 1);
            }
        }

        private void touch(INDArray x) {
            INDArrayIndex[] box = box();
            switch (random.nextInt(12)) {
                case 0:
                    x.get(box).assign(any().get(box));
                    break;
                case 1:
                    x.get(box).assign(random.nextInt(5));
                    break;
                case 2:
                    Transforms.relu(x.get(box), false);
                    break;
                case 3:
                    x.putScalar(new long[] {1, random.nextInt(8), 2, random.nextInt(5)}, -3);
                    break;
                case 4:
                    x.assign(any());
                    break;
                case 5:
                    changeFilter(random.nextInt(8));
                    break;
                case 6:
                    look(x.get(box).permute(2, 0, 3, 1));
                    break;
                case 7:
                    look(x.reshape('c', 2, 3, 40).dup());
                    break;
                case 8:
                    seen.add(new double[] {x.getDouble(random.nextInt(2), random.nextInt(8), 1, 4)});
                    break;
                case 9:
                    look(x.max(2, 3));
                    break;
                default:
                    break;
            }
        }

        private INDArrayIndex[] box() {
            INDArrayIndex[] box = new INDArrayIndex[SHAPE.length];
            for (int axis = 0; axis < box.length; axis++) {
                int start = random.nextInt((int) SHAPE[axis]);
                int end = start + 1 + random.nextInt((int) SHAPE[axis] - start);
                box[axis] = random.nextBoolean() ? all() : interval(start, end);
            }
            return box;
        }

        private void changeFilter(int filter) {
            weights.slice(filter).assign(0);
            weights.putScalar(new long[] {filter, random.nextInt(8), random.nextInt(2), random.nextInt(2)}, -1);
        }

        /** One of the latest, which are the most likely to be packed. */
        private INDArray any() {
            return images.get(images.size() - 1 - random.nextInt(Math.min(images.size(), 4)));
        }

        private void look(INDArray array) {
            seen.add(array.castTo(DOUBLE).dup('c').reshape(-1).toDoubleVector());
        }

        private static INDArray op(String name, List<INDArray> inputs, int... ints) {
            DynamicCustomOp.DynamicCustomOpsBuilder op =
                    DynamicCustomOp.builder(name).addInputs(inputs.toArray(new INDArray[0]));
            return Nd4j.exec(op.addIntegerArguments(ints).build())[0];
        }
    }
}

package nd4jrs.cases;

import static nd4jrs.harness.Input.uniform;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.Random;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Elementwise ops that follow one another share launches, whatever parts of an array they have in common. */
final class FusionCases extends Cases {
    private static final int PROGRAMS = 12;
    private static final int STEPS = 60;
    /** A few starts and lengths, so that runs often coincide, and often are shifted or cut short. */
    private static final int[] STARTS = {0, 0, 0, 1, 4, 1030};
    private static final int[] LENGTHS = {1, 7, 2051, 2051, 2051, 3000};

    @Override
    protected void define() {
        for (int seed = 0; seed < PROGRAMS; seed++) {
            int own = seed;
            // A step subtracts from 0.25, and many results come close to that.
            calls("program " + seed, in -> run(new Random(own), in[0].dup(), in[1].dup()))
                    .in(uniform(-1, 1, 4100), uniform(-1, 1, 4100)).types(FLOAT).plain()
                    .cancels(0.25).tolerance(FLOAT, 4e-6);
        }
        // Vectors cross from one channel to the next, and from the last to the first. The scale has gaps.
        for (long side : new long[] {2, 3, 7}) {
            call("a scale and a level for each channel of side " + side,
                    in -> in[0].mul(in[1].get(all(), interval(0, 2, 10), all(), all())).addi(in[2]).subi(in[3]))
                    .in(uniform(1, 2, 3, 5, side, side), uniform(1, 2, 1, 10, 1, 1), uniform(1, 2, 1, 5, 1, 1),
                            uniform(0, 1, 3, 1, 1, 1));
        }
    }

    private static INDArray[] run(Random random, INDArray... arrays) {
        for (int step = 0; step < STEPS; step++) {
            int length = LENGTHS[random.nextInt(LENGTHS.length)];
            int written = random.nextInt(2);
            INDArray z = part(arrays[written], length, random);
            INDArray x = part(arrays[1 - written], length, random);
            switch (random.nextInt(6)) {
                case 0:
                    z.assign(x);
                    break;
                case 1:
                    z.addi(x).muli(0.5);
                    break;
                case 2:
                    Transforms.sin(z, false);
                    break;
                case 3:
                    z.assign(x.dup().rsubi(0.25));
                    break;
                case 4:
                    z.subi(part(arrays[1 - written].unsafeDuplication(), length, random)).divi(2);
                    break;
                default:
                    Transforms.tanh(Transforms.pow(z, 2, false), false);
            }
        }
        return arrays;
    }

    private static INDArray part(INDArray array, int length, Random random) {
        int start = STARTS[random.nextInt(STARTS.length)];
        return array.get(interval(start, start + length));
    }
}

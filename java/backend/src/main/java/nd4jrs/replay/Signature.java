package nd4jrs.replay;

import java.util.Arrays;
import nd4jrs.Precision;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** All that decides a function's work, apart from its inputs' values: their layouts, the device and the precision. */
final class Signature {
    private static final long ABSENT = -1;

    private final long[] words;

    /** The inputs must be dense. */
    Signature(INDArray[] inputs) {
        int length = 2;
        for (INDArray input : inputs) {
            length += input == null ? 1 : 4 + input.rank();
        }
        words = new long[length];
        int next = 0;
        words[next++] = Nd4j.getAffinityManager().getDeviceForCurrentThread();
        words[next++] = Precision.current().ordinal();
        for (INDArray input : inputs) {
            words[next++] = input == null ? ABSENT : input.rank();
            if (input != null) {
                words[next++] = input.dataType().ordinal();
                words[next++] = input.ordering();
                words[next++] = input.isEmpty() ? 0 : 1;
                System.arraycopy(input.shape(), 0, words, next, input.rank());
                next += input.rank();
            }
        }
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Signature && Arrays.equals(words, ((Signature) other).words);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(words);
    }
}

package nd4jrs.array;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import nd4jrs.blas.PatchedLapack;
import nd4jrs.blas.PatchedLevel1;
import nd4jrs.blas.PatchedLevel3;
import nd4jrs.buffer.AddressLoans;
import nd4jrs.exec.Utilities;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.common.util.ArrayUtil;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.buffer.DataTypeEx;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.exception.ND4JIllegalStateException;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.guava.primitives.Ints;

/** ND4J's CUDA array factory. The utilities to which the stock one passes bare addresses take handles here. */
public class ArrayFactory extends ArrayConstructors {
    /** The arguments are the default type and order. */
    public ArrayFactory(DataType type, char order) {
        super(type, order);
    }

    @Override
    public void createLevel1() {
        level1 = new PatchedLevel1();
    }

    @Override
    public void createLevel3() {
        level3 = new PatchedLevel3();
    }

    @Override
    public void createLapack() {
        lapack = new PatchedLapack();
    }

    @Override
    public Pointer convertToNumpy(INDArray array) {
        return NpyFiles.write(array);
    }

    @Override
    public INDArray createFromNpyPointer(Pointer file) {
        return NpyFiles.read(file);
    }

    @Override
    public Map<String, INDArray> createFromNpzFile(File file) {
        return NpyFiles.readArchive(file);
    }

    /** The stock method keeps the low byte of each character, although strings are read back as UTF-8. */
    @Override
    public INDArray create(Collection<String> strings, long[] shape, char order) {
        DataBuffer data = Nd4j.getDataBufferFactory().createUtf8Buffer(encode(strings), strings.size());
        return create(data, shape, Nd4j.getStrides(shape, order), 0, order);
    }

    /** The buffer of n strings holds n + 1 offsets, and then the bytes that those point into. */
    static byte[] encode(Collection<String> strings) {
        List<byte[]> texts = strings.stream().map(text -> text.getBytes(StandardCharsets.UTF_8))
                .collect(Collectors.toList());
        long size = texts.stream().mapToLong(text -> Long.BYTES + text.length).sum() + Long.BYTES;
        ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(size)).order(ByteOrder.nativeOrder()).putLong(0);
        long end = 0;
        for (byte[] text : texts) {
            end += text.length;
            bytes.putLong(end);
        }
        texts.forEach(bytes::put);
        return bytes.array();
    }

    @Override
    public INDArray pullRows(INDArray source, INDArray target, int axis, int[] indices) {
        if (target == null) {
            return pullRows(source, axis, indices);
        }
        if (indices == null || indices.length == 0) {
            throw new IllegalStateException("pullRows needs at least one index");
        }
        if (source.rank() != 1 && axis != 0 && axis != 1) {
            throw new UnsupportedOperationException("pullRows takes the axis 0 or 1, but got " + axis);
        }
        if (source.dataType() != target.dataType()) {
            throw new IllegalArgumentException("cannot pull rows of " + source.dataType() + " to " + target.dataType());
        }
        long count = indices.length;
        long[] shape = {count};
        if (source.rank() != 1) {
            shape = axis == 1 ? new long[] {count, source.size(1)} : new long[] {source.size(0), count};
        }
        if (!Arrays.equals(shape, target.shape())) {
            throw new IllegalStateException("the rows need a target of shape " + Arrays.toString(shape)
                    + ", but it has " + Arrays.toString(target.shape()));
        }
        Utilities.pullRows(source, detached(indices), target, axis);
        return target;
    }

    @Override
    public INDArray[] tear(INDArray array, int... axes) {
        int[] sorted = Arrays.stream(axes).sorted().toArray();
        long[] shape = ArrayUtil.keep(array.shape(), sorted);
        INDArray[] parts = new INDArray[Math.toIntExact(array.length() / Shape.lengthOf(shape))];
        Arrays.setAll(parts, i -> Nd4j.createUninitialized(array.dataType(), shape));
        Utilities.tear(array, parts, sorted);
        return parts;
    }

    @Override
    public void shuffle(List<INDArray> arrays, Random random, List<int[]> axes) {
        if (arrays == null || arrays.isEmpty() || axes == null || axes.size() != 1 && axes.size() != arrays.size()) {
            throw new IllegalStateException("shuffle needs arrays, and one list of axes for all or one for each");
        }
        long count = countSubArrays(arrays.get(0), axes.get(0));
        for (int i = 0; i < arrays.size(); i++) {
            if (countSubArrays(arrays.get(i), axes.get(i % axes.size())) != count) {
                throw new ND4JIllegalStateException("to be shuffled alike, each array needs " + count + " sub-arrays");
            }
        }
        INDArray partners = detached(partners(random, Math.toIntExact(count)));
        for (int i = 0; i < arrays.size(); i++) {
            Utilities.pullRows(arrays.get(i), partners, arrays.get(i), axes.get(i % axes.size()));
        }
    }

    /**
     * What each place swaps with. For a seed these are ND4J's own pairs, but its method takes quadratic time. Even
     * places get the odd ones. If the last place is even, it takes over the partner of another, which then stays.
     */
    private static int[] partners(Random random, int count) {
        int[] odd = IntStream.range(0, count / 2).map(pair -> 2 * pair + 1).toArray();
        Collections.shuffle(Ints.asList(odd), random);
        int giver = count % 2 == 1 && odd.length > 0 ? random.nextInt(odd.length) : -1;
        int[] partners = IntStream.range(0, count).toArray();
        for (int pair = 0; pair < odd.length; pair++) {
            int even = pair == giver ? count - 1 : 2 * pair;
            partners[even] = odd[pair];
            partners[odd[pair]] = even;
        }
        return partners;
    }

    /** A vector is shuffled element by element. */
    private static long countSubArrays(INDArray array, int[] axes) {
        return array.rank() == 1 ? array.length() : array.length() / Arrays.stream(axes).mapToLong(array::size)
                .reduce(1, Math::multiplyExact);
    }

    @Override
    public INDArray sort(INDArray array, boolean isDescending) {
        return sort(array, isDescending, new int[0]);
    }

    @Override
    public INDArray sort(INDArray array, boolean isDescending, int... axes) {
        if (array.length() > 1) {
            Utilities.sort(array, isDescending, axes);
        }
        return array;
    }

    @Override
    public INDArray specialConcat(int axis, INDArray... arrays) {
        return arrays.length == 1 ? arrays[0] : concat(axis, arrays);
    }

    @Override
    public INDArray accumulate(INDArray target, INDArray... arrays) {
        requireEqualLengths(target, arrays);
        if (arrays.length == 1) {
            // As on the CPU backend, a lone array replaces the target.
            return target.assign(arrays[0]);
        }
        Utilities.accumulate(target, arrays);
        return target;
    }

    /** The mean also replaces each of the arrays. The target may be null. */
    @Override
    public INDArray average(INDArray target, INDArray[] arrays) {
        requireEqualLengths(target, arrays);
        Utilities.average(target, arrays);
        return target;
    }

    private static void requireEqualLengths(INDArray target, INDArray[] arrays) {
        if (arrays == null || arrays.length == 0) {
            throw new ND4JIllegalStateException("there are no arrays to combine");
        }
        long length = (target == null ? arrays[0] : target).length();
        if (Arrays.stream(arrays).anyMatch(array -> array.length() != length)) {
            throw new ND4JIllegalStateException("to be combined, each array must have " + length + " elements");
        }
    }

    @Override
    public void convertDataEx(DataTypeEx sourceType, DataBuffer source, DataTypeEx targetType, DataBuffer target) {
        AddressLoans.run(() -> super.convertDataEx(sourceType, source, targetType, target));
    }

    /** Outside any workspace, whose size the program may have fixed. */
    private static INDArray detached(int[] values) {
        return Nd4j.create(Nd4j.createBufferDetached(values), new long[] {values.length});
    }
}
